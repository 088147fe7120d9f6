package setup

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
	"gitlab.com/tfrun/tfrun/runner/internal/model/ci"
)

// examineImage checks that nobody can swap the image that gets production's credentials.
func (d *Doctor) examineImage(ctx context.Context, found *report.Findings) {
	const pin = "name it by digest, as in IMAGE@sha256:…"
	repo, env := d.Checker.Repo, d.Storage.Env
	images, err := gitlab.JobImages(os.DirFS(repo.Root), env, cmp.Or(env["CI_PROJECT_PATH"], repo.RemotePath(ctx)))
	if found.Check(err) && len(images) == 0 {
		found.Add(report.Warning, "see to it that your jobs "+pin, "the pipeline names no image for tfrun's jobs in this repository's files, so that was not checked")
	}
	for _, image := range images {
		switch {
		case image.Pinned:
			found.OK("the job image is pinned by digest: %s", image.Name)
		case image.InOwnRegistry:
			found.Add(report.Error, pin, "any Developer can replace the job image %s, which is a tag in this project's registry", image.Name)
		case image.Unset != "":
			found.Add(report.Warning, "set "+image.Unset+" here as it is in CI, and run doctor again", "the job image is %s, so it was not checked", image.Name)
		default:
			found.Add(report.Warning, pin, "whoever may push the tag %s can replace the job image", image.Name)
		}
	}
}

// examineProject checks the repository's own GitLab project.
func (d *Doctor) examineProject(ctx context.Context, cfg *config.Config, found *report.Findings) {
	client, project, err := d.Run.Project(ctx)
	if !found.Check(err) {
		return
	}
	const separateAccount = "replace it with the token of a separate account that is only a Reporter there"
	switch role := examineToken(ctx, client, project, gitlab.Reporter, found); {
	case role < gitlab.Reporter:
		return
	case role >= gitlab.Maintainer:
		found.Add(report.Error, separateAccount, "GITLAB_TOKEN has the %s role in %s, so any branch can use it to change a protected branch", role, project)
	case role == gitlab.Developer:
		found.Add(report.Warning, separateAccount, "GITLAB_TOKEN has the Developer role in %s, so any branch can use it to push and to approve", project)
	}

	rules, err := client.Protections(ctx, project)
	if errors.Is(err, gitlab.ErrForbidden) {
		err = fault.Errorf("GITLAB_TOKEN may not read which branches are protected").
			Hintf("let Reporters read the repository, or check the protected branches yourself")
	}
	if !found.Check(err) {
		return
	}
	for _, branch := range cfg.Branches() {
		promoted := slices.ContainsFunc(cfg.Owned(branch), func(w config.Workspace) bool { return w.PromotedFrom != "" })
		examineBranch(branch, rules, promoted || ci.IsDefaultBranch(ctx, d.Run, branch), found)
	}
}

// examineToken checks that the token can do its work, and returns its role, or 0.
func examineToken(ctx context.Context, client *gitlab.Client, project string, least gitlab.Role, found *report.Findings) gitlab.Role {
	name := client.TokenName()
	scoped, err := client.HasAPIScope(ctx)
	if !found.Check(err) {
		return 0
	}
	if !scoped {
		found.Add(report.Error, "replace it with a token that has the api scope", "%s lacks the api scope", name)
	}
	role, err := client.Role(ctx, project)
	switch {
	case errors.Is(err, gitlab.ErrNotFound) || err == nil && role < least:
		found.Add(report.Error, "give its user the "+least.String()+" role there", "%s is not at least a %s of %s", name, least, project)
	case found.Check(err) && scoped:
		found.OK("%s has the api scope, and at least the %s role in %s", name, least, project)
	}
	return role
}

// examineBranch goes by the most permissive of the rules that match, as GitLab does.
func examineBranch(branch string, rules []gitlab.Protection, onlyByMerge bool, found *report.Findings) {
	const where = "in Settings > Repository > Protected branches"
	matching := slices.DeleteFunc(slices.Clone(rules), func(p gitlab.Protection) bool { return !deploy.Matches(p.Pattern, branch) })
	switch {
	case len(matching) == 0:
		found.Add(report.Error, "protect it "+where, "the branch %s is not protected", branch)
	case onlyByMerge && slices.ContainsFunc(matching, func(p gitlab.Protection) bool { return p.DirectPush }):
		found.Add(report.Error, "set \"Allowed to push and merge\" to \"No one\" in each rule that matches it, "+where, "the branch %s takes direct pushes", branch)
	case slices.ContainsFunc(matching, func(p gitlab.Protection) bool { return p.ForcePush }):
		found.Add(report.Warning, "turn \"Allowed to force push\" off "+where, "the branch %s takes force pushes, which can lose the commit last applied", branch)
	default:
		found.OK("the branch %s is protected", branch)
	}
}
