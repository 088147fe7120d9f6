package storage

import (
	"context"
	"fmt"
	"maps"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/identity"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend/kinds"
	"gitlab.com/tfrun/tfrun/runner/internal/model/journal"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
)

// A Unit is a unit with its state and its records.
type Unit struct {
	*layout.Unit
	State   backend.State
	Records journal.Unit

	place place
}

// Unit opens a unit whose code parses.
func (a Access) Unit(ctx context.Context, u *layout.Unit) (Unit, error) {
	if u.Err() != nil {
		return Unit{}, u.Err()
	}
	if a.opener.Disposable && kinds.InCheckout(u.Backend()) {
		return Unit{}, fault.Errorf("%s has no backend, and local state would be lost with the job", u.Path()).Hintf(kinds.MoveOutOfCheckout)
	}
	opened, err := a.open(ctx, u, u)
	if err != nil {
		return Unit{}, err
	}
	return opened.unit(u), nil
}

// WithCode returns the unit with the same state and records, but with other code.
func (u Unit) WithCode(code *layout.Unit) Unit {
	u.Unit = code
	return u
}

// Reopen is [Unit.WithCode] for a unit that was opened without code. The code's backend block says best how to reach the state.
func (u Unit) Reopen(ctx context.Context, code *layout.Unit) (Unit, error) {
	if code.Err() != nil {
		return u.WithCode(code), nil //nolint:nilerr // the unit reports it when it runs
	}
	reopened, err := u.Access().open(ctx, code, code)
	if err != nil {
		return Unit{}, err
	}
	reopened.records, reopened.home = u.place.records, u.place.home
	return reopened.unit(code), nil
}

// Env has the workspace's variables and the credentials that opened the state, for the engine to use too.
func (u Unit) Env() map[string]string {
	giver, ok := u.place.states.(backend.EnvGiver)
	if !ok {
		return u.place.env
	}
	env := maps.Clone(u.place.env)
	maps.Copy(env, giver.EngineEnv())
	return env
}

// Account is the zero value unless the unit was opened as a keyless account.
func (u Unit) Account() identity.Account { return u.place.access.account }

// Access opens other things as the same account.
func (u Unit) Access() Access { return u.place.access }

// Buckets returns those that hold the unit's state and its records. There may be one, or none.
func (u Unit) Buckets() (buckets []backend.Bucket) {
	if bucket, ok := u.place.states.(backend.Bucket); ok {
		buckets = append(buckets, bucket)
	}
	if bucket, ok := u.place.home.(backend.Bucket); ok && bucket.ID() != u.place.states.ID() {
		buckets = append(buckets, bucket)
	}
	return buckets
}

// A Snapshot is a state as it was when read.
type Snapshot struct {
	tfstate.State
	Revision store.Revision
}

// Exists tells whether there is a state. To Terraform, an empty file is none.
func (s Snapshot) Exists() bool { return s.Version != tfstate.Version{} }

// MayHoldResources is also true of an encrypted state, whose resources cannot be counted.
func (s Snapshot) MayHoldResources() bool { return s.Resources > 0 || s.Encrypted }

// LoadState downloads the unit's state. From then on, the secrets in it are masked.
func (u Unit) LoadState(ctx context.Context) (Snapshot, error) {
	return u.Access().LoadState(ctx, u.State)
}

// LoadState downloads a state. From then on, the secrets in it are masked.
func (a Access) LoadState(ctx context.Context, state backend.State) (Snapshot, error) {
	defer a.opener.takeDownloadTurn()()
	object, err := state.Read(ctx)
	if err != nil {
		return Snapshot{}, err
	}
	parsed, err := tfstate.Parse(object.Data)
	if err != nil {
		return Snapshot{}, fault.Errorf("%s is %w", state.Name(), err).Hintf("restore an earlier version of it")
	}
	a.opener.Masks.AddSecrets(parsed.Secrets...)
	return Snapshot{parsed, object.Revision}, nil
}

// CheckMaySave finds out whether an apply could replace the state. The right to lock it does not imply that.
func (u Unit) CheckMaySave(ctx context.Context) error {
	if err := backend.CheckMaySave(ctx, u.State); err != nil {
		return fmt.Errorf("not started, because the new state could not be saved: %w", err)
	}
	return nil
}
