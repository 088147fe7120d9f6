package runner

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
)

// examineProject checks the repository's own GitLab project.
func (r *Runner) examineProject(ctx context.Context, cfg *config.Config, found *findings) {
	r.examineImage(ctx, found)
	client, project, err := r.ownProject(ctx)
	if !found.passes(err) {
		return
	}
	role := examineToken(ctx, client, project, gitlab.Reporter, found)
	const separateAccount = "replace it with the token of a separate account that is only a Reporter there"
	switch {
	case role < gitlab.Reporter:
		return
	case role >= gitlab.Maintainer:
		found.add(report.Error, separateAccount, "GITLAB_TOKEN has the %s role in %s, so any branch can use it to change a protected branch", role, project)
	case role == gitlab.Developer:
		found.add(report.Warning, separateAccount, "GITLAB_TOKEN has the Developer role in %s, so any branch can use it to push and to approve", project)
	}
	r.examineBranches(ctx, client, project, cfg, found)
}

// examineImage checks that nobody can swap the image that gets production's credentials.
func (r *Runner) examineImage(ctx context.Context, found *findings) {
	const pin = "name it by digest, as in IMAGE@sha256:…"
	images, err := gitlab.JobImages(os.DirFS(r.repo.Root), r.env, cmp.Or(r.env["CI_PROJECT_PATH"], r.repo.RemotePath(ctx)))
	if found.passes(err) && len(images) == 0 {
		found.add(report.Warning, "see to it that your jobs "+pin, "the pipeline names no image for tfrun's jobs in this repository's files, so that was not checked")
	}
	for _, image := range images {
		switch {
		case image.Pinned:
			found.ok("the job image is pinned by digest: %s", image.Name)
		case image.InOwnRegistry:
			found.add(report.Error, pin, "any Developer can replace the job image %s, which is a tag in this project's registry", image.Name)
		case image.Unset != "":
			found.add(report.Warning, "set "+image.Unset+" here as it is in CI, and run doctor again", "the job image is %s, so it was not checked", image.Name)
		default:
			found.add(report.Warning, pin, "whoever may push the tag %s can replace the job image", image.Name)
		}
	}
}

// examineToken checks that the token can do its work, and returns its role, or 0.
func examineToken(ctx context.Context, client *gitlab.Client, project string, least gitlab.Role, found *findings) gitlab.Role {
	name := client.TokenName()
	scoped, err := client.HasAPIScope(ctx)
	if !found.passes(err) {
		return 0
	}
	if !scoped {
		found.add(report.Error, "replace it with a token that has the api scope", "%s lacks the api scope", name)
	}
	role, err := client.Role(ctx, project)
	switch {
	case errors.Is(err, gitlab.ErrNotFound) || err == nil && role < least:
		found.add(report.Error, "give its user the "+least.String()+" role there", "%s is not at least a %s of %s", name, least, project)
	case found.passes(err) && scoped:
		found.ok("%s has the api scope, and at least the %s role in %s", name, least, project)
	}
	return role
}

func (r *Runner) examineBranches(ctx context.Context, client *gitlab.Client, project string, cfg *config.Config, found *findings) {
	const where = "in Settings > Repository > Protected branches"
	rules, err := client.Protections(ctx, project)
	if errors.Is(err, gitlab.ErrForbidden) {
		err = fault.Errorf("GITLAB_TOKEN may not read which branches are protected").Hintf("let Reporters read the repository, or check the protected branches yourself")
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
		if slices.Contains(projects, s.Project) {
			continue
		}
		projects = append(projects, s.Project)
		if role := examineToken(ctx, client, s.Project, gitlab.Developer, found); role > gitlab.Maintainer {
			found.add(report.Error, "replace it with the token of a separate account that is at most a Maintainer there",
				"%s has the %s role in %s, which no redeploy needs", client.TokenName(), role, s.Project)
		}
	}
}
