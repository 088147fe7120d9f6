package runner

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/identity"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// storage is where a unit's objects lie. With a bucket, that is the bucket of
// its state, so that plans are guarded as the state is.
type storage struct {
	states, locks, records, plans store.Store
	// env has the credentials that opened them, for the engine to use too.
	env map[string]string
}

type bucketAccess struct {
	bucket string
	access store.Access
}

// buckets holds what has been opened, for the units that share it.
type buckets struct {
	sync.Mutex
	open map[bucketAccess]*store.GCS
	envs map[identity.Account]map[string]string
}

// storageFor opens the stores of a backend, given its block's settings.
func (r *Runner) storageFor(ctx context.Context, work *workdir.Dir, as identity.Account, backend tfstate.Backend, settings map[string]string) (storage, error) {
	checkout, ownPlans := store.Dir(r.repo.Root), store.Dir(work.Plans())
	if backend.Type == tfstate.Local {
		return storage{states: checkout, locks: checkout, records: store.Dir(work.Records()), plans: ownPlans, env: r.env}, nil
	}
	bucket, env, err := r.openBucket(ctx, work, as, backend.Bucket, settings)
	if err != nil {
		return storage{}, err
	}
	s := storage{states: bucket.Encrypted(), locks: bucket, records: bucket, plans: bucket.Encrypted(), env: env}
	if r.job == nil {
		s.plans = ownPlans
	}
	return s, nil
}

// envOf returns the environment that holds the account's credentials.
func (r *Runner) envOf(work *workdir.Dir, as identity.Account) (env map[string]string, err error) {
	b := r.buckets
	b.Lock()
	defer b.Unlock()
	if b.envs == nil {
		b.envs = map[identity.Account]map[string]string{}
	}
	if b.envs[as] == nil {
		b.envs[as], err = as.Env(r.env, work.Credentials())
	}
	return b.envs[as], err
}

// openBucket also returns the environment that it was opened with.
func (r *Runner) openBucket(ctx context.Context, work *workdir.Dir, as identity.Account, name string, settings map[string]string) (*store.GCS, map[string]string, error) {
	env, err := r.envOf(work, as)
	if err != nil {
		return nil, nil, err
	}
	b, key := r.buckets, bucketAccess{name, store.AccessFor(settings, env)}
	b.Lock()
	defer b.Unlock()
	if b.open[key] == nil {
		if b.open[key], err = store.OpenGCS(ctx, name, key.access); !errors.Is(err, store.ErrNoBucket) {
			err = as.Explain(err)
		}
	}
	return b.open[key], env, err
}

// connect gives each unit whose code parses its storage.
func (r *Runner) connect(ctx context.Context, work *workdir.Dir, units []*unit) (err error) {
	for _, u := range units {
		var settings map[string]string
		switch {
		case u.broken != nil || u.connected:
			continue
		case u.backend.Type == tfstate.GCS:
			settings = u.stack.Backend.Settings
		case r.job != nil:
			return fault.Errorf("%s has no backend, and local state would be lost with the job", u.path).
				Hintf("add `terraform { backend \"gcs\" {} }` to the stack, and set `bucket` in tfrun.yaml")
		}
		if u.storage, err = r.storageFor(ctx, work, u.account, u.backend, settings); err != nil {
			return err
		}
		u.connected = true
	}
	return nil
}

// A state is a unit's state as it was when read.
type state struct {
	tfstate.State
	generation store.Generation
}

func (s state) exists() bool { return s.Version != tfstate.Version{} }

// readState reads the unit's state, and learns the secrets in it.
func (r *Runner) readState(ctx context.Context, u *unit) (state, error) {
	key := u.backend.StateKey(u.workspace)
	object, err := u.states.Get(ctx, key)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return state{}, u.explainDenied(err)
	}
	parsed, err := tfstate.Parse(object.Data)
	if err != nil {
		return state{}, fault.Errorf("%s is %w", u.states.Name(key), err).Hintf("restore an earlier version of it")
	}
	r.secrets.Add(parsed.Secrets...)
	return state{parsed, object.Generation}, nil
}

// explainDenied gives the remedy for a 403 on a state that has another name
// than its workspace, since the keyless accounts go by that name.
func (u *unit) explainDenied(err error) error {
	if !errors.Is(err, store.ErrDenied) || u.backend.Workspace == "" {
		return err
	}
	return u.account.ExplainState(err, u.backend.StateKey(u.workspace), u.workspace)
}

// checkNoStateAtTop catches a stack that declares only its bucket and has
// been used without tfrun. Terraform put its state at the top of the bucket,
// and planning under the stack's path would create everything a second time.
func (u *unit) checkNoStateAtTop(ctx context.Context) error {
	if u.backend.Type != tfstate.GCS || u.backend.Prefix == "" || u.stack.Backend.Settings["bucket"] == "" {
		return nil
	}
	if _, declared := u.stack.Backend.Settings["prefix"]; declared {
		return nil
	}
	key := tfstate.Backend{Type: tfstate.GCS}.StateKey(u.backend.Name(u.workspace))
	if _, err := u.states.Get(ctx, key); err == nil {
		return fault.Errorf("%s declares no prefix and has no state under its path, but %s exists", u.path, u.states.Name(key)).
			Hintf("declare `prefix = \"\"` in its backend block if that state is its own, or else `prefix = %q`", u.path)
	}
	return nil
}

// inDefaultWorkspace counts the resources in the default workspace of a stack
// that has no state in its own. They may be the very ones that a plan would create.
func (r *Runner) inDefaultWorkspace(ctx context.Context, u *unit) int {
	if u.backend.Type != tfstate.GCS || flow.IsReview(u.workspace) {
		return 0
	}
	other, _ := r.readState(ctx, &unit{backend: u.backend.Default(), storage: u.storage}) // a reader may not look there
	return other.Resources
}

// A ledger is a unit's record, and the generation that a write must replace.
type ledger struct {
	record.Unit
	generation store.Generation
}

// triedCommit returns the commit of the latest apply, or "".
func (l *ledger) triedCommit() string {
	if l == nil || l.Latest == nil {
		return ""
	}
	return l.Latest.Commit
}

// readRecord fills into from key, and leaves it alone if there is no such record.
func readRecord(ctx context.Context, records store.Store, key string, into record.Record) (store.Generation, error) {
	object, err := records.Get(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		return store.Absent, nil
	} else if err != nil {
		return store.Absent, err
	}
	return object.Generation, record.Decode(records.Name(key), object.Data, into)
}

// writeRecord stores r if the record is still at generation, and advances that.
func writeRecord(ctx context.Context, records store.Store, key string, r record.Record, generation *store.Generation) error {
	data, err := record.Encode(r)
	if err != nil {
		return err
	}
	next, err := records.Put(ctx, key, data, *generation)
	if err == nil {
		*generation = next
	}
	return err
}

func (u *unit) readLedger(ctx context.Context) (l ledger, err error) {
	l.generation, err = readRecord(ctx, u.records, record.UnitKey(u.workspace, u.path), &l.Unit)
	return l, err
}

// writeLedger stores l, unless the record changed since l was read.
func (u *unit) writeLedger(ctx context.Context, l *ledger) error {
	l.Stack, l.Workspace, l.Backend = u.path, u.workspace, u.backend
	if err := writeRecord(ctx, u.records, record.UnitKey(u.workspace, u.path), &l.Unit, &l.generation); err != nil {
		return fmt.Errorf("keeping the record of %s: %w", u, err)
	}
	return nil
}
