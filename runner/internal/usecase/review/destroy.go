// Package review removes review environments: `tfrun destroy` and `tfrun gc`.
//
// Neither ever touches a long-lived workspace, and both keep all state until
// every resource is gone.
package review

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/model/checkout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/ci"
	"gitlab.com/tfrun/tfrun/runner/internal/model/journal"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
	"gitlab.com/tfrun/tfrun/runner/internal/service/statelock"
	"gitlab.com/tfrun/tfrun/runner/internal/service/unitrun"
)

// A Remover removes review environments.
type Remover struct {
	Run      ci.Run
	Layouts  *layout.Loader
	Copies   *checkout.Copies
	Storage  *storage.Opener
	Executor *unitrun.Executor
	Locks    *statelock.Locks
	Rescuer  *statelock.Rescuer
	Log      *report.Log
	Masks    *report.Masks
}

// Destroy removes a branch's review environment. It may return a result along with an error.
func (r *Remover) Destroy(ctx context.Context, cfg *config.Config, branch string, yes bool) (*report.Destruction, error) {
	if cfg.LongLived(branch) {
		return nil, fault.Refusef("%s owns the long-lived workspace %s, and tfrun destroys only review environments", branch, cfg.Owned(branch)[0].Name).
			Hintf("to remove resources there, delete them from their stack's files, then plan and apply")
	}
	if err := ci.CheckMayDestroy(r.Run, yes); err != nil {
		return nil, err
	}
	origin, err := ci.NewOrigin(ctx, r.Run, branch)
	if err != nil {
		return nil, err
	}
	w, err := r.Layouts.Review(cfg, branch)
	if err != nil {
		return nil, err
	}
	rep := ci.NewReport(r.Run, origin)
	rep.Units, err = r.remove(ctx, removal{workspace: w, purpose: storage.ToChange, yes: yes})
	return &report.Destruction{Report: rep, Workspace: w.Name, Complete: err == nil}, err
}

// A removal asks for one review workspace to be removed.
type removal struct {
	workspace *layout.Workspace
	purpose   storage.Purpose
	// yes skips the confirmation.
	yes bool
	// whyFinished and checkUnused are set by gc. The check runs once the workspace is locked, and can call the removal off.
	whyFinished string
	checkUnused func() error
}

// remove destroys the workspace's resources, and then deletes its states and records. It returns the units that it had.
func (r *Remover) remove(ctx context.Context, req removal) ([]report.Unit, error) {
	w, err := r.Storage.Workspace(ctx, req.purpose, req.workspace)
	if err != nil {
		return nil, err
	}
	found, err := r.findUnits(ctx, w)
	if err != nil {
		return nil, err
	}
	if len(found.jobs) == 0 {
		// A destroy that was killed at its very end has left its lock.
		_, err := r.Locks.ClearAbandoned(ctx, w.Records(), w.Name)
		return nil, errors.Join(err, r.removeRecords(ctx, w))
	}
	if err := ci.ConfirmUnless(ctx, r.Run, req.yes, question(req, found.jobs)); err != nil {
		return nil, err
	}

	unlock, err := r.Locks.LockWorkspaces(ctx, "destroy", w)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if req.checkUnused != nil {
		if err := req.checkUnused(); err != nil {
			return nil, err
		}
	}
	// Whoever had the workspace before us may have changed it.
	if found, err = r.findUnits(ctx, w); err != nil {
		return nil, err
	}
	all := slices.Concat(found.jobs, found.renamed)
	records, err := r.beginDestroy(ctx, all)
	if err != nil {
		return nil, err
	}
	shown, emptied, err := r.destroyAll(ctx, found.jobs)
	for i, entry := range records {
		at := slices.IndexFunc(found.jobs, func(job unitrun.Job) bool { return job.Unit.StateAddress() == all[i].Unit.StateAddress() })
		shown[at].AtRisk = append(shown[at].AtRisk, entry.Record.Risks().AtRisk...)
	}
	if err := ci.TellStopped(ctx, r.Run, w.Branch, err == nil); err != nil {
		r.Log.Warn(fmt.Errorf("could not tell the merge request of %s about its destroy: %w", w.Name, err))
	}
	if err != nil {
		return shown, err
	}
	// The records go last, so that the next run can finish one that dies here.
	for i, job := range found.jobs {
		if err := r.Locks.WhenUnlocked(ctx, job.Unit, func() error { return removeState(ctx, job.Unit, emptied[i]) }); err != nil {
			return shown, fmt.Errorf("removing the state of %s: %w", job.Unit, err)
		}
	}
	kept, err := keepRisks(ctx, all, records)
	if err != nil {
		return shown, err
	}
	return shown, r.removeRecords(ctx, w, kept...)
}

func question(req removal, jobs []unitrun.Job) report.Question {
	var units []report.Holding
	for _, job := range jobs {
		units = append(units, report.Holding{Unit: job.Unit, Resources: job.State.Resources})
	}
	return report.DestroyQuestion(req.workspace.Name, req.whyFinished, units)
}

// beginDestroy marks each unit's record, and returns it. It refuses a unit whose true state has not been recovered.
func (r *Remover) beginDestroy(ctx context.Context, jobs []unitrun.Job) (records []*journal.UnitRecord, err error) {
	for _, job := range jobs {
		entry, err := job.Unit.Records.Read(ctx)
		if err != nil {
			return nil, err
		}
		if err := r.Rescuer.CheckNoneWaits(ctx, job.Unit, entry.Record.Latest); err != nil {
			return nil, err
		}
		if entry.Record.Latest != nil {
			// Once the state is emptied, it can no longer show which of the risks had reached it.
			entry.Record.SetRisks(job.Unit.RisksOutside(job.State, entry.Record))
			entry.Record.Destroying = true
			if err := job.Unit.Records.Write(ctx, entry); err != nil {
				return nil, err
			}
		}
		records = append(records, entry)
	}
	return records, nil
}

// keepRisks cuts the record of each unit that may have resources outside its
// state down to those, and returns the stacks. The review no longer counts as live.
func keepRisks(ctx context.Context, jobs []unitrun.Job, records []*journal.UnitRecord) (stacks []string, err error) {
	for i, entry := range records {
		was := entry.Record
		if !was.Risks().Any() {
			continue
		}
		entry.Record = &record.Unit{FirstPlan: was.FirstPlan, Earlier: was.Risks()}
		if was.Latest != nil {
			entry.Record.FirstPlan = &was.Latest.Origin
		}
		if err := jobs[i].Unit.Records.Write(ctx, entry); err != nil {
			return nil, err
		}
		stacks = append(stacks, jobs[i].Unit.Path())
	}
	return stacks, nil
}

// removeState deletes the very revision that it has seen to be empty. An
// encrypted state cannot be counted, so it must be the one that destroy emptied.
func removeState(ctx context.Context, u storage.Unit, emptied tfstate.Version) error {
	current, err := u.LoadState(ctx)
	switch {
	case err != nil:
		return err
	case current.Resources > 0:
		return fault.Errorf("it holds resources again").Hintf("an apply ran meanwhile; destroy again")
	case current.Encrypted && current.Version != emptied:
		return fault.Errorf("it has changed since it was emptied, and may hold resources again").Hintf("an apply may have run meanwhile; destroy again")
	}
	return u.State.Delete(ctx, current.Revision)
}

func (r *Remover) removeRecords(ctx context.Context, w *storage.Workspace, keep ...string) error {
	r.Locks.ClearAllLeftovers(ctx, w)
	for _, records := range w.Journals() {
		if err := records.RemoveWorkspace(ctx, w.Name, keep...); err != nil {
			return err
		}
	}
	return nil
}
