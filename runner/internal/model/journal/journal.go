// Package journal reads and writes tfrun's records, on any [store.Store].
//
// Records are tfrun's own: saved plans, what was applied, who holds what, the
// history and pending redeploys. Terraform's state is not among them. Package
// record defines their formats and keys.
//
// Every write names the revision that was read, so of two jobs that race, one
// gets [store.ErrConflict].
package journal

import (
	"context"
	"sync"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
)

// A Journal is the records in one place: a bucket, or the checkout. It is safe for concurrent use.
type Journal struct {
	plain, secret, plans store.Store
	// unitRecords holds each [store.Object] read so far, by key, so that a listing need not fetch it again.
	unitRecords sync.Map
}

// New returns the journal in plain. What may hold secrets goes to secret, and saved plans to plans.
func New(plain, secret, plans store.Store) *Journal {
	return &Journal{plain: plain, secret: secret, plans: plans}
}

// An Entry is one record, as it was when read or last saved.
type Entry[R record.Record] struct {
	// Record is empty if there is none.
	Record R

	in       store.Store
	key      string
	revision store.Revision
}

// newEntry returns a record that is not stored yet.
func newEntry[R record.Record](in store.Store, key string, r R) *Entry[R] {
	return &Entry[R]{Record: r, in: in, key: key}
}

// read fills in empty. It returns an entry even with an error, so that a damaged record can be deleted.
func read[R record.Record](ctx context.Context, in store.Store, key string, empty R) (*Entry[R], error) {
	object, err := store.GetOrAbsent(ctx, in, key)
	if err != nil {
		return newEntry(in, key, empty), err
	}
	return decode(in, key, object, empty)
}

func decode[R record.Record](in store.Store, key string, object store.Object, empty R) (*Entry[R], error) {
	e := &Entry[R]{Record: empty, in: in, key: key, revision: object.Revision}
	if !e.Exists() {
		return e, nil
	}
	return e, record.Decode(in.Name(key), object.Data, empty)
}

// Exists tells whether the record is stored.
func (e *Entry[R]) Exists() bool { return e.revision != store.Absent }

// Save stores the record, unless someone else has changed it.
func (e *Entry[R]) Save(ctx context.Context) error {
	data, err := record.EncodeUnique(e.Record)
	if err != nil {
		return err
	}
	revision, err := e.in.Put(ctx, e.key, data, e.revision)
	if err == nil {
		e.revision = revision
	}
	return err
}

// Delete removes the record, unless someone else has changed it.
func (e *Entry[R]) Delete(ctx context.Context) error {
	if !e.Exists() {
		return nil
	}
	return e.in.Delete(ctx, e.key, e.revision)
}
