package setup

import (
	"context"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
	"gitlab.com/tfrun/tfrun/runner/internal/service/redeploy"
)

func (d *Doctor) examineGitLabTargets(ctx context.Context, w config.Workspace, found *report.Findings) {
	targets := slices.DeleteFunc(slices.Clone(w.Redeploy), func(t config.Target) bool { return t.GitLab == nil })
	if len(targets) == 0 {
		return
	}
	client, err := d.Targets.GitLabClient()
	if !found.Check(err) {
		return
	}
	if client.TokenName() == redeploy.SharedToken {
		found.Add(report.Warning, "set TFRUN_REDEPLOY_TOKEN, as a protected variable", "redeploys would use GITLAB_TOKEN, which every branch can read")
	}

	services, failures := d.Targets.FindInGitLab(ctx, w)
	for _, failure := range failures {
		found.Add(report.Error, failure.Hint, "%s", failure.Reason)
	}
	if len(failures) == 0 {
		for _, t := range targets {
			examinePatterns(t.GitLab, services, found)
		}
	}

	examined := map[string]bool{}
	for _, s := range services {
		if examined[s.Project] {
			continue
		}
		examined[s.Project] = true
		if role := examineToken(ctx, client, s.Project, gitlab.Developer, found); role > gitlab.Maintainer {
			found.Add(report.Error, "replace it with the token of a separate account that is at most a Maintainer there",
				"%s has the %s role in %s, which no redeploy needs", client.TokenName(), role, s.Project)
		}
	}
}

// examinePatterns catches a misspelt environment.
func examinePatterns(t *config.GitLabTarget, live []deploy.Found, found *report.Findings) {
	for _, pattern := range t.Environments {
		filter := redeploy.Filter{Project: t.Project, Environment: pattern}
		if !slices.ContainsFunc(live, func(s deploy.Found) bool { return filter.Selects(s.Service) }) {
			found.Add(report.Warning, "check its spelling in "+config.File, "%s has no live environment that matches %s", t.Project, pattern)
		}
	}
}

func (d *Doctor) examineOtherTargets(ctx context.Context, w *layout.Workspace, found *report.Findings) {
	for _, run := range d.Targets.DryRuns(ctx, d.Storage.As(storage.ToInspect, w.Config, w.Name), w) {
		level := report.Error
		if run.LacksOutputs {
			level = report.Warning // as before the first apply
		}
		for _, failure := range run.Failures {
			found.Add(level, failure.Hint, "the target %s of %s: %s", run.Target, w.Name, failure.Reason)
		}
		if len(run.Failures) == 0 {
			found.OK("the target %s of %s passes a dry run (services: %d)", run.Target, w.Name, run.Services)
		}
	}
}
