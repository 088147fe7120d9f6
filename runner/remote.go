package runner

import (
	"cmp"
	"context"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
)

// gitlab returns a client with the token for this repository's own project.
func (r *Runner) gitlab() (*gitlab.Client, error) {
	return gitlab.NewClient(r.env["CI_API_V4_URL"], "GITLAB_TOKEN", r.env)
}

// ownProject returns a client, and this repository's project: the job's, or
// outside CI the one that the remote's address names.
func (r *Runner) ownProject(ctx context.Context) (*gitlab.Client, string, error) {
	client, err := r.gitlab()
	switch {
	case err != nil:
		return nil, "", err
	case r.job != nil:
		return client, r.job.Project, nil
	}
	project := cmp.Or(r.env["CI_PROJECT_ID"], r.repo.RemotePath(ctx))
	if project == "" {
		return nil, "", fault.Errorf("the remote's address names no GitLab project").Hintf("set CI_PROJECT_ID to the project's id")
	}
	return client, project, nil
}

// branchTip asks the remote where branch is now. It returns "" only when the
// remote says that there is no such branch.
func (r *Runner) branchTip(ctx context.Context, branch string) (string, error) {
	tip, err := r.repo.RemoteTip(ctx, branch)
	if err == nil {
		return tip, nil
	}
	// A runner may have taken its git credentials away after cloning. The API's
	// 404 proves nothing, since it also hides what the token may not see.
	client, project, apiErr := r.ownProject(ctx)
	if apiErr == nil {
		tip, apiErr = client.BranchTip(ctx, project, branch)
	}
	if apiErr != nil || tip == "" {
		return "", err
	}
	return tip, nil
}
