package simulation

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/simulation/code"
	"gitlab.com/tfrun/tfrun/runner/internal/simulation/engine"
)

// A bucket is Cloud Storage in memory. The scheduler lets one call in at a time.
type bucket struct {
	objects map[string]object
	writes  int
	// watch is told of each change. Data is nil for a deletion.
	watch func(by *job, key string, data []byte)
}

type object struct {
	store.Object
	// order sorts the objects whose names differ only in a random ID.
	order int
}

func objectName(key string) string { return "gs://" + code.Bucket + "/" + key }

func (b *bucket) put(by *job, key string, data []byte, expected store.Revision) (store.Revision, error) {
	old := b.objects[key]
	if expected != engine.AnyRevision && expected != old.Revision {
		return store.Absent, fmt.Errorf("%s: %w", objectName(key), store.ErrConflict)
	}
	b.writes++
	const firstGeneration = 1000
	revision := store.Revision(strconv.Itoa(firstGeneration + b.writes))
	b.objects[key] = object{store.Object{Data: slices.Clone(data), Revision: revision, Modified: time.Now()}, cmp.Or(old.order, b.writes)}
	b.watch(by, key, data)
	return revision, nil
}

func (b *bucket) delete(by *job, key string, expected store.Revision) error {
	old, exists := b.objects[key]
	if !exists {
		return nil
	}
	if expected != old.Revision {
		return fmt.Errorf("%s: %w", objectName(key), store.ErrConflict)
	}
	delete(b.objects, key)
	b.watch(by, key, nil)
	return nil
}

// list is in order of name, but takes a later random ID for a greater one, as it might have been.
func (b *bucket) list(prefix string) (entries []store.Entry) {
	fixedName := map[string]string{}
	for key, o := range b.objects {
		if strings.HasPrefix(key, prefix) {
			entries = append(entries, store.Entry{Key: key, Revision: o.Revision})
			fixedName[key] = withoutRandomIDs(key)
		}
	}
	slices.SortFunc(entries, func(x, y store.Entry) int {
		return cmp.Or(cmp.Compare(fixedName[x.Key], fixedName[y.Key]), b.objects[x.Key].order-b.objects[y.Key].order)
	})
	return entries
}

// A connection is the bucket as a job, or its engine, reaches it.
type connection struct {
	job      *job
	ofEngine bool
}

func (j *job) connect(context.Context, string, store.Access) (store.Bucket, error) {
	return connection{job: j}, nil
}

func (c connection) do(ctx context.Context, verb, key string, kinds []CallKind, effect func(*bucket) error) error {
	run := func() error {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return effect(c.job.world.bucket)
	}
	if !c.ofEngine {
		return c.job.do(call{name: verb + " " + key, kinds: kinds, mayFail: true}, run)
	}
	if c.job.world.WholeEngineCalls {
		return run()
	}
	return c.job.do(call{name: "the engine's " + verb + " " + key, kinds: kinds, mayFail: true}, run)
}

func (c connection) Get(ctx context.Context, key string) (found store.Object, err error) {
	err = c.do(ctx, "get", key, nil, func(b *bucket) error {
		if found = b.objects[key].Object; found.Revision == store.Absent {
			return fmt.Errorf("%s: %w", objectName(key), store.ErrNotFound)
		}
		return nil
	})
	if err != nil {
		return store.Object{}, err
	}
	return found, nil
}

func (c connection) Put(ctx context.Context, key string, data []byte, expected store.Revision) (revision store.Revision, err error) {
	kinds := []CallKind{writeCall}
	if path.Ext(key) == ".tfstate" && len(data) > 0 {
		kinds = append(kinds, stateSave)
	}
	name := key
	// An apply checks that it may lock with an empty write, for whichever stack of the workspace asks first.
	if path.Ext(key) == ".tflock" && len(data) == 0 {
		name = "state/*/" + path.Base(key)
	}
	err = c.do(ctx, "put", name, kinds, func(b *bucket) (err error) {
		revision, err = b.put(c.job, key, data, expected)
		return err
	})
	if err != nil {
		return store.Absent, err
	}
	return revision, nil
}

func (c connection) Delete(ctx context.Context, key string, expected store.Revision) error {
	kinds := []CallKind{writeCall}
	switch {
	case path.Ext(key) == ".tflock":
		kinds = append(kinds, lockRelease)
	case path.Base(key) == leaseFile:
		kinds = append(kinds, leaseRelease)
	}
	return c.do(ctx, "delete", key, kinds, func(b *bucket) error { return b.delete(c.job, key, expected) })
}

func (c connection) List(ctx context.Context, prefix string) (entries []store.Entry, err error) {
	err = c.do(ctx, "list", prefix, nil, func(b *bucket) error {
		entries = b.list(prefix)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}

func (c connection) Search(ctx context.Context, q store.Query) (store.Listing, error) {
	all, err := c.List(ctx, q.Prefix)
	return q.Select(all), err
}

func (c connection) Name(key string) string                  { return objectName(key) }
func (c connection) Encrypted() store.Store                  { return c }
func (c connection) Versioned(context.Context) (bool, error) { return true, nil }
