package planner

import (
	"context"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
)

// A plan of one workspace never runs the engine for another, whose variables and
// credentials this job may lack. It takes their outputs as they are, and the apply checks them again.

// narrow leaves only one workspace in the scope.
func (s *scope) narrow(workspace string) error {
	first := s.Workspaces[0]
	if err := first.Config.CheckOwned(first.Branch, workspace); err != nil {
		return err
	}
	s.Workspaces = slices.DeleteFunc(s.Workspaces, func(w *layout.Workspace) bool { return w.Name != workspace })
	s.Units = slices.DeleteFunc(s.Units, func(u *layout.Unit) bool { return u.Workspace() != workspace })
	return nil
}

// lookAtOtherWorkspaces finds the tasks that read a state of another workspace
// that does not exist yet. It returns a notice if any task waits for another workspace.
func (p *Planner) lookAtOtherWorkspaces(ctx context.Context, tasks []*readyTask) (notices []string) {
	var others []string
	var upstreams layout.UpstreamSet
	for _, t := range tasks {
		isOutside := func(u *layout.Unit) bool { return u.Workspace() != t.unit.Workspace() }
		for _, upstream := range upstreams.Add(t.unit) {
			if isOutside(upstream) && !slices.Contains(others, upstream.Workspace()) {
				others = append(others, upstream.Workspace())
			}
		}
		if !t.mayRun {
			continue
		}
		for _, upstream := range t.unit.Upstreams() {
			if isOutside(upstream) && t.unit.Reads(upstream) && p.hasNoState(ctx, t.scope, upstream) {
				t.missingUpstream = upstream
			}
		}
	}
	if len(others) == 0 {
		return nil
	}
	return []string{report.OtherWorkspacesNotice(others)}
}

// hasNoState is false in any doubt. The engine then says why it cannot read the state.
func (p *Planner) hasNoState(ctx context.Context, s *scope, u *layout.Unit) bool {
	if u.Err() != nil {
		return false
	}
	opened, err := p.Storage.Unit(ctx, s.purpose(), u)
	if err != nil {
		return false
	}
	state, err := opened.LoadState(ctx)
	return err == nil && !state.Exists()
}
