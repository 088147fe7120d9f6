package runner

import (
	"context"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// findEnvironment returns a task for each unit that the review workspace has,
// in the order to destroy them.
//
// The checkout alone cannot say: the branch may be gone, or may have dropped a
// stack since. So the records are read too.
func (r *Runner) findEnvironment(ctx context.Context, work *workdir.Dir, copies *copies, w *workspace) ([]*task, error) {
	records, err := r.recordedUnits(ctx, work, w)
	if err != nil {
		return nil, err
	}
	units := slices.Clone(w.units)
	var recorded []*unit
	for _, known := range records {
		u := r.codeFor(ctx, copies, w, known)
		u.storage = known.storage
		recorded = append(recorded, u)
		// It takes the place, and so the turn, of the checkout's.
		at := slices.IndexFunc(units, func(other *unit) bool {
			return other.path == u.path && (other.broken != nil || other.backend == u.backend)
		})
		if at < 0 {
			units = append(units, u)
		} else {
			units[at] = u
		}
	}
	if units, err = order(units); err != nil {
		return nil, err
	}

	var tasks []*task
	for _, u := range slices.Backward(units) {
		t, err := r.destroyTask(ctx, u)
		if err != nil {
			return nil, err
		}
		if t.state.generation != store.Absent || slices.Contains(recorded, u) {
			tasks = append(tasks, t)
		}
	}
	return tasks, nil
}

// codeFor returns a recorded unit with the code that is best able to destroy
// it: the commit last applied, since an abandoned branch often ends in one that
// does not work, or else whatever the checkout has. With neither, it is broken.
func (r *Runner) codeFor(ctx context.Context, copies *copies, w *workspace, known recordedUnit) *unit {
	here, _ := r.unitIn(w, r.repo.Root, known.Stack, known.Backend)
	if head, _ := r.repo.Head(ctx); known.Latest != nil && (here == nil || known.Latest.Commit != head) {
		if u, err := r.unitAt(ctx, copies, w, known.Stack, known.Backend, known.Latest.CodeCommits()...); err == nil {
			return u
		}
	}
	if here != nil {
		return here
	}
	u := known.bare()
	u.config, u.branch = w.config, w.Branch
	u.broken = fault.Errorf("%s has resources in %s, but its code is not in this checkout and the commit last applied cannot be fetched", u.path, w.Name).
		Hintf("check out a commit that has the stack, then destroy again with --branch")
	return u
}

func (r *Runner) destroyTask(ctx context.Context, u *unit) (t *task, err error) {
	if u.states == nil {
		return nil, u.broken // with neither code nor record, its state cannot be found
	}
	t = &task{unit: u}
	if t.state, err = r.readState(ctx, u); err != nil || !t.holdsResources() {
		return t, err
	}
	if u.broken != nil {
		return nil, u.broken
	}
	r.secrets.Add(u.stack.Secrets(u.workspace, r.env)...)
	t.engine, err = r.engine(ctx, u.config, u.stack, "")
	return t, err
}
