package runner

import (
	"cmp"
	"context"
	"errors"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/git"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
)

// mergeScope returns rep.Into's workspaces on the merge result, to preview.
// The source's tip would not do: it lacks what the target has gained since the
// branch was cut, and would show all of that as deleted.
func (r *Runner) mergeScope(ctx context.Context, copies *copies, cfg *config.Config, rep *report.Report) (scope, error) {
	if err := r.checkBranchName(ctx, rep.Into); err != nil {
		return scope{}, err
	}
	if rep.Into == rep.Branch && (r.job == nil || r.job.OwnBranch() != "") {
		return scope{}, fault.Errorf("%s cannot be merged into itself", rep.Branch).Hintf("leave --into out, or name the merge request's target")
	}
	root, commit, err := r.mergeResult(ctx, copies, rep.Branch, rep.Into)
	var conflict *git.ConflictError
	if errors.As(err, &conflict) {
		s, loadErr := r.scopeOf(ctx, r.repo.Root, cfg, rep.Into, true)
		s.unplannable = fault.Errorf("there is no merge result to preview: merging %s into %s gives a %w", rep.Branch, rep.Into, conflict).
			Hintf("merge %s into the branch, or rebase onto it, and resolve the conflict", rep.Into)
		if len(s.units) == 0 || loadErr != nil {
			return scope{}, s.unplannable
		}
		return s, nil
	}
	if err != nil {
		return scope{}, err
	}
	if cfg, err = r.config(root); err != nil {
		return scope{}, err
	}
	s, err := r.scopeOf(ctx, root, cfg, rep.Into, true)
	s.merge = cmp.Or(commit, rep.Commit)
	return s, err
}

// mergeResult returns the root of what merging branch into target would give,
// and the commit of that, unless it is the one checked out.
func (r *Runner) mergeResult(ctx context.Context, copies *copies, branch, target string) (root, commit string, err error) {
	var source string // the working tree
	if r.job != nil && r.job.MergeRequest != nil {
		if mr := r.job.MergeRequest; mr.SourceCommit != "" && mr.Target == target {
			return r.repo.Root, "", nil // GitLab has merged already
		}
	} else if own := r.ownBranch(ctx); own != "" && own != branch {
		if source = r.repo.KnownTip(ctx, branch); source == "" {
			if source, err = r.latestTip(ctx, branch); err != nil {
				return "", "", err
			}
		}
	}
	tip, err := r.tipOf(ctx, copies, target)
	if err != nil {
		return "", "", err
	}
	scratch, err := copies.open(ctx)
	if err != nil {
		return "", "", err
	}
	if commit, err = scratch.Merge(ctx, source, tip); err != nil {
		return "", "", err
	}
	root, err = scratch.Copy(ctx, commit)
	return root, commit, err
}

// tipOf is [Runner.latestTip], asked once in a run.
func (r *Runner) tipOf(ctx context.Context, copies *copies, branch string) (tip string, err error) {
	if copies.tips == nil {
		copies.tips = map[string]string{}
	}
	if copies.tips[branch] == "" {
		copies.tips[branch], err = r.latestTip(ctx, branch)
	}
	return copies.tips[branch], err
}

var errNoBranch = errors.New("there is no branch")

// latestTip fetches the commit that branch is at on the remote. Outside CI, a
// branch that cannot be had from there is taken as last seen.
func (r *Runner) latestTip(ctx context.Context, branch string) (string, error) {
	var tip string
	var err error
	if r.repo.HasRemote(ctx) {
		if tip, err = r.repo.RemoteTip(ctx, branch); tip != "" {
			err = r.repo.Fetch(ctx, tip)
		}
	}
	if err == nil && tip != "" {
		return tip, nil
	}
	if known := r.repo.KnownTip(ctx, branch); known != "" && r.job == nil {
		if err != nil {
			r.console.Warn("using "+branch+" as last fetched: "+r.tokens.Text(err.Error()), "")
		}
		return known, nil
	}
	if err != nil {
		return "", fault.Errorf("fetching %s: %w", branch, err).Hintf("check that `git fetch origin` works here")
	}
	return "", fault.Errorf("%w %s", errNoBranch, branch).Hintf("check its spelling, and that it has been pushed")
}
