package replay

import (
	"context"
	"fmt"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
)

// outdatedButtons warns of a newer pipeline whose manual deploy job the replay
// disables. By default GitLab refuses to start a deployment once a later one,
// of another commit, has succeeded, and a replay is such a later one.
func (r *run) outdatedButtons(ctx context.Context) []string {
	if r.result.Outcome == deploy.Skipped {
		return nil
	}
	const enough = 20
	blocked, err := r.API.Deployments(ctx, r.project, r.result.Environment, "blocked", enough)
	var succeeded []gitlab.Deployment
	if len(blocked) > 0 {
		succeeded, err = r.API.Deployments(ctx, r.project, r.result.Environment, "success", 1)
	}
	if err != nil {
		return []string{"could not check whether a newer pipeline's manual job is disabled: " + err.Error()}
	}
	if len(succeeded) == 0 || succeeded[0].Job == nil {
		return nil
	}
	live := succeeded[0]
	at := slices.IndexFunc(blocked, func(d gitlab.Deployment) bool {
		return d.Job != nil && d.Job.Pipeline.ID > live.Job.Pipeline.ID && d.Commit != live.Commit
	})
	if at < 0 {
		return nil
	}
	waiting := blocked[at]
	verb := "has disabled"
	if r.result.Outcome == deploy.WouldRedeploy || r.result.Outcome == deploy.Waiting {
		verb = "would disable"
	} else if waiting.ID > live.ID {
		return nil // it came after the replay
	}
	return []string{fmt.Sprintf("the replay %s the manual job of the newer commit %.8s (%s), unless the project allows outdated deployment jobs; "+
		"to deploy that commit, run a new pipeline for it", verb, waiting.Commit, waiting.Job.URL)}
}
