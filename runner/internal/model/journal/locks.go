package journal

import (
	"context"
	"crypto/rand"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
)

// A WorkspaceLock keeps a whole workspace for one run.
type WorkspaceLock = Entry[*record.WorkspaceLock]

// WorkspaceLock returns the workspace's lock, which is free unless it exists.
func (j *Journal) WorkspaceLock(ctx context.Context, workspace string) (*WorkspaceLock, error) {
	return read(ctx, j.plain, record.WorkspaceLockKey(workspace), &record.WorkspaceLock{})
}

// A LockIntent says which run is about to lock a state, or has.
type LockIntent = Entry[*record.LockIntent]

// NewLockIntent returns an intent of the unit's workspace that is not stored yet.
func (u Unit) NewLockIntent(intent record.LockIntent) *LockIntent {
	return newEntry(u.plain, record.LockIntentsPrefix(u.workspace)+rand.Text()+".json", &intent)
}

// LockIntents returns the workspace's intents to take the named lock.
func (u Unit) LockIntents(ctx context.Context, lockName string) ([]*LockIntent, error) {
	intents, err := u.AllLockIntents(ctx, u.workspace)
	return slices.DeleteFunc(intents, func(intent *LockIntent) bool { return !slices.Contains(intent.Record.Locks, lockName) }), err
}

// AllLockIntents returns the workspace's intents to take any lock. With an error, some may be missing.
func (j *Journal) AllLockIntents(ctx context.Context, workspace string) ([]*LockIntent, error) {
	var apart, inUnits []*LockIntent
	err := flow.Together(
		func() (err error) {
			apart, err = j.intentsApart(ctx, workspace)
			return err
		},
		func() (err error) {
			inUnits, err = j.intentsInUnits(ctx, workspace)
			return err
		},
	)
	return slices.Concat(apart, inUnits), err
}

// intentsApart returns those that are objects of their own.
func (j *Journal) intentsApart(ctx context.Context, workspace string) ([]*LockIntent, error) {
	entries, err := j.plain.List(ctx, record.LockIntentsPrefix(workspace))
	if err != nil {
		return nil, err
	}
	intents := make([]*LockIntent, len(entries))
	err = flow.Each(entries, store.RequestsAtOnce, func(i int, listed store.Entry) (err error) {
		intents[i], err = read(ctx, j.plain, listed.Key, &record.LockIntent{})
		return err
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(intents, func(intent *LockIntent) bool { return !intent.Exists() }), nil
}

// intentsInUnits returns those of applies. Deleting one does nothing: the unit's next apply replaces it.
func (j *Journal) intentsInUnits(ctx context.Context, workspace string) (intents []*LockIntent, err error) {
	units, err := j.Units(ctx, workspace)
	for _, u := range units {
		if u.Locking != nil {
			intents = append(intents, &LockIntent{Record: u.Locking})
		}
	}
	return intents, err
}
