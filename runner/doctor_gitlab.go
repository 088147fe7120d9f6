package runner

import (
	"context"
	"errors"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/config"
	"gitlab.com/tfrun/tfrun/runner/internal/deploy"
	"gitlab.com/tfrun/tfrun/runner/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/gitlab"
	"gitlab.com/tfrun/tfrun/runner/internal/report"
)

// examineProject checks the repository's own GitLab project.
func (r *Runner) examineProject(ctx context.Context, cfg *config.Config, found *findings) {
	client, project, err := r.ownProject(ctx)
	if found.passes(err) && examineToken(ctx, client, project, gitlab.Reporter, "Reporter", found) {
		r.examineBranches(ctx, client, project, cfg, found)
	}
}

// examineToken tells whether the token is good enough to look further.
func examineToken(ctx context.Context, client *gitlab.Client, project string, least int, role string, found *findings) bool {
	name := client.TokenName()
	scoped, err := client.HasAPIScope(ctx)
	if !found.passes(err) {
		return false
	}
	if !scoped {
		found.add(report.Error, "replace it with a token that has the api scope", "%s lacks the api scope", name)
	}
	level, err := client.Role(ctx, project)
	switch {
	case errors.Is(err, gitlab.ErrNotFound) || err == nil && level < least:
		found.add(report.Error, "give its user the "+role+" role there", "%s is not at least a %s of %s", name, role, project)
		return false
	case !found.passes(err):
		return false
	case scoped:
		found.ok("%s has the api scope, and at least the %s role in %s", name, role, project)
	}
	return true
}

func (r *Runner) examineBranches(ctx context.Context, client *gitlab.Client, project string, cfg *config.Config, found *findings) {
	const where = "in Settings > Repository > Protected branches"
	rules, err := client.Protections(ctx, project)
	if errors.Is(err, gitlab.ErrForbidden) {
		err = fault.Errorf("GITLAB_TOKEN may not read which branches are protected").Hintf("run doctor once with a Maintainer's token")
	}
	if !found.passes(err) {
		return
	}
	for _, branch := range cfg.Branches() {
		// Of several rules that match, the most permissive holds.
		matching := slices.DeleteFunc(slices.Clone(rules), func(p gitlab.Protection) bool { return !deploy.Matches(p.Pattern, branch) })
		promoted := r.isDefaultBranch(ctx, branch) || slices.ContainsFunc(cfg.Owned(branch), func(w config.Workspace) bool { return w.PromotedFrom != "" })
		switch {
		case len(matching) == 0:
			found.add(report.Error, "protect it "+where, "the branch %s is not protected", branch)
		case promoted && slices.ContainsFunc(matching, func(p gitlab.Protection) bool { return p.DirectPush }):
			found.add(report.Error, "set \"Allowed to push and merge\" to \"No one\" in each rule that matches it, "+where, "the branch %s takes direct pushes", branch)
		case slices.ContainsFunc(matching, func(p gitlab.Protection) bool { return p.ForcePush }):
			found.add(report.Warning, "turn \"Allowed to force push\" off "+where, "the branch %s takes force pushes, which can lose the commit last applied", branch)
		default:
			found.ok("the branch %s is protected", branch)
		}
	}
}

func (r *Runner) examineRedeploy(ctx context.Context, w config.Workspace, found *findings) {
	targets := r.gitLabTargets(ctx, w)
	if len(targets) == 0 {
		return
	}
	client, err := r.redeployClient()
	if !found.passes(err) {
		return
	}
	if client.TokenName() == "GITLAB_TOKEN" {
		found.add(report.Warning, "set TFRUN_REDEPLOY_TOKEN, as a protected variable", "redeploys would use GITLAB_TOKEN, which every branch can read")
	}
	services, failures := deploy.Find(ctx, targets)
	for _, failure := range failures {
		found.add(report.Error, failure.Hint, "%s", failure.Reason)
	}
	for _, t := range w.Redeploy {
		if t.GitLab == nil {
			continue
		}
		for _, pattern := range t.GitLab.Environments {
			asked := RedeployOptions{Project: t.GitLab.Project, Environment: pattern}
			if len(failures) == 0 && !slices.ContainsFunc(services, func(s deploy.Found) bool { return asked.selects(s.Service) }) {
				found.add(report.Warning, "check its spelling in "+config.File, "%s has no live environment that matches %s", asked.Project, pattern)
			}
		}
	}
	var projects []string
	for _, s := range services {
		if !slices.Contains(projects, s.Project) {
			projects = append(projects, s.Project)
			examineToken(ctx, client, s.Project, gitlab.Developer, "Developer", found)
		}
	}
}
