package planner

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/git"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/model/checkout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/ci"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// A scope is the workspaces of one branch that a plan covers.
type scope struct {
	layout.Branch
	preview bool
	// merge is set in the preview of a merge.
	merge *checkout.Merge
	// conflict is set if there is no merge result, so that none of the units can be planned.
	conflict error
}

func (s *scope) purpose() storage.Purpose {
	if s.preview {
		return storage.ToPreview
	}
	return storage.ToChange
}

// mergeTarget returns the branch whose workspaces are previewed as they would be after the merge, or "".
// A plan of one of the branch's own workspaces previews no merge.
func (p *Planner) mergeTarget(ctx context.Context, req Request) string {
	if req.Workspace != "" {
		branch := req.Origin.Branch
		cfg, err := p.Layouts.LoadConfig(p.Layouts.Root) // chooseScopes reports the error
		if err == nil && cfg.Owns(branch, req.Workspace) && p.plansOwnUnitsToo(ctx, cfg, branch) {
			return ""
		}
	}
	return p.askedTarget(req)
}

// askedTarget returns the branch that --into or the merge request names, or "".
func (p *Planner) askedTarget(req Request) string {
	if mr := p.Run.Facts().MergeRequest; mr != nil && req.Origin.Branch == mr.Source {
		return cmp.Or(req.Into, mr.Target)
	}
	return req.Into
}

// chooseScopes returns the preview of the merge, if there is one, and then the
// branch's own workspaces, if they are to be planned. For one workspace, it returns one scope.
func (p *Planner) chooseScopes(ctx context.Context, req Request, into string) (scopes []*scope, notices []string, err error) {
	branch := req.Origin.Branch
	cfg, err := p.Layouts.LoadConfig(p.Layouts.Root)
	if err != nil {
		return nil, nil, err
	}
	edited, err := p.Run.UnexpectedEdits(ctx)
	if err != nil {
		return nil, nil, err
	}
	if len(edited) > 0 {
		notices = append(notices, report.EditedFilesNotice("plan", edited))
	}
	if into != "" {
		merged, err := p.mergeScope(ctx, cfg, branch, into)
		if err != nil {
			return nil, notices, err
		}
		scopes = append(scopes, merged)
		if req.Workspace != "" || !p.plansOwnUnitsToo(ctx, cfg, branch) {
			return scopes, notices, nil
		}
	}

	reason := report.PreviewAskedFor
	if !req.Preview {
		if reason, err = p.Run.WhyPreview(ctx, cfg, branch); err != nil {
			return nil, notices, err
		}
	}
	if reason != "" {
		notices = append(notices, reason.Notice())
	}
	own, err := p.loadBranch(ctx, p.Layouts.Root, cfg, branch)
	return append(scopes, &scope{Branch: own, preview: reason != ""}), notices, err
}

// plansOwnUnitsToo tells whether the branch's own units are planned, besides the
// preview of a merge. A promotion's source has its own pipeline for that.
func (p *Planner) plansOwnUnitsToo(ctx context.Context, cfg *config.Config, branch string) bool {
	if p.Run.Facts().MergeRequest != nil && cfg.LongLived(branch) {
		return false
	}
	return branch == p.Run.OwnBranch(ctx)
}

func (p *Planner) loadBranch(ctx context.Context, root string, cfg *config.Config, branch string) (layout.Branch, error) {
	if err := ci.CheckMapped(ctx, p.Run, cfg, branch); err != nil {
		return layout.Branch{}, err
	}
	return p.parseBranch(root, cfg, branch)
}

func (p *Planner) parseBranch(root string, cfg *config.Config, branch string) (layout.Branch, error) {
	if err := p.Layouts.Check(root, cfg); err != nil {
		return layout.Branch{}, err
	}
	return p.Layouts.Branch(root, cfg, branch)
}

// mergeScope returns the target's workspaces on the merge result. The source's
// tip would not do: it lacks what the target has gained since the branch was
// cut, and would show all of that as deleted.
func (p *Planner) mergeScope(ctx context.Context, cfg *config.Config, branch, target string) (*scope, error) {
	if _, err := ci.ChooseBranch(ctx, p.Run, p.Copies.Repo, target); err != nil {
		return nil, err
	}
	if target == branch && !p.Run.Facts().FromFork() {
		return nil, fault.Errorf("%s cannot be merged into itself", branch).Hintf("leave --into out, or name the merge request's target")
	}
	merge, err := p.Copies.Merge(ctx, branch, target)
	if conflict := (*git.ConflictError)(nil); errors.As(err, &conflict) {
		err = fault.Errorf("there is no merge result to preview: merging %s into %s gives a %w", branch, target, conflict).
			Hintf("merge %s into the branch, or rebase onto it, and resolve the conflict", target)
		// The report lists the target's units as failed, if they are known.
		loaded, loadErr := p.loadBranch(ctx, p.Layouts.Root, cfg, target)
		if loadErr != nil || len(loaded.Units) == 0 {
			return nil, err
		}
		return &scope{Branch: loaded, preview: true, merge: &merge, conflict: err}, nil
	}
	if err != nil {
		return nil, err
	}
	if cfg, err = p.Layouts.LoadConfig(merge.Root); err != nil {
		return nil, err
	}
	if err := ci.CheckMapped(ctx, p.Run, cfg, target); err != nil {
		return nil, err
	}
	// The rules will be read from a copy of the target, which is made while the merge is parsed.
	var copying sync.WaitGroup
	copying.Go(func() { _, _, _ = p.Copies.OfBranch(ctx, target) }) // reading the rules tries again, and reports the error
	defer copying.Wait()
	loaded, err := p.parseBranch(merge.Root, cfg, target)
	return &scope{Branch: loaded, preview: true, merge: &merge}, err
}
