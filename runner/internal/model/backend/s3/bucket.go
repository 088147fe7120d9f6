package s3

import (
	"context"
	"slices"
	"strings"
	"sync"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
)

// Buckets opens each bucket once for each set of credentials. The zero value is
// ready to use, and safe for concurrent use.
type Buckets struct {
	mu     sync.Mutex
	opened map[connection]*store.S3
}

type connection struct {
	bucket string
	access store.S3Access
}

// A Bucket is a bucket as one stack's backend block reaches it.
type Bucket struct {
	name    string
	objects *store.S3
	// table is nil, and lockFiles false, where the backend does not lock that way.
	table     *store.LockTable
	lockFiles bool
}

// Open connects as the backend would with those settings and that environment.
func (b *Buckets) Open(ctx context.Context, name string, settings, env map[string]string) (*Bucket, error) {
	key := connection{name, store.S3AccessFor(settings, env)}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.opened[key] == nil {
		objects, err := store.OpenS3(ctx, name, key.access)
		if err != nil {
			return nil, err
		}
		if b.opened == nil {
			b.opened = map[connection]*store.S3{}
		}
		b.opened[key] = objects
	}
	bucket := &Bucket{name: name, objects: b.opened[key], lockFiles: settings["use_lockfile"] == "true"}
	if table := settings["dynamodb_table"]; table != "" {
		bucket.table = bucket.objects.LockTable(table)
	}
	return bucket, nil
}

// ID implements [backend.Storage].
func (b *Bucket) ID() string { return "s3://" + b.name }

// State implements [backend.Storage].
func (b *Bucket) State(place tfstate.Backend, workspace string) backend.State {
	s := &state{bucket: b, place: place, workspace: place.Name(workspace), key: place.Resolved(workspace).Prefix}
	if b.lockFiles || b.table != nil {
		return lockedState{s}
	}
	return s
}

// Stores implements [backend.Bucket].
func (b *Bucket) Stores() (plain, encrypted store.Store) { return b.objects, b.objects.Encrypted() }

// Versioned implements [backend.Bucket].
func (b *Bucket) Versioned(ctx context.Context) (bool, error) { return b.objects.Versioned(ctx) }

// ProbeConditions implements [backend.ConditionProber].
func (b *Bucket) ProbeConditions(ctx context.Context, key string) (store.Ignored, error) {
	return store.ProbeConditions(ctx, b.objects, key)
}

// Remedies implements [backend.Bucket].
func (b *Bucket) Remedies() backend.Remedies {
	return backend.Remedies{
		SeeVersioning:    "s3:GetBucketVersioning",
		TurnOnVersioning: "aws s3api put-bucket-versioning --bucket " + b.name + " --versioning-configuration Status=Enabled",
	}
}

// StateAt implements [backend.Bucket]. A key can have any name, but nearly all have this word.
func (b *Bucket) StateAt(key string) (tfstate.Backend, bool) {
	place := tfstate.Backend{Type: tfstate.S3, Bucket: b.name, Prefix: key, Workspace: tfstate.DefaultWorkspace}
	return place, strings.Contains(key, "state") && !strings.HasSuffix(key, lockSuffix)
}

// Workspaces implements [backend.Storage].
func (b *Bucket) Workspaces(ctx context.Context, place tfstate.Backend) ([]string, error) {
	atKey, err := b.objects.List(ctx, place.Prefix)
	if err != nil {
		return nil, err
	}
	others, err := b.objects.List(ctx, workspacesPrefix(place))
	return b.WorkspacesAmong(slices.Concat(atKey, others), place), err
}

func workspacesPrefix(place tfstate.Backend) string {
	return strings.TrimPrefix(place.WorkspacePrefix+"/", "/")
}

// WorkspacesAmong implements [backend.Bucket].
func (*Bucket) WorkspacesAmong(entries []store.Entry, place tfstate.Backend) (names []string) {
	place.Workspace = ""
	if slices.ContainsFunc(entries, func(entry store.Entry) bool { return entry.Key == place.Prefix }) {
		names = append(names, tfstate.DefaultWorkspace)
	}
	for _, entry := range entries {
		name, _, _ := strings.Cut(strings.TrimPrefix(entry.Key, workspacesPrefix(place)), "/")
		if name != tfstate.DefaultWorkspace && entry.Key == place.Resolved(name).Prefix && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// List implements [backend.Storage].
func (b *Bucket) List(ctx context.Context, states []backend.State) (map[string]backend.Listed, error) {
	var keys []string
	for _, s := range states {
		keys = append(keys, plainState(s).key) // which also starts that of its lock
	}
	revisions, err := backend.ListKeys(ctx, b.objects, keys)
	if err != nil {
		return nil, err
	}
	listed := map[string]backend.Listed{}
	var mu sync.Mutex
	err = flow.Each(states, store.RequestsAtOnce, func(_ int, s backend.State) error {
		own := plainState(s)
		item, err := own.lockItem(ctx)
		mu.Lock()
		defer mu.Unlock()
		listed[s.ID()] = backend.Listed{Revision: revisions[own.key], Locked: item != nil || revisions[own.key+lockSuffix] != store.Absent}
		return err
	})
	return listed, err
}

func plainState(s backend.State) *state {
	if locked, ok := s.(lockedState); ok {
		return locked.state
	}
	return s.(*state)
}
