package store

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/google/renameio/v2"
)

// Dir is a store in a directory. An object's revision is a hash of its
// contents, so files that other programs write have one too. It guards
// against races within one process; between processes the caller must.
type Dir string

var dirWrites sync.Mutex

// Name implements [Store].
func (d Dir) Name(key string) string { return filepath.Join(string(d), filepath.FromSlash(key)) }

func revisionOf(data []byte) Revision {
	sum := sha256.Sum256(data)
	return numbered(int64(binary.BigEndian.Uint64(sum[:])>>1) | 1)
}

// Get implements [Store].
func (d Dir) Get(_ context.Context, key string) (Object, error) {
	data, err := os.ReadFile(d.Name(key))
	if errors.Is(err, fs.ErrNotExist) {
		return Object{}, fmt.Errorf("%s: %w", d.Name(key), ErrNotFound)
	}
	if err != nil {
		return Object{}, err
	}
	info, err := os.Stat(d.Name(key))
	if err != nil {
		return Object{}, err
	}
	return Object{Data: data, Revision: revisionOf(data), Modified: info.ModTime()}, nil
}

func (d Dir) expect(ctx context.Context, key string, expected Revision) error {
	current, err := d.Get(ctx, key)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	if current.Revision != expected {
		return fmt.Errorf("%s: %w", d.Name(key), ErrConflict)
	}
	return nil
}

// Put implements [Store].
func (d Dir) Put(ctx context.Context, key string, data []byte, expected Revision) (Revision, error) {
	dirWrites.Lock()
	defer dirWrites.Unlock()
	if err := d.expect(ctx, key, expected); err != nil {
		return Absent, err
	}
	if err := os.MkdirAll(filepath.Dir(d.Name(key)), 0o700); err != nil {
		return Absent, err
	}
	// The temporary file lies at the top, where no listing meets it.
	if err := renameio.WriteFile(d.Name(key), data, 0o600, renameio.WithTempDir(string(d))); err != nil {
		return Absent, err
	}
	return revisionOf(data), nil
}

// Delete implements [Store]. It removes the folders that it leaves empty, as
// a bucket has none.
func (d Dir) Delete(ctx context.Context, key string, expected Revision) error {
	dirWrites.Lock()
	defer dirWrites.Unlock()
	if _, err := os.Lstat(d.Name(key)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := d.expect(ctx, key, expected); err != nil {
		return err
	}
	if err := os.Remove(d.Name(key)); err != nil {
		return err
	}
	for dir := filepath.Dir(key); dir != "." && os.Remove(d.Name(dir)) == nil; {
		dir = filepath.Dir(dir)
	}
	return nil
}

// List implements [Store].
func (d Dir) List(ctx context.Context, prefix string) ([]Entry, error) {
	var entries []Entry
	err := fs.WalkDir(os.DirFS(string(d)), path.Dir(prefix), func(key string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasPrefix(key, prefix) {
			return err
		}
		object, err := d.Get(ctx, key)
		entries = append(entries, Entry{Key: key, Revision: object.Revision})
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Key, b.Key) })
	return entries, nil
}

// Search implements [Store].
func (d Dir) Search(ctx context.Context, q Query) (Listing, error) {
	all, err := d.List(ctx, q.Prefix)
	return q.Select(all), err
}
