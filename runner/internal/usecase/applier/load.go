package applier

import (
	"cmp"
	"context"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/model/ci"
	"gitlab.com/tfrun/tfrun/runner/internal/model/journal"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
	"gitlab.com/tfrun/tfrun/runner/internal/service/gate"
)

// A batch is what one manifest pins.
type batch struct {
	origin record.Origin
	// only is set if the batch is just that workspace's part of the branch.
	only string
	// pins has those of the other workspaces too.
	pins map[*layout.Unit]record.Pin
	// workspaces are those that have a step, in order.
	workspaces []*storage.Workspace
	// steps are in the order they are applied.
	steps []*step
	// deferred are the units that the plan had to leave for later.
	deferred []record.UnitName
}

// A step asks for one unit's saved plan to be applied. It is complete once it has been checked.
type step struct {
	unit storage.Unit
	pin  record.Pin
	// origin is the run that saved the plan.
	origin record.Origin

	// packed is its saved plan, until that has been checked. unfetched says why it could not be had.
	packed    *journal.PackedPlan
	unfetched error
	// record and appliedEarlier come from the history.
	record         *journal.UnitRecord
	appliedEarlier bool
	// plan is nil for a unit that was skipped.
	plan *checkedPlan
	// policy is what the rules say of it now.
	policy gate.PolicyResult
	// movedOutside is an upstream that another job has applied, if the outputs may have changed since the plan.
	movedOutside *layout.Unit
}

func (s *step) name() record.UnitName { return s.pin.Name() }

func (s *step) isPending() bool { return !s.appliedEarlier }

func (s *step) retires() bool { return s.pin.RetiredFrom != "" }

func unitsOf(steps []*step) (units []storage.Unit) {
	for _, s := range steps {
		units = append(units, s.unit)
	}
	return units
}

// originOf returns the run that saved the pin's plan.
func (b batch) originOf(pin record.Pin) record.Origin { return *cmp.Or(pin.Share, &b.origin) }

func (b batch) covers(workspace string) bool { return b.only == "" || b.only == workspace }

// pendingIn returns the workspace's steps that are not applied yet.
func (b batch) pendingIn(workspace string) []*step {
	return slices.DeleteFunc(slices.Clone(b.steps), func(s *step) bool { return s.appliedEarlier || s.pin.Workspace != workspace })
}

// load reads what the plan job left, and matches it with the checkout's units.
func (a *Applier) load(ctx context.Context, req Request) (batch, *report.Report, error) {
	manifest, err := a.Artifacts.ReadManifest(req.Branch)
	if err != nil {
		return batch{}, nil, err
	}
	if err := checkPlanned(manifest, req.Workspace); err != nil {
		return batch{}, nil, err
	}
	shown := &report.Report{}
	if err := a.Artifacts.Read(report.JSONFile, shown); err != nil {
		return batch{}, nil, err
	}
	if err := a.Layouts.CheckOwners(a.Layouts.Root, req.Config); err != nil {
		return batch{}, nil, fault.Refusef("%w", err)
	}
	branch, err := a.Layouts.Branch(a.Layouts.Root, req.Config, req.Branch)
	if err != nil {
		return batch{}, nil, err
	}
	retired, err := a.retiredUnits(ctx, manifest, branch)
	if err != nil {
		return batch{}, nil, err
	}
	units := slices.Concat(branch.Units, retired)
	pins, err := matchPins(manifest, shown, units)
	if err != nil {
		return batch{}, nil, err
	}

	b := batch{origin: manifest.Origin, only: manifest.Workspace, pins: pins}
	if b.only == "" && req.Workspace != "" && len(branch.Workspaces) > 1 {
		b.only, shown = req.Workspace, shown.Narrow(req.Workspace)
	}
	b.deferred = slices.DeleteFunc(ci.DeferredUnits(manifest, shown), func(u record.UnitName) bool { return !b.covers(u.Workspace) })
	for _, u := range units {
		pin, pinned := pins[u]
		if !pinned || !b.covers(pin.Workspace) {
			continue
		}
		opened, err := a.Storage.Unit(ctx, storage.ToChange, u)
		if err != nil {
			return batch{}, nil, err
		}
		b.steps = append(b.steps, &step{unit: opened, pin: pin, origin: b.originOf(pin)})
	}
	for _, w := range branch.Workspaces {
		if len(b.pendingIn(w.Name)) == 0 {
			continue
		}
		opened, err := a.Storage.Workspace(ctx, storage.ToChange, w)
		if err != nil {
			return batch{}, nil, err
		}
		b.workspaces = append(b.workspaces, opened)
	}
	return b, shown, nil
}

// retiredUnits returns the units whose destruction the manifest pins, with the code that they last had.
func (a *Applier) retiredUnits(ctx context.Context, manifest *record.Manifest, branch layout.Branch) (units []*layout.Unit, err error) {
	for _, pin := range manifest.Units {
		for _, w := range branch.Workspaces {
			if pin.RetiredFrom == "" || w.Name != pin.Workspace || !slices.Contains(w.Config.Retire, pin.Stack) {
				continue
			}
			u, err := a.Copies.UnitAt(ctx, a.Layouts, w, pin.Stack, pin.Backend, pin.RetiredFrom)
			if err != nil {
				return nil, err
			}
			units = append(units, u)
		}
	}
	return units, nil
}

// matchPins finds each pin's unit. It refuses a plan that the checkout does not have, or that nobody was shown.
func matchPins(manifest *record.Manifest, shown *report.Report, units []*layout.Unit) (map[*layout.Unit]record.Pin, error) {
	type key struct{ stack, workspace, commit string }
	byKey := map[key]*layout.Unit{}
	for _, u := range units {
		byKey[key{u.Path(), u.Workspace(), u.Commit()}] = u
	}
	rows := savedRows(shown)

	pins := map[*layout.Unit]record.Pin{}
	for _, pin := range manifest.Units {
		u := byKey[key{pin.Stack, pin.Workspace, pin.RetiredFrom}]
		switch {
		case u == nil:
			return nil, fault.Refusef("the manifest has a plan for the stack %s in the workspace %s, which %s does not have",
				pin.Stack, pin.Workspace, manifest.Branch).Hintf(record.PlanAgain)
		case pin.Share != nil && !pin.Share.SameCommit(manifest.Origin):
			return nil, fault.Refusef("the plan for %s is of another pipeline or commit than the manifest", u).Hintf(record.PlanAgain)
		case rows[pin.Name()] == nil:
			return nil, fault.Refusef("the report does not show the plan for %s", u).Hintf(record.PlanAgain)
		case u.Err() != nil:
			return nil, fault.Refusef("%s is not as it was planned: %w", pin.Stack, u.Err()).Hintf(record.PlanAgain)
		case u.Backend() != pin.Backend:
			return nil, fault.Refusef("the plan for %s was made for the backend %s, but here that is %s", u, pin.Backend, u.Backend()).
				Hintf("give the plan and the apply the same bucket, then " + record.PlanAgain)
		}
		pins[u] = pin
	}
	return pins, nil
}
