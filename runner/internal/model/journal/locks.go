package journal

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
)

// A WorkspaceLock keeps a whole workspace for one run.
type WorkspaceLock = Entry[*record.WorkspaceLock]

// WorkspaceLock returns the workspace's lock, which is free unless it exists.
func (j *Journal) WorkspaceLock(ctx context.Context, workspace string) (*WorkspaceLock, error) {
	return read(ctx, j.plain, record.WorkspaceLockKey(workspace), &record.WorkspaceLock{})
}

// A LockIntent says which run is about to lock a state, or has.
type LockIntent = Entry[*record.LockIntent]

// AddLockIntent stores an intent in the unit's workspace.
func (u Unit) AddLockIntent(ctx context.Context, intent *record.LockIntent) (*LockIntent, error) {
	entry := newEntry(u.plain, record.LockIntentsPrefix(u.workspace)+rand.Text()+".json", intent)
	if err := entry.Save(ctx); err != nil {
		return nil, fmt.Errorf("recording who locks the state: %w", err)
	}
	return entry, nil
}

// LockIntents returns the workspace's intents to take the named lock.
func (u Unit) LockIntents(ctx context.Context, lockName string) ([]*LockIntent, error) {
	intents, err := u.AllLockIntents(ctx, u.workspace)
	return slices.DeleteFunc(intents, func(intent *LockIntent) bool { return !slices.Contains(intent.Record.Locks, lockName) }), err
}

// AllLockIntents returns the workspace's intents to take any lock.
func (j *Journal) AllLockIntents(ctx context.Context, workspace string) ([]*LockIntent, error) {
	entries, err := j.plain.List(ctx, record.LockIntentsPrefix(workspace))
	if err != nil {
		return nil, err
	}
	var intents []*LockIntent
	for _, listed := range entries {
		intent, err := read(ctx, j.plain, listed.Key, &record.LockIntent{})
		if err != nil {
			return nil, err
		}
		if intent.Exists() {
			intents = append(intents, intent)
		}
	}
	return intents, nil
}
