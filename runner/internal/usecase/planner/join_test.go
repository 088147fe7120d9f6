package planner

import (
	"strings"
	"testing"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
)

func TestSharesAreJoinedOnlyWhenTheyAddUp(t *testing.T) {
	share := func(index, total int, whole string) *Share {
		return &Share{Index: index, Total: total, Whole: whole, Report: &report.Report{}}
	}
	failed := share(2, 2, "")
	failed.Report.Error = &report.Problem{}
	for name, c := range map[string]struct {
		shares  []*Share
		refusal string
	}{
		"all of them":      {[]*Share{share(1, 2, "a"), share(2, 2, "a")}, ""},
		"one that failed":  {[]*Share{share(1, 2, "a"), failed}, ""},
		"none":             {nil, "no share"},
		"two missing":      {[]*Share{share(2, 3, "a")}, "share 1, 3 of 3 is missing"},
		"another division": {[]*Share{share(1, 2, "a"), share(2, 3, "a")}, "different"},
		"another whole":    {[]*Share{share(1, 2, "a"), share(2, 2, "b")}, "different"},
	} {
		err := checkComplete(c.shares)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: got %v, want %q", name, err, c.refusal)
		}
	}
}
