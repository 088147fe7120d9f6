package runner

import (
	"context"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// StatusOptions are the options of [Runner.Status].
type StatusOptions struct {
	JSON bool
}

// Status prints what each workspace last had applied, by whom and when, with
// its locks, the work that it owes and, for a review, its expiry. It only reads.
func (r *Runner) Status(ctx context.Context, o StatusOptions) (err error) {
	ctx, end := r.begin(ctx)
	defer end(&err)
	cfg, err := r.config(r.repo.Root)
	if err != nil {
		return err
	}
	work, err := r.openWork()
	if err != nil {
		return err
	}
	defer r.close(work)
	workspaces, err := r.loadLongLived(r.repo.Root, cfg, toInspect)
	if err != nil {
		return err
	}

	var overview report.Overview
	for _, w := range workspaces {
		shown, err := r.workspaceStatus(ctx, work, w)
		if err != nil {
			return err
		}
		overview.Workspaces = append(overview.Workspaces, shown)
	}
	reviews, err := r.listReviews(ctx, work, cfg, toInspect)
	if err != nil {
		return err
	}
	for _, v := range reviews {
		shown := report.WorkspaceStatus{Name: v.name, Branch: v.branch, Expires: v.expiry(cfg)}
		if v.unreadable != nil {
			shown.Error = v.unreadable.Error()
		}
		if shown.Units, err = r.unitStatuses(ctx, work, v.units); err != nil {
			return err
		}
		overview.Workspaces = append(overview.Workspaces, shown)
	}
	if o.JSON {
		return r.printJSON(overview)
	}
	r.console.Overview(overview)
	return nil
}

func (r *Runner) workspaceStatus(ctx context.Context, work *workdir.Dir, w *workspace) (report.WorkspaceStatus, error) {
	shown := report.WorkspaceStatus{Name: w.Name, Branch: w.Branch}
	records, err := r.currentRecords(ctx, work, w)
	if err != nil {
		return shown, err
	}
	for _, u := range w.units {
		if u.broken == nil && !slices.ContainsFunc(records, func(k recordedUnit) bool { return k.Stack == u.path }) {
			never := recordedUnit{storage: u.storage}
			never.Stack, never.Workspace, never.Backend = u.path, u.workspace, u.backend
			records = append(records, never)
		}
	}
	if shown.Units, err = r.unitStatuses(ctx, work, records); err != nil {
		return shown, err
	}
	l, err := r.readLease(ctx, work, w)
	if err != nil {
		return shown, err
	}
	if l.held() {
		shown.KeptBy = &l.Holder
	}
	d, err := r.openDebt(ctx, work, w)
	shown.RedeployOwed = d != nil && d.Owed
	return shown, err
}

func (r *Runner) unitStatuses(ctx context.Context, work *workdir.Dir, records []recordedUnit) ([]report.UnitStatus, error) {
	statuses := []report.UnitStatus{}
	for _, k := range records {
		shown := report.UnitStatus{Stack: k.Stack, Applied: k.Applied}
		if k.Unfinished() {
			shown.Unfinished = k.Latest
			found, _ := r.findRescue(ctx, work, k.bare(), k.Latest) // the unfinished apply shows either way
			shown.RecoveryOwed = found != nil
		}
		lock, err := k.bare().readLock(ctx)
		if err != nil {
			return nil, err
		}
		if lock != nil {
			shown.Lock = &lock.Lock
		}
		statuses = append(statuses, shown)
	}
	return statuses, nil
}
