package statelock

import (
	"context"
	"errors"
	"fmt"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/model/ci"
	"gitlab.com/tfrun/tfrun/runner/internal/model/journal"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// Abandoned tells whether the holder of a workspace's lock has provably ended.
// Runs in one checkout take turns, so a lock from this one is an earlier run's.
func (l *Locks) Abandoned(ctx context.Context, holder record.Holder) bool {
	return holder.Checkout != "" && holder.Checkout == l.CheckoutID || !l.Run.JobEnded(ctx, holder).IsZero()
}

// LockWorkspaces is [Locks.LockWithoutClearing], and then [Locks.ClearLeftovers] for each workspace.
func (l *Locks) LockWorkspaces(ctx context.Context, doing string, workspaces ...*storage.Workspace) (unlock func(), err error) {
	if unlock, err = l.LockWithoutClearing(ctx, doing, workspaces...); err != nil {
		return nil, err
	}
	for _, w := range workspaces {
		l.ClearLeftovers(ctx, w)
	}
	return unlock, nil
}

// LockWithoutClearing keeps the workspaces for this run, and returns the function
// that unlocks them. All runs lock them in one order, so none can wait for
// another that waits for it. Doing is a noun, such as "apply".
func (l *Locks) LockWithoutClearing(ctx context.Context, doing string, workspaces ...*storage.Workspace) (unlock func(), err error) {
	var taken []*journal.WorkspaceLock
	unlock = func() {
		for _, lock := range taken {
			if err := lock.Delete(context.WithoutCancel(ctx)); err != nil {
				l.Log.Warn(fault.Errorf("%w", err).Hintf("the next run releases the workspace once this job has ended"))
			}
		}
	}
	for _, w := range workspaces {
		lock, err := l.lockWorkspace(ctx, doing, w)
		if err != nil {
			unlock()
			return nil, err
		}
		taken = append(taken, lock)
	}
	return unlock, nil
}

func (l *Locks) lockWorkspace(ctx context.Context, doing string, w *storage.Workspace) (*journal.WorkspaceLock, error) {
	for wait := l.newWait(l.Log); ; {
		lock, err := w.Records().WorkspaceLock(ctx, w.Name)
		if err != nil {
			return nil, err
		}
		if !lock.Exists() || l.Abandoned(ctx, lock.Record.Holder) {
			lock.Record = &record.WorkspaceLock{Holder: ci.Holder(ctx, l.Run, l.CheckoutID), Doing: doing}
			if err := lock.Save(ctx); !errors.Is(err, store.ErrConflict) {
				return lock, err
			}
			continue
		}
		other := fmt.Sprintf("the %s of %s by %s", lock.Record.Doing, w.Name, lock.Record.Holder)
		again, err := wait.pause(ctx, other)
		if err != nil {
			return nil, err
		}
		if !again {
			return nil, fault.Refusef("%s is still running, or was killed; gave up after %s", other, l.Timeout).Hintf("%s", UnlockHint(w.Branch))
		}
	}
}
