package statelock

import (
	"context"
	"errors"
	"maps"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
	"gitlab.com/tfrun/tfrun/runner/internal/model/journal"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// Breakable returns the states that a killed engine of u may have left locked.
func Breakable(u storage.Unit) (breakers []backend.LockBreaker) {
	states := []backend.State{u.State}
	if prefixed, ok := u.State.(backend.Prefixed); ok && prefixed.Default().ID() != u.State.ID() {
		states = append(states, prefixed.Default())
	}
	for _, state := range states {
		if breaker, ok := state.(backend.LockBreaker); ok {
			breakers = append(breakers, breaker)
		}
	}
	return breakers
}

// ClearAbandoned deletes the workspace's lock if its holder has provably ended, and tells whether it did.
func (l *Locks) ClearAbandoned(ctx context.Context, records *journal.Journal, workspace string) (bool, error) {
	lock, err := records.WorkspaceLock(ctx, workspace)
	if err != nil || !lock.Exists() || !l.Abandoned(ctx, lock.Record.Holder) {
		return false, err
	}
	if err := lock.Delete(ctx); !errors.Is(err, store.ErrConflict) {
		return err == nil, err
	}
	return false, nil // another run has taken it over
}

// ClearLeftovers releases the locks that killed runs have left on removed stacks,
// which no run will lock again, and deletes the intents that prove nothing any
// more. What stays is tried again by the next run, so this cannot fail.
func (l *Locks) ClearLeftovers(ctx context.Context, w *storage.Workspace) {
	l.clearLeftovers(ctx, w, func(u storage.Unit) bool { return w.Unit(u.Path()) == nil })
}

// ClearAllLeftovers is [Locks.ClearLeftovers] for a workspace that is being removed, and so for all of its stacks.
// It tells whether it has cleared any.
func (l *Locks) ClearAllLeftovers(ctx context.Context, w *storage.Workspace) bool {
	return l.clearLeftovers(ctx, w, func(storage.Unit) bool { return true })
}

func (l *Locks) clearLeftovers(ctx context.Context, w *storage.Workspace, isRemoved func(storage.Unit) bool) (cleared bool) {
	for _, records := range w.Journals() {
		intents, _ := records.AllLockIntents(ctx, w.Name)
		for _, intent := range intents {
			stopping := time.Since(intent.Record.Stopping) < stoppingLasts
			if !stopping && l.Abandoned(ctx, intent.Record.Holder) && l.healLocksOf(ctx, w, records, intent.Record, isRemoved) {
				if intent.Delete(ctx) == nil {
					cleared = true
				}
			}
		}
	}
	return cleared
}

// healLocksOf tells whether each of the intent's locks is now known to be free, or another run's.
func (l *Locks) healLocksOf(ctx context.Context, w *storage.Workspace, records *journal.Journal, intent *record.LockIntent, isRemoved func(storage.Unit) bool) bool {
	units, err := w.AllUnits(ctx)
	if err != nil {
		return false
	}
	if intent.Stack != "" && (intent.Backend.Workspace == w.StateWorkspace || intent.Backend.NamedAfter(w.Name)) {
		unknown, err := w.WithoutRecord(ctx, records, intent.Stack, intent.Backend)
		if err != nil {
			return false
		}
		units = append(units, unknown)
	}
	unchecked := record.SetOf(intent.Locks)
	for _, u := range units {
		if u.Path() == intent.Stack && u.Backend() == intent.Backend {
			maps.DeleteFunc(unchecked, func(name string, _ bool) bool { return clearScratch(ctx, u, name) })
		}
		for _, state := range Breakable(u) {
			if u.Records.Journal != records || !unchecked[state.LockName()] {
				continue
			}
			if isRemoved(u) {
				_, _ = l.Heal(ctx, u, state) // what is still there is seen below
			}
			if lock, err := backend.FindLock(ctx, state); err != nil || lock != nil && madeBy(*lock, intent) {
				return false
			}
			delete(unchecked, state.LockName())
		}
	}
	return len(unchecked) == 0
}
