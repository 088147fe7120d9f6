package runner

import (
	"context"
	"slices"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// announceTimeout keeps a slow GitLab from holding the plan up.
const announceTimeout = 30 * time.Second

// announceRedeploys says what applying the plans would redeploy. Nothing here
// can fail the plan: a merge request's job may lack the rights to look.
func (r *Runner) announceRedeploys(ctx context.Context, work *workdir.Dir, scopes []scope, tasks []*task) []report.Redeploy {
	ctx, cancel := context.WithTimeout(ctx, announceTimeout)
	defer cancel()
	var redeploys []report.Redeploy
	for _, s := range scopes {
		for _, w := range s.workspaces {
			changes := slices.ContainsFunc(tasks, func(t *task) bool { return t.workspace == w.Name && t.err == nil && t.changesSomething() })
			if changes && len(w.Redeploy) > 0 {
				redeploys = append(redeploys, r.announce(ctx, w.Workspace, nil))
			} else if d, _ := r.openDebt(ctx, work, w); d != nil && d.Owed {
				shown := r.announce(ctx, w.Workspace, d.Settled)
				shown.Earlier = true
				redeploys = append(redeploys, shown)
			}
		}
	}
	return redeploys
}

func (r *Runner) announce(ctx context.Context, w config.Workspace, settled []deploy.Result) report.Redeploy {
	shown := report.Redeploy{Workspace: w.Name, Status: report.RedeployPlanned}
	for _, t := range w.Redeploy {
		target := report.Target{Kind: t.Kind, Project: t.Name, Environments: t.Subjects()}
		if t.GitLab != nil {
			target.Project = t.GitLab.Project
		}
		shown.Targets = append(shown.Targets, target)
	}
	client, err := r.redeployClient()
	if err != nil {
		return shown
	}
	services, failures := deploy.Find(ctx, r.gitLabTargets(ctx, w))
	for _, failure := range failures {
		// The apply may have a token of its own, which a merge request's job must not get.
		if client.TokenName() == "GITLAB_TOKEN" {
			shown.NotLookedAt = append(shown.NotLookedAt, failure.Project)
			continue
		}
		failure.Reason = r.tokens.Text(failure.Reason)
		shown.Results = append(shown.Results, failure)
	}
	for _, s := range services {
		if !slices.ContainsFunc(settled, func(result deploy.Result) bool { return result.Service == s.Service }) {
			shown.Results = append(shown.Results, deploy.Result{Service: s.Service, Outcome: deploy.WouldRedeploy})
		}
	}
	deploy.Sort(shown.Results)
	return shown
}
