package runner

import (
	"cmp"
	"context"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
)

// A scope is the workspaces of one branch that a plan covers.
type scope struct {
	workspaces []*workspace
	// units are theirs, in the order they run.
	units   []*unit
	preview bool
	// merge is the commit of the merge, in the preview of one.
	merge string
	// unplannable says why none of them can be planned, as with a conflict.
	unplannable error
}

func (r *Runner) scopeOf(ctx context.Context, root string, cfg *config.Config, branch string, preview bool) (s scope, err error) {
	if err := r.checkMapped(ctx, cfg, branch); err != nil {
		return s, err
	}
	if err := r.checkPatterns(root, cfg); err != nil {
		return s, err
	}
	p := toChange
	if s.preview = preview; preview {
		p = toPreview
	}
	s.workspaces, s.units, err = r.loadWorkspaces(root, cfg, branch, p)
	return s, err
}

// planScopes returns the preview of the merge, if there is one, and then the
// branch's own workspaces, if they are to be planned.
func (r *Runner) planScopes(ctx context.Context, copies *copies, o PlanOptions, rep *report.Report) ([]scope, error) {
	rep.Into = o.Into
	if r.job != nil && r.job.MergeRequest != nil && rep.Branch == r.job.MergeRequest.Source {
		rep.Into = cmp.Or(o.Into, r.job.MergeRequest.Target)
	}
	cfg, err := r.config(r.repo.Root)
	if err != nil {
		return nil, err
	}
	edited, err := r.editedFilesNotice(ctx, "plan")
	if err != nil {
		return nil, err
	}
	if edited != "" {
		rep.Notices = append(rep.Notices, edited)
	}
	var scopes []scope
	if rep.Into != "" {
		merged, err := r.mergeScope(ctx, copies, cfg, rep)
		if err != nil {
			return nil, err
		}
		scopes = append(scopes, merged)
	}
	if !r.plansOwnUnits(ctx, cfg, rep) {
		return scopes, nil
	}
	notice, err := r.whyPreview(ctx, cfg, rep.Branch, o.Preview)
	if err != nil {
		return nil, err
	}
	if notice != "" {
		rep.Notices = append(rep.Notices, notice)
	}
	own, err := r.scopeOf(ctx, r.repo.Root, cfg, rep.Branch, notice != "")
	return append(scopes, own), err
}

// plansOwnUnits tells whether the branch's own units are planned, besides the
// preview of a merge. A promotion's source has its own pipeline for that.
func (r *Runner) plansOwnUnits(ctx context.Context, cfg *config.Config, rep *report.Report) bool {
	switch {
	case rep.Into == "":
		return true
	case r.job != nil && r.job.MergeRequest != nil && cfg.LongLived(rep.Branch):
		return false
	default:
		return rep.Branch == r.ownBranch(ctx)
	}
}

// whyPreview returns the notice that says why branch's plans cannot be saved,
// or "" if they can.
func (r *Runner) whyPreview(ctx context.Context, cfg *config.Config, branch string, asked bool) (string, error) {
	const preview = "This is a preview and cannot be applied, because "
	switch {
	case asked:
		return preview + "`--preview` was given.", nil
	case r.job != nil && !r.pipelineOwns(cfg, branch):
		return preview + "only the branch's own pipeline saves its plans.", nil
	case r.job != nil:
		return "", nil
	case branch != r.repo.Branch(ctx):
		return preview + "that branch is not checked out. It shows the working tree.", nil
	}
	uncommitted, err := r.repo.Uncommitted(ctx, true)
	if err != nil || len(uncommitted) == 0 {
		return "", err
	}
	return preview + "the working tree has uncommitted changes, such as " + report.Code(uncommitted[0]) + ".", nil
}
