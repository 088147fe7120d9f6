// Package store keeps objects in a bucket of Cloud Storage or S3, or in a directory.
//
// Every write and delete names the revision that it expects, so of two jobs
// that race, one gets [ErrConflict] and nothing is overwritten unseen.
package store

import (
	"context"
	"errors"
	"time"
)

var (
	// ErrNotFound reports that an object does not exist. A missing bucket is a
	// different error.
	ErrNotFound = errors.New("no such object")
	// ErrNoBucket reports a bucket that does not exist.
	ErrNoBucket = errors.New("does not exist")
	// ErrDenied reports a 403.
	ErrDenied = errors.New("access denied")
	// ErrConflict reports that an object is not at the expected revision.
	ErrConflict = errors.New("changed by someone else")
)

// An Object is a stored value.
type Object struct {
	Data     []byte
	Revision Revision
	Modified time.Time
}

// An Entry is an object in a listing.
type Entry struct {
	Key      string
	Revision Revision
}

// A Store holds objects under keys that are paths with forward slashes.
type Store interface {
	Get(ctx context.Context, key string) (Object, error)
	// Put writes the object if it is at the expected revision.
	Put(ctx context.Context, key string, data []byte, expected Revision) (Revision, error)
	// Delete removes the object if it is at the expected revision. One that
	// is already gone is no error.
	Delete(ctx context.Context, key string, expected Revision) error
	// List returns the objects whose keys start with prefix, in order.
	List(ctx context.Context, prefix string) ([]Entry, error)
	// Search lists a part of them.
	Search(ctx context.Context, q Query) (Listing, error)
	// Name returns the object's address, for messages.
	Name(key string) string
}

// A Bucket is a store that outlives the checkout.
type Bucket interface {
	Store
	// Encrypted returns the same bucket under the backend's encryption key, if it has one.
	Encrypted() Store
	// Versioned tells whether it keeps the earlier versions of objects.
	Versioned(ctx context.Context) (bool, error)
}

// A Connector opens a bucket. [ConnectGCS] is the real one, and the simulation has another.
type Connector func(ctx context.Context, bucket string, access Access) (Bucket, error)

// RequestsAtOnce is how many requests to make together, in work that only waits on a store.
const RequestsAtOnce = 64

// GetOrAbsent gives the zero Object, and no error, for one that does not exist.
func GetOrAbsent(ctx context.Context, s Store, key string) (Object, error) {
	object, err := s.Get(ctx, key)
	if errors.Is(err, ErrNotFound) {
		return Object{}, nil
	}
	return object, err
}
