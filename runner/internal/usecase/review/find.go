package review

import (
	"context"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
	"gitlab.com/tfrun/tfrun/runner/internal/service/unitrun"
)

// findUnits returns a job for each unit that the review workspace has, in the order to destroy them.
//
// The checkout alone cannot say: the branch may be gone, or may have dropped a
// stack since. So the records are read too.
func (r *Remover) findUnits(ctx context.Context, w *storage.Workspace) ([]unitrun.Job, error) {
	records, err := w.RecordedUnits(ctx)
	if err != nil {
		return nil, err
	}
	type key struct {
		path  string
		state tfstate.Backend
	}
	recorded := map[key]storage.Unit{}
	units := slices.Clone(w.Units)
	for _, known := range records {
		u := r.codeFor(ctx, w.Workspace, known)
		recorded[key{u.Path(), u.Backend()}] = known.Unit
		// It takes the place, and so the turn, of the checkout's.
		if at := slices.Index(units, w.Unit(u.Path())); at >= 0 && w.StillHas(known) {
			units[at] = u
		} else {
			units = append(units, u)
		}
	}
	if units, err = layout.Order(units); err != nil {
		return nil, err
	}

	var jobs []unitrun.Job
	for _, u := range slices.Backward(units) {
		opened, isRecorded := recorded[key{u.Path(), u.Backend()}]
		if !isRecorded {
			if opened, err = w.Access.Unit(ctx, u); err != nil {
				return nil, err
			}
		}
		job, err := r.newJob(ctx, opened.WithCode(u))
		if err != nil {
			return nil, err
		}
		if isRecorded || job.State.Revision != store.Absent {
			jobs = append(jobs, job)
		}
	}
	return jobs, nil
}

// codeFor returns a recorded unit with the code that is best able to destroy it.
// That is the commit last applied, since an abandoned branch often ends in one
// that does not work, or else whatever the checkout has. With neither, the unit is broken.
func (r *Remover) codeFor(ctx context.Context, w *layout.Workspace, known storage.Recorded) *layout.Unit {
	here, _ := r.Layouts.UnitAt(w, r.Layouts.Root, "", known.Path(), known.Backend())
	head, _ := r.Run.Commit(ctx)
	if latest := known.Record.Latest; latest != nil && (here == nil || latest.Commit != head) {
		if u, err := r.Copies.UnitAt(ctx, r.Layouts, w, known.Path(), known.Backend(), latest.CodeCommits()...); err == nil {
			return u
		}
	}
	if here != nil {
		return here
	}
	return known.Broken(fault.Errorf("%s has resources in %s, but its code is not in this checkout and the commit last applied cannot be fetched",
		known.Path(), w.Name).Hintf("check out a commit that has the stack, then destroy again with --branch"))
}

// newJob needs code and an engine only for a unit that has something to destroy.
func (r *Remover) newJob(ctx context.Context, u storage.Unit) (job unitrun.Job, err error) {
	job.Unit = u
	if job.State, err = u.LoadState(ctx); err != nil || !job.State.MayHoldResources() {
		return job, err
	}
	if u.Err() != nil {
		return job, u.Err()
	}
	job.Engine, err = r.Executor.Engine(ctx, u.Unit)
	return job, err
}
