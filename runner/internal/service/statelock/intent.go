package statelock

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
	"gitlab.com/tfrun/tfrun/runner/internal/model/ci"
	"gitlab.com/tfrun/tfrun/runner/internal/model/journal"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

const (
	// A run that is stopping renews its intent this often, and counts as alive this long.
	stoppingEvery = 2 * time.Second
	stoppingLasts = 15 * time.Second
)

// An Intent is a run's word that it is about to lock a state. The engine's own lock names only a user and a host,
// and the intent adds the job. It must be stored before the lock is taken, and stay for as long as that lock may.
type Intent struct {
	// state and entry are nil for a state whose lock ends with the engine.
	state backend.LockBreaker
	entry *journal.LockIntent
}

// NewIntent returns one for a state of u. It is not stored yet.
func (l *Locks) NewIntent(ctx context.Context, u storage.Unit, state backend.State) Intent {
	breaker, ok := state.(backend.LockBreaker)
	if !ok {
		return Intent{}
	}
	return Intent{state: breaker, entry: u.Records.NewLockIntent(record.LockIntent{
		Header: record.Header{Format: record.Format}, Holder: ci.Holder(ctx, l.Run, l.CheckoutID),
		Who: terraform.Who(), Locks: []string{breaker.LockName()}, Stack: u.Path(), Backend: u.Backend(),
	})}
}

// Record is for a caller that stores the intent in a record of its own. It is nil if none is needed.
func (i Intent) Record() *record.LockIntent {
	if i.entry == nil {
		return nil
	}
	return new(*i.entry.Record)
}

// Run runs step, which takes the lock, and tells whether the intent must stay.
// Unlocked is asked after a step that succeeded, and says whether that is sure to have released the lock.
func (i Intent) Run(ctx context.Context, step func() error, unlocked func() bool) (stays bool, err error) {
	if i.entry == nil {
		return false, step()
	}
	stopRenewing := renewWhileStopping(ctx, i.entry)
	err = step()
	stopRenewing()

	ctx = context.WithoutCancel(ctx)
	// Such a lock says less of who made it, so an engine that has not failed is taken to have left none.
	_, probed := i.state.(backend.LockProber)
	leftNone := err == nil && unlocked() || probed && (err == nil || errors.Is(err, terraform.ErrLocked))
	if !leftNone && i.mayHaveLeftLock(ctx) {
		return true, err
	}
	_ = i.entry.Delete(ctx) // an intent with no lock does no harm
	return false, err
}

// mayHaveLeftLock looks. Even an engine that says "locked" may have met its own lock, whose reply was lost.
func (i Intent) mayHaveLeftLock(ctx context.Context) bool {
	lock, err := backend.FindLock(ctx, i.state)
	if err != nil {
		return true
	}
	if lock == nil || !madeBy(*lock, i.entry.Record) {
		return false
	}
	i.entry.Record.Left = lock.Revision
	if i.entry.Exists() {
		_ = i.entry.Save(ctx) // this only narrows the intent
	}
	return true
}

func neverSure() bool { return false }

// withIntent stores an intent to lock the state, and runs step under it.
func (l *Locks) withIntent(ctx context.Context, u storage.Unit, state backend.State, step func() error, unlocked func() bool) error {
	intent := l.NewIntent(ctx, u, state)
	if intent.entry != nil {
		if err := intent.entry.Save(ctx); err != nil {
			return fmt.Errorf("recording who locks the state: %w", err)
		}
	}
	_, err := intent.Run(ctx, step, unlocked)
	return err
}

// WithPlanIntent is for the engine's plan, which fails unless it has released the state's lock.
func (l *Locks) WithPlanIntent(ctx context.Context, u storage.Unit, plan func() error) error {
	return l.withIntent(ctx, u, u.State, plan, func() bool { return true })
}

// renewWhileStopping shows, from the moment that ctx ends, that this run is
// still alive. The returned function ends that.
func renewWhileStopping(ctx context.Context, intent *journal.LockIntent) (stop func()) {
	stepCtx, stepEnded := context.WithCancel(context.WithoutCancel(ctx))
	var renewing sync.WaitGroup
	renewing.Go(func() {
		select {
		case <-stepCtx.Done():
		case <-ctx.Done():
		}
		for stepCtx.Err() == nil {
			intent.Record.Stopping = time.Now().UTC()
			_ = intent.Save(context.WithoutCancel(ctx)) // tried again in a moment
			select {
			case <-stepCtx.Done():
			case <-time.After(stoppingEvery):
			}
		}
	})
	return func() {
		stepEnded()
		renewing.Wait()
	}
}
