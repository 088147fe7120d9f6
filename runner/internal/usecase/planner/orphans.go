package planner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// findOrphans looks for the stacks that tfrun has applied, that still have
// resources, and that the code no longer has. No plan shows those, so deleting
// or renaming a stack's folder would otherwise look like no change.
//
// Each that tfrun.yaml retires gets a task, from position on, that plans its
// destruction with the code last applied. That plan goes through review and the
// button like any other. The rest are only reported.
func (p *Planner) findOrphans(ctx context.Context, scopes []*scope, position int) (orphans []report.Orphan, retiring []*readyTask, err error) {
	for _, s := range scopes {
		if s.conflict != nil {
			continue
		}
		found, tasks, err := p.orphansOf(ctx, s)
		if err != nil && len(s.Workspaces[0].Config.Retire) > 0 || errors.Is(err, storage.ErrRecordsLeftBehind) {
			return nil, nil, err
		}
		if err != nil {
			p.Log.Warn(fmt.Errorf("could not look for removed stacks: %w", err))
		}
		orphans, retiring = append(orphans, found...), append(retiring, tasks...)
	}
	for i, t := range retiring {
		t.position = position + i
	}
	return orphans, retiring, nil
}

func (p *Planner) orphansOf(ctx context.Context, s *scope) (orphans []report.Orphan, retiring []*readyTask, err error) {
	for _, w := range s.Workspaces {
		removed, err := p.removedUnits(ctx, s, w)
		if err != nil {
			return nil, nil, err
		}
		for _, u := range removed {
			orphan, err := p.describeOrphan(ctx, u)
			switch {
			case err != nil:
				return nil, nil, err
			case orphan.Empty:
				if len(orphan.AtRisk) > 0 || orphan.RecoveryPending {
					orphans = append(orphans, orphan)
				}
			case u.Record.Latest == nil || w.Unit(u.Path()) != nil || !slices.Contains(w.Config.Retire, u.Path()):
				orphans = append(orphans, orphan)
			default:
				t, err := p.retiringTask(ctx, s, w, u)
				if err != nil {
					return nil, nil, err
				}
				retiring = append(retiring, t)
			}
		}
	}
	// Each is destroyed before those that it reads.
	retiring, _ = flow.Order(retiring, func(t, other *readyTask) bool {
		return other.unit.Reads(t.unit) || other.unit.Config().Follows(other.unit.Workspace(), t.unit.Workspace())
	})
	return orphans, retiring, nil
}

func (p *Planner) describeOrphan(ctx context.Context, u storage.Recorded) (report.Orphan, error) {
	left, err := u.LoadState(ctx)
	orphan := report.Orphan{Stack: u.Path(), Workspace: u.Workspace(), AtRisk: u.RisksOutside(left, u.Record).AtRisk}
	orphan.Empty = u.TakenOver || !left.MayHoldResources()
	if errors.Is(err, backend.ErrUnreachable) { // it may hold anything
		orphan.Empty, err = u.TakenOver, nil
	}
	if !orphan.Empty {
		orphan.Resources = left.Resources
	}
	if u.Record.Unfinished() {
		found, _ := p.Rescuer.Find(ctx, u.Unit, u.Record.Latest) // what is at risk is named either way
		orphan.RecoveryPending = found != nil
	}
	return orphan, err
}

// removedUnits returns those of w's applied units that the code no longer has, or has with another state.
func (p *Planner) removedUnits(ctx context.Context, s *scope, w *layout.Workspace) ([]storage.Recorded, error) {
	if len(w.Units) == 0 && w.Bucket == "" && w.Records == "" && w.Declared() && p.Run.Facts().Disposable {
		return nil, fault.Errorf("%s has no stack and no bucket, so its records cannot be found", w.Name).Hintf("set `bucket` or `records` in tfrun.yaml")
	}
	opened, err := p.Storage.Workspace(ctx, s.purpose(), w)
	if err != nil {
		return nil, err
	}
	recorded, err := opened.CurrentUnits(ctx, p.Layouts)
	return slices.DeleteFunc(recorded, func(u storage.Recorded) bool {
		neverApplied := u.Record.Latest == nil && !u.Record.Risks().Any()
		return neverApplied || opened.StillHas(u)
	}), err
}

func (p *Planner) retiringTask(ctx context.Context, s *scope, w *layout.Workspace, removed storage.Recorded) (*readyTask, error) {
	u, err := p.Copies.UnitAt(ctx, p.Layouts, w, removed.Path(), removed.Backend(), removed.Record.Latest.CodeCommits()...)
	if err != nil {
		return nil, err
	}
	t, err := p.open(ctx, task{unit: u, scope: s, retire: true})
	if err != nil {
		return nil, err
	}
	t.decision.Reason, t.record = "it is retired", removed.Record
	return t, p.readState(ctx, t)
}
