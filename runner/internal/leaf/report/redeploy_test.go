package report

import (
	"strings"
	"testing"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
)

func TestAnUnchangedServiceThatIsPausedStillAsksForAPerson(t *testing.T) {
	results := []deploy.Result{{Outcome: deploy.UpToDate, Reason: "it is paused", Hint: "tfrun rollout promote web"}}
	shown := Redeploy{Workspace: "staging", Status: StatusOf(results), Results: results}
	note := (&Report{Redeploys: []Redeploy{shown}}).markdown()
	if shown.Status != RedeployWaiting || !strings.Contains(note, "To go on: `tfrun rollout promote web`") {
		t.Errorf("the status is %s, and the note:\n%s", shown.Status, note)
	}
}
