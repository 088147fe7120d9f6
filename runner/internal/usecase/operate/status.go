// Package operate holds the commands for looking after workspaces that are in use.
//
// [Inspector] is `tfrun status` and `history`, [DriftChecker] is `drift`,
// [Operator] is `output` and `exec`, [Repairer] is `unlock`, `recover` and `dismiss`, and [Services] is `redeploy` and `rollout`.
package operate

import (
	"context"
	"fmt"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
	"gitlab.com/tfrun/tfrun/runner/internal/service/redeploy"
	"gitlab.com/tfrun/tfrun/runner/internal/service/related"
	"gitlab.com/tfrun/tfrun/runner/internal/service/statelock"
)

// An Inspector reads the records. It changes nothing.
type Inspector struct {
	Layouts *layout.Loader
	Storage *storage.Opener
	Rescuer *statelock.Rescuer
	Related *related.Finder
	Log     *report.Log
}

// Status says what each workspace last had applied, and what is locked or pending in it.
func (in *Inspector) Status(ctx context.Context, cfg *config.Config) (*report.Overview, error) {
	var longLived, reviews []report.WorkspaceStatus
	err := flow.Together(
		func() (err error) {
			longLived, err = in.longLivedStatuses(ctx, cfg)
			return err
		},
		func() (err error) {
			reviews, err = in.reviewStatuses(ctx, cfg)
			return err
		},
	)
	if err != nil {
		return nil, err
	}
	return &report.Overview{Workspaces: slices.Concat(longLived, reviews)}, nil
}

// workspacesAtOnce is how many are read together. Each makes many requests at once.
const workspacesAtOnce = 4

func (in *Inspector) longLivedStatuses(ctx context.Context, cfg *config.Config) ([]report.WorkspaceStatus, error) {
	workspaces, err := in.Layouts.LongLived(in.Layouts.Root, cfg)
	if err != nil {
		return nil, err
	}
	applied, statuses := make([]related.Applied, len(workspaces)), make([]report.WorkspaceStatus, len(workspaces))
	err = flow.Each(workspaces, workspacesAtOnce, func(i int, w *layout.Workspace) (err error) {
		if applied[i], err = in.open(ctx, w); err != nil {
			return err
		}
		statuses[i], err = in.workspaceStatus(ctx, applied[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, w := range workspaces {
		sources := cfg.Sources(w.Workspace)
		if len(sources) == 0 {
			continue
		}
		source := sources[len(sources)-1].Name
		at := slices.IndexFunc(workspaces, func(other *layout.Workspace) bool { return other.Name == source })
		if statuses[i].Lag, err = in.Related.Lag(ctx, applied[i], applied[at]); err != nil {
			in.Log.Warn(fmt.Errorf("could not compare %s with %s: %w", w.Name, source, err))
		}
	}
	return statuses, nil
}

func (in *Inspector) reviewStatuses(ctx context.Context, cfg *config.Config) (statuses []report.WorkspaceStatus, err error) {
	allReviews, err := in.Layouts.Review(cfg, "")
	if err != nil {
		return nil, err
	}
	reviews, err := in.Storage.Reviews(ctx, storage.ToInspect, allReviews)
	if err != nil {
		return nil, err
	}
	statuses = make([]report.WorkspaceStatus, len(reviews))
	return statuses, flow.Each(reviews, store.RequestsAtOnce, func(i int, r *storage.Review) (err error) {
		statuses[i] = report.WorkspaceStatus{Name: r.Name, Branch: r.Branch, Expires: r.Expiry(cfg.Review.TTL)}
		if r.Err != nil {
			statuses[i].Error = r.Err.Error()
		}
		statuses[i].Units, err = in.unitStatuses(ctx, r.Units)
		return err
	})
}

func (in *Inspector) open(ctx context.Context, w *layout.Workspace) (applied related.Applied, err error) {
	if applied.Workspace, err = in.Storage.Workspace(ctx, storage.ToInspect, w); err != nil {
		return applied, err
	}
	applied.Units, err = applied.CurrentUnits(ctx, in.Layouts)
	return applied, err
}

func (in *Inspector) workspaceStatus(ctx context.Context, applied related.Applied) (status report.WorkspaceStatus, err error) {
	opened, w := applied.Workspace, applied.Workspace.Workspace
	status = report.WorkspaceStatus{Name: w.Name, Branch: w.Branch}
	units := slices.Clone(applied.Units)
	recorded := map[string]bool{}
	for _, u := range units {
		recorded[u.Path()] = true
	}
	for _, u := range opened.Opened {
		if !recorded[u.Path()] {
			units = append(units, storage.Recorded{Unit: u, Record: &record.Unit{}})
		}
	}
	if status.Units, err = in.unitStatuses(ctx, units); err != nil {
		return status, err
	}

	lock, err := opened.Records().WorkspaceLock(ctx, w.Name)
	if err != nil {
		return status, err
	}
	if lock.Exists() {
		status.KeptBy = &lock.Record.Holder
	}
	pending, err := redeploy.Open(ctx, in.Storage, storage.ToInspect, w)
	status.RedeployPending = pending.IsPending()
	return status, err
}

func (in *Inspector) unitStatuses(ctx context.Context, recorded []storage.Recorded) ([]report.UnitStatus, error) {
	var units []storage.Unit
	for _, u := range recorded {
		units = append(units, u.Unit)
	}
	locks, err := storage.CurrentLocks(ctx, units)
	if err != nil {
		return nil, err
	}
	statuses := make([]report.UnitStatus, len(recorded))
	return statuses, flow.Each(recorded, backend.StatesAtOnce, func(i int, u storage.Recorded) error {
		statuses[i] = in.unitStatus(ctx, u)
		if locks[i] != nil {
			statuses[i].Lock = &locks[i].Lock
		}
		return nil
	})
}

func (in *Inspector) unitStatus(ctx context.Context, u storage.Recorded) report.UnitStatus {
	status := report.UnitStatus{Stack: u.Path(), Applied: u.Record.Applied, AtRisk: u.LoadRisks(ctx).AtRisk}
	status.HooksPending, status.Destroying = u.Record.HooksPending, u.Record.Destroying
	if u.Record.Unfinished() {
		status.Unfinished = u.Record.Latest
		found, _ := in.Rescuer.Find(ctx, u.Unit, u.Record.Latest) // the unfinished apply shows either way
		status.RecoveryPending = found != nil
	} else if u.Record.PartlyApplied() {
		status.Partial = u.Record.Latest
	}
	return status
}
