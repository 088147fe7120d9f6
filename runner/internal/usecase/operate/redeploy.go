package operate

import (
	"context"
	"errors"
	"slices"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/model/checkout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/ci"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
	"gitlab.com/tfrun/tfrun/runner/internal/service/redeploy"
)

// Services acts on the services that run on a branch's workspaces.
type Services struct {
	Run        ci.Run
	Layouts    *layout.Loader
	Copies     *checkout.Copies
	Storage    *storage.Opener
	Redeployer *redeploy.Redeployer
	Log        *report.Log
}

// A Choice is the branch that a command is for.
type Choice struct {
	Branch string
	Config *config.Config
	// Named is set if the user gave the branch.
	Named bool
}

// Redeploy runs the branch's pending redeploys, or what the request asks for. It may return a result along with an error.
func (s *Services) Redeploy(ctx context.Context, c Choice, req redeploy.Request) (*report.Redeploys, error) {
	branch, err := s.redeployingBranch(c)
	if err != nil {
		return nil, err
	}
	if !req.DryRun {
		if err := ci.CheckOwns(s.Run, c.Config, branch, "redeploy its services", "run it in that branch's pipeline, or pass --dry-run"); err != nil {
			return nil, err
		}
	}
	loaded, err := s.loadCurrent(ctx, c.Config, branch)
	if err != nil {
		return nil, err
	}
	var records []*redeploy.Pending
	for _, w := range loaded.Workspaces {
		pending, err := redeploy.Open(ctx, s.Storage, s.purpose(c.Config, branch), w)
		if err != nil {
			return nil, err
		}
		if pending != nil {
			records = append(records, pending)
		}
	}

	result := &report.Redeploys{Workspaces: []report.Redeploy{}}
	var errs []error
	for _, pending := range records {
		if !pending.IsPending() && !req.All {
			s.Log.NoPendingRedeploy(pending.Workspace.Name)
			continue
		}
		shown, err := s.Redeployer.Run(ctx, pending, req)
		result.Workspaces, errs = append(result.Workspaces, shown), append(errs, err)
	}
	return result, errors.Join(errs...)
}

// purpose lets another branch's pipeline only look.
func (s *Services) purpose(cfg *config.Config, branch string) storage.Purpose {
	if s.Run.Owns(cfg, branch) {
		return storage.ToChange
	}
	return storage.ToPreview
}

// redeployingBranch returns the chosen branch. On a laptop, a feature branch gives way to the only branch that redeploys.
func (s *Services) redeployingBranch(c Choice) (string, error) {
	var branches []string
	for _, w := range c.Config.Workspaces {
		if len(w.Redeploy) > 0 && !slices.Contains(branches, w.Branch) {
			branches = append(branches, w.Branch)
		}
	}
	isFeature := !c.Config.LongLived(c.Branch)
	switch {
	case slices.Contains(branches, c.Branch), isFeature && len(c.Config.Review.Redeploy) > 0:
		return c.Branch, nil
	case len(branches) == 0:
		return "", fault.Errorf("no workspace has anything to redeploy").Hintf("list the services under a workspace's `redeploy:` in %s", config.File)
	case len(branches) == 1 && isFeature && !c.Named && s.Run.Owns(c.Config, branches[0]):
		return branches[0], nil
	}
	return "", fault.Errorf("the workspaces of %s have nothing to redeploy", c.Branch).Hintf("pass --branch %s", strings.Join(branches, " or "))
}

// loadCurrent loads the branch from the checkout if that has all of its commits, and
// otherwise from its tip. An older list of targets would end a redeploy that it does not cover.
func (s *Services) loadCurrent(ctx context.Context, own *config.Config, branch string) (layout.Branch, error) {
	tip, err := s.Copies.FetchBranch(ctx, branch)
	if err != nil {
		return layout.Branch{}, err
	}
	if s.Copies.Repo.Contains(ctx, "HEAD", tip.Remote) {
		return s.Layouts.Branch(s.Layouts.Root, own, branch)
	}
	root, err := s.Copies.OfCommit(ctx, tip.Remote)
	if err != nil {
		return layout.Branch{}, err
	}
	cfg, err := s.Layouts.LoadConfig(root)
	if err != nil {
		return layout.Branch{}, err
	}
	return s.Layouts.Branch(root, cfg, branch)
}
