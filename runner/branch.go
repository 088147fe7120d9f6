package runner

import (
	"context"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
)

// branch returns the branch that a command is for: the one asked for, or else
// the pipeline's, or else the checked-out one.
func (r *Runner) branch(ctx context.Context, asked string) (string, error) {
	switch {
	case asked != "":
		return asked, r.checkBranchName(ctx, asked)
	case r.job == nil:
		if branch := r.repo.Branch(ctx); branch != "" {
			return branch, nil
		}
		return "", fault.Errorf("HEAD is detached, so there is no branch to go by").Hintf("pass --branch NAME, or check a branch out")
	case r.job.MergeRequest != nil:
		return r.job.MergeRequest.Source, nil
	case r.job.Tag != "":
		return "", fault.Refusef("this is %s, and a tag owns no workspace", r.job.Describe()).
			Hintf("run tfrun in the branch's own pipeline; `tfrun plan --branch NAME` gives a preview here")
	default:
		return r.job.Branch, nil
	}
}

func (r *Runner) checkBranchName(ctx context.Context, name string) error {
	if strings.HasPrefix(name, "refs/") || !r.repo.ValidBranch(ctx, name) {
		return fault.Errorf("%q is not a branch name", name).Hintf("give the plain name, such as staging or feature/login")
	}
	return nil
}

// defaultBranch returns the project's default branch, or "" if that is unknown.
func (r *Runner) defaultBranch(ctx context.Context) string {
	if r.job != nil && r.job.DefaultBranch != "" {
		return r.job.DefaultBranch
	}
	return r.repo.DefaultBranch(ctx)
}

func (r *Runner) isDefaultBranch(ctx context.Context, branch string) bool {
	if known := r.defaultBranch(ctx); known != "" {
		return branch == known
	}
	return branch == "main" || branch == "master"
}

// checkMapped stops the default branch from passing for a feature branch, as
// main would under the default mapping.
func (r *Runner) checkMapped(ctx context.Context, cfg *config.Config, branch string) error {
	if cfg.LongLived(branch) || !r.isDefaultBranch(ctx, branch) {
		return nil
	}
	return fault.Errorf("the default branch %s owns no workspace; those that do are %s", branch, strings.Join(cfg.Branches(), ", ")).
		Hintf("list your workspaces under `workspaces:` in %s, with `branch: %s` for production", config.File, branch)
}

// mapping returns the branch that a command is for, and the checkout's configuration.
func (r *Runner) mapping(ctx context.Context, asked string) (string, *config.Config, error) {
	branch, err := r.branch(ctx, asked)
	if err != nil {
		return "", nil, err
	}
	cfg, err := r.config(r.repo.Root)
	if err != nil {
		return "", nil, err
	}
	return branch, cfg, r.checkMapped(ctx, cfg, branch)
}

// ownBranch returns the branch whose code the checkout holds, or "".
func (r *Runner) ownBranch(ctx context.Context) string {
	if r.job != nil {
		return r.job.OwnBranch()
	}
	return r.repo.Branch(ctx)
}
