package statelock

import (
	"context"
	"path"
	"strings"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// WithScratch runs step, which makes a scratch state for u. No run will lock that
// state again, so the intent is what lets a later one clear what this one leaves.
func (l *Locks) WithScratch(ctx context.Context, u storage.Unit, scratch backend.State, step func() error) error {
	return l.withIntent(ctx, u, scratch, step, neverSure)
}

// clearScratch removes the scratch state whose lock has that name, and tells whether it did. Its run must have ended.
func clearScratch(ctx context.Context, u storage.Unit, lockName string) bool {
	prefixed, ok := u.State.(backend.Prefixed)
	if !ok || !strings.HasPrefix(lockName, record.ScratchPrefix(u.Workspace())) {
		return false
	}
	scratch, ok := prefixed.DefaultUnder(path.Dir(lockName)).(backend.LockBreaker)
	if !ok {
		return false
	}
	stored, err := scratch.Read(ctx)
	if err != nil || scratch.Delete(ctx, stored.Revision) != nil {
		return false
	}
	lock, err := scratch.CurrentLock(ctx)
	return err == nil && (lock == nil || scratch.BreakLock(ctx, *lock) == nil)
}
