package ci

import (
	"context"
	"errors"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/git"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
)

// ErrNoRemote reports a repository that is not a clone of anything.
var ErrNoRemote = errors.New("the repository has no remote called origin")

// remoteTip returns "" only when the remote says that there is no such branch.
func remoteTip(ctx context.Context, run Run, repo *git.Repo, branch string) (string, error) {
	tip, gitErr := repo.RemoteTip(ctx, branch)
	if gitErr == nil {
		return tip, nil
	}
	// A runner may have taken its git credentials away after cloning. The API's
	// 404 proves nothing, since it also hides what the token may not see.
	if client, project, err := run.Project(ctx); err == nil {
		if tip, _ := client.BranchTip(ctx, project, branch); tip != "" {
			return tip, nil
		}
	}
	if !repo.HasRemote(ctx) {
		return "", ErrNoRemote
	}
	return "", gitErr
}

func uncheckedTip(origin record.Origin, err error) error {
	return fault.Refusef("cannot check that %s is still at the planned commit: %w", origin.Branch, err).
		Hintf("apply again when the remote answers")
}

// ChooseBranch returns the branch that a command is for: the one asked for, or else the run's.
func ChooseBranch(ctx context.Context, run Run, repo *git.Repo, asked string) (string, error) {
	if asked == "" {
		return run.Branch(ctx)
	}
	if strings.HasPrefix(asked, "refs/") || !repo.ValidBranch(ctx, asked) {
		return "", fault.Errorf("%q is not a branch name", asked).Hintf("give the plain name, such as staging or feature/login")
	}
	return asked, nil
}

// IsDefaultBranch guesses by the name if the project's default branch is unknown.
func IsDefaultBranch(ctx context.Context, run Run, branch string) bool {
	if known := run.DefaultBranch(ctx); known != "" {
		return branch == known
	}
	return branch == "main" || branch == "master"
}

// CheckMapped stops the default branch from passing for a feature branch, as
// main would under the default configuration.
func CheckMapped(ctx context.Context, run Run, cfg *config.Config, branch string) error {
	if cfg.LongLived(branch) || !IsDefaultBranch(ctx, run, branch) {
		return nil
	}
	return fault.Errorf("the default branch %s owns no workspace; those that do are %s", branch, strings.Join(cfg.Branches(), ", ")).
		Hintf("list your workspaces under `workspaces:` in %s, with `branch: %s` for production", config.File, branch)
}
