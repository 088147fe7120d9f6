package gcs

import (
	"context"
	"errors"
	"path"
	"strings"
	"sync"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/identity"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
)

// Buckets opens each bucket once for each set of credentials. The zero value is
// ready to use, and safe for concurrent use.
type Buckets struct {
	mu         sync.Mutex
	opened     map[connection]store.Bucket
	lockChecks flow.Once[lockCheck, struct{}]
}

type connection struct {
	bucket string
	access store.Access
}

// A lockCheck asks whether some credentials may lock the states of a workspace.
type lockCheck struct {
	objects   store.Bucket
	workspace string
}

// A Bucket is a bucket as one stack's backend block reaches it.
type Bucket struct {
	name       string
	objects    store.Bucket
	settings   map[string]string
	account    identity.Account
	lockChecks *flow.Once[lockCheck, struct{}]
}

// Open connects as the backend would with those settings and that environment,
// which holds the account's credentials.
func (b *Buckets) Open(ctx context.Context, connect store.Connector, name string, settings, env map[string]string, account identity.Account) (*Bucket, error) {
	key := connection{name, store.AccessFor(settings, env)}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.opened[key] == nil {
		objects, err := connect(ctx, name, key.access)
		if errors.Is(err, store.ErrNoBucket) {
			return nil, err
		}
		if err != nil {
			return nil, account.Explain(err)
		}
		if b.opened == nil {
			b.opened = map[connection]store.Bucket{}
		}
		b.opened[key] = objects
	}
	return &Bucket{name: name, objects: b.opened[key], settings: settings, account: account, lockChecks: &b.lockChecks}, nil
}

// Create makes a private, versioned bucket in a GCP project.
func Create(ctx context.Context, name, project, location string, settings, env map[string]string) error {
	return store.CreateBucket(ctx, name, project, location, store.AccessFor(settings, env))
}

// ID implements [backend.Storage].
func (b *Bucket) ID() string { return "gs://" + b.name }

// State implements [backend.Storage].
func (b *Bucket) State(place tfstate.Backend, workspace string) backend.State {
	return &state{bucket: b, place: place, workspace: workspace}
}

// Stores implements [backend.Bucket].
func (b *Bucket) Stores() (plain, encrypted store.Store) { return b.objects, b.objects.Encrypted() }

// Versioned implements [backend.Bucket].
func (b *Bucket) Versioned(ctx context.Context) (bool, error) { return b.objects.Versioned(ctx) }

// Remedies implements [backend.Bucket].
func (b *Bucket) Remedies() backend.Remedies {
	return backend.Remedies{SeeVersioning: "storage.buckets.get", TurnOnVersioning: "gcloud storage buckets update " + b.ID() + " --versioning"}
}

// StateAt implements [backend.Bucket].
func (b *Bucket) StateAt(key string) (tfstate.Backend, bool) {
	workspace, isState := strings.CutSuffix(path.Base(key), stateSuffix)
	return tfstate.Backend{Type: tfstate.GCS, Bucket: b.name, Prefix: tfstate.CleanPrefix(path.Dir(key)), Workspace: workspace}, isState
}

// Workspaces implements [backend.Storage].
func (b *Bucket) Workspaces(ctx context.Context, place tfstate.Backend) ([]string, error) {
	entries, err := b.objects.List(ctx, strings.TrimPrefix(place.Prefix+"/", "/"))
	return b.WorkspacesAmong(entries, place), err
}

// WorkspacesAmong implements [backend.Bucket].
func (*Bucket) WorkspacesAmong(entries []store.Entry, place tfstate.Backend) (names []string) {
	for _, entry := range entries {
		name := strings.TrimSuffix(path.Base(entry.Key), stateSuffix)
		if entry.Key == path.Join(place.Prefix, name+stateSuffix) {
			names = append(names, name)
		}
	}
	return names
}

// List implements [backend.Storage].
func (b *Bucket) List(ctx context.Context, states []backend.State) (map[string]backend.Listed, error) {
	var keys []string
	for _, s := range states {
		keys = append(keys, s.(*state).key(), s.(*state).LockName())
	}
	revisions, err := backend.ListKeys(ctx, b.objects, keys)
	listed := map[string]backend.Listed{}
	for _, s := range states {
		own := s.(*state)
		listed[s.ID()] = backend.Listed{Revision: revisions[own.key()], Locked: revisions[own.LockName()] != store.Absent}
	}
	return listed, err
}
