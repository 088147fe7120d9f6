package applier

import (
	"context"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
	"gitlab.com/tfrun/tfrun/runner/internal/service/gate"
	"gitlab.com/tfrun/tfrun/runner/internal/service/skip"
)

// An apply of one workspace leaves its upstreams in other workspaces to other
// jobs. This file checks that those have run, and finds what they have changed.

// checkPlanned refuses a workspace that the manifest has nothing for.
func checkPlanned(manifest *record.Manifest, workspace string) error {
	pinned := slices.ContainsFunc(manifest.Units, func(p record.Pin) bool { return p.Workspace == workspace })
	deferred := slices.ContainsFunc(manifest.Deferred, func(u record.UnitName) bool { return u.Workspace == workspace })
	hint := "run `tfrun plan --workspace " + workspace + "` first; in CI, give this job the artifacts of that plan job alone"
	switch {
	case workspace == "" || workspace == manifest.Workspace || pinned || deferred:
		return nil
	case manifest.Workspace != "":
		return fault.Refusef("the saved plan is for the workspace %s, not %s", manifest.Workspace, workspace).Hintf("%s", hint)
	}
	return fault.Refusef("the saved plan has no stack of the workspace %s", workspace).Hintf("%s", hint)
}

// isOutside tells an upstream that another job applies.
func (b batch) isOutside(u *layout.Unit) bool { return b.only != "" && u.Workspace() != b.only }

// checkOrder refuses to get ahead of an upstream in another workspace.
func (a *Applier) checkOrder(ctx context.Context, b batch) error {
	var outside []storage.Unit
	var upstreams layout.UpstreamSet
	for _, s := range b.pendingIn(b.only) {
		for _, u := range upstreams.Add(s.unit.Unit) {
			if !b.isOutside(u) {
				continue
			}
			if u.Err() != nil {
				return gate.NotAppliedYet(u.Workspace(), u.Err())
			}
			opened, err := a.Storage.Unit(ctx, storage.ToChange, u)
			if err != nil {
				return err
			}
			outside = append(outside, opened)
		}
	}
	if err := flow.Each(outside, backend.StatesAtOnce, func(_ int, u storage.Unit) error { return checkNoPlanWaits(ctx, b, u) }); err != nil {
		return err
	}
	return a.Gates.CheckApplied(ctx, b.origin.Commit, outside)
}

// checkNoPlanWaits refuses while the manifest has changes for u that nobody has tried.
// They need not come from its files, so the commit that it last ran does not tell.
func checkNoPlanWaits(ctx context.Context, b batch, u storage.Unit) error {
	pin, pinned := b.pins[u.Unit]
	if !pinned || pin.Skipped() {
		return nil
	}
	entry, err := u.Records.Read(ctx)
	if err != nil || entry.Record.LatestPlan() != pin.Follows {
		return err
	}
	saved, err := u.Records.LoadPlan(ctx, b.originOf(pin), pin)
	if err != nil || !saved.HasChanges {
		return err
	}
	return gate.NotAppliedYet(u.Workspace(), fault.Errorf("the plan for %s has changes that are not applied", u))
}

// findMovedUpstreams marks each step for which another workspace's outputs are
// not known to be as they were planned. It must run before any step is applied.
func (a *Applier) findMovedUpstreams(ctx context.Context, b batch) {
	reader := &skip.Reader{Storage: a.Storage}
	_ = flow.Each(b.pendingIn(b.only), store.RequestsAtOnce, func(_ int, s *step) error { // a doubt is no error
		if s.unit.Earlier() == nil && !slices.ContainsFunc(s.unit.Needs(), b.isOutside) {
			return nil
		}
		now, err := reader.Upstreams(ctx, storage.ToChange, s.unit)
		if planned := s.plannedFrom(ctx); err == nil && planned != nil && planned.Upstreams == now {
			return nil
		}
		// One digest covers them all, so this names the likeliest.
		outside := slices.DeleteFunc(slices.Clone(s.unit.Upstreams()), func(u *layout.Unit) bool { return !b.isOutside(u) })
		s.movedOutside = outside[max(0, slices.IndexFunc(outside, s.unit.Reads))]
		return nil
	})
}

// plannedFrom returns what the step's plan, or the decision to skip it, went by. It is nil in any doubt.
func (s *step) plannedFrom(ctx context.Context) *record.Fingerprint {
	if s.plan != nil {
		return s.plan.Fingerprint
	}
	known, err := s.unit.Records.Sync(ctx)
	if err != nil {
		return nil
	}
	return known.Fingerprint
}
