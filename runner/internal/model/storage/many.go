package storage

import (
	"context"
	"maps"
	"slices"
	"sync"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
	"gitlab.com/tfrun/tfrun/runner/internal/model/journal"
)

// What is here learns about many units with few requests.

// ListStates tells of each unit's state, by its ID. Those in a bucket are not downloaded.
func ListStates(ctx context.Context, units []Unit) (map[string]backend.Listed, error) {
	// Each workspace may be listed by another account.
	type group struct{ storage, workspace string }
	storages, states := map[group]backend.Storage{}, map[group][]backend.State{}
	for _, u := range units {
		g := group{u.place.states.ID(), u.Workspace()}
		storages[g] = u.place.states
		states[g] = append(states[g], u.State)
	}
	all := map[string]backend.Listed{}
	var mu sync.Mutex
	err := flow.Each(slices.Collect(maps.Keys(states)), store.RequestsAtOnce, func(_ int, g group) error {
		listed, err := storages[g].List(ctx, states[g])
		mu.Lock()
		defer mu.Unlock()
		maps.Copy(all, listed)
		return err
	})
	return all, err
}

// CurrentLocks returns the lock of each unit's state, or nil. In a bucket, it reads only those that a listing shows.
func CurrentLocks(ctx context.Context, units []Unit) ([]*backend.Lock, error) {
	inBuckets := slices.DeleteFunc(slices.Clone(units), func(u Unit) bool {
		_, inBucket := u.place.states.(backend.Bucket)
		return !inBucket
	})
	states, err := ListStates(ctx, inBuckets)
	if err != nil {
		states = nil // an account may be let read locks that it cannot list
	}
	locks := make([]*backend.Lock, len(units))
	err = flow.Each(units, store.RequestsAtOnce, func(i int, u Unit) (err error) {
		if state, listed := states[u.State.ID()]; !listed || state.Locked {
			locks[i], err = u.State.CurrentLock(ctx)
		}
		return err
	})
	return locks, err
}

// A RecordSet is one workspace's records in one journal.
type RecordSet struct {
	Journal   *journal.Journal
	Workspace string
}

// RecordSet returns the unit's.
func (u Unit) RecordSet() RecordSet { return RecordSet{u.Records.Journal, u.Workspace()} }

// ByRecordSet calls read once for each of the units' record sets.
func ByRecordSet[T any](ctx context.Context, units []Unit, read func(*journal.Journal, context.Context, string) (T, error)) (map[RecordSet]T, error) {
	var sets []RecordSet
	for _, u := range units {
		if !slices.Contains(sets, u.RecordSet()) {
			sets = append(sets, u.RecordSet())
		}
	}
	results := make([]T, len(sets))
	err := flow.Each(sets, store.RequestsAtOnce, func(i int, s RecordSet) (err error) {
		results[i], err = read(s.Journal, ctx, s.Workspace)
		return err
	})
	bySet := map[RecordSet]T{}
	for i, s := range sets {
		bySet[s] = results[i]
	}
	return bySet, err
}
