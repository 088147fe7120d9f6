package runner

import (
	"context"
	"errors"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// A lease is a workspace's lease as it was when read.
type lease struct {
	record.Lease
	workspace  string
	records    store.Store
	generation store.Generation
}

func (r *Runner) readLease(ctx context.Context, work *workdir.Dir, w *workspace) (*lease, error) {
	storages, err := r.storages(ctx, work, w)
	if err != nil {
		return nil, err
	}
	l := &lease{workspace: w.Name, records: storages[0].records}
	l.generation, err = readRecord(ctx, l.records, record.LeaseKey(w.Name), &l.Lease)
	return l, err
}

func (l *lease) held() bool { return l.generation != store.Absent }

func (l *lease) drop(ctx context.Context) error {
	return l.records.Delete(ctx, record.LeaseKey(l.workspace), l.generation)
}

// abandoned tells whether the lease's holder has provably ended. Runs in one
// checkout take turns, so a lease from this one is an earlier run's.
func (r *Runner) abandoned(ctx context.Context, l *lease) bool {
	return l.Checkout != "" && l.Checkout == r.checkoutID || !r.jobEnded(ctx, l.Holder).IsZero()
}

// takeLeases keeps the workspaces for this run, and returns the function that
// lets them go. All runs take them in one order, so none can wait for another
// that waits for it.
func (r *Runner) takeLeases(ctx context.Context, work *workdir.Dir, doing string, workspaces ...*workspace) (release func(), err error) {
	var taken []*lease
	release = func() {
		for _, l := range taken {
			if err := l.drop(context.WithoutCancel(ctx)); err != nil {
				r.console.Warn(r.tokens.Text(err.Error()), "the next run releases the workspace once this job has ended")
			}
		}
		taken = nil
	}
	for _, w := range workspaces {
		l, err := r.takeLease(ctx, work, doing, w)
		if err != nil {
			release()
			return nil, err
		}
		taken = append(taken, l)
	}
	return release, nil
}

func (r *Runner) takeLease(ctx context.Context, work *workdir.Dir, doing string, w *workspace) (*lease, error) {
	for wait := r.newWait(); ; {
		l, err := r.readLease(ctx, work, w)
		if err != nil {
			return nil, err
		}
		if !l.held() || r.abandoned(ctx, l) {
			l.Lease = record.Lease{Holder: r.holder(), Doing: doing}
			if err := writeRecord(ctx, l.records, record.LeaseKey(w.Name), &l.Lease, &l.generation); !errors.Is(err, store.ErrConflict) {
				return l, err
			}
			continue
		}
		what := "the " + l.Doing + " of " + w.Name + " by " + l.String()
		if again, err := wait.pause(ctx, what); err != nil {
			return nil, err
		} else if !again {
			return nil, fault.Refusef("%s is still running, or was killed; gave up after %s", what, r.lockTimeout).Hintf("%s", unlockHint(w.Branch))
		}
	}
}
