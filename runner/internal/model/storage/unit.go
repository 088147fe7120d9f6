package storage

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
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

	place Place
}

// Unit opens a unit whose code parses.
func (a Access) Unit(ctx context.Context, u *layout.Unit) (Unit, error) {
	if u.Err() != nil {
		return Unit{}, u.Err()
	}
	if a.opener.Disposable && kinds.InCheckout(u.Backend()) {
		return Unit{}, fault.Errorf("%s has no backend, and local state would be lost with the job", u.Path()).Hintf(kinds.MoveOutOfCheckout)
	}
	place, err := a.Open(ctx, u.Backend(), u.BackendSettings())
	if err != nil {
		return Unit{}, err
	}
	return place.unit(u), nil
}

func (p Place) unit(u *layout.Unit) Unit {
	return Unit{
		Unit: u, State: p.States.State(u.Backend(), u.Workspace()), Records: p.Records.Unit(u.Workspace(), u.Path(), u.Backend()), place: p,
	}
}

// WithCode returns the unit with the same state and records, but with other code.
func (u Unit) WithCode(code *layout.Unit) Unit {
	u.Unit = code
	return u
}

// Env has the credentials that opened the state, for the engine to use too.
func (u Unit) Env() map[string]string { return u.place.env }

// Account is the zero value unless the unit was opened as a keyless account.
func (u Unit) Account() identity.Account { return u.place.access.account }

// Access opens other things as the same account.
func (u Unit) Access() Access { return u.place.access }

// Bucket returns the bucket of the unit's state, if that is in one.
func (u Unit) Bucket() (backend.Bucket, bool) {
	bucket, ok := u.place.States.(backend.Bucket)
	return bucket, ok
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

// DefaultStateHint is the remedy when [Unit.LookElsewhere] finds resources.
const DefaultStateHint = "if those are this workspace's, set `state_workspace: default` for it in tfrun.yaml; " +
	"the keyless accounts also need that state under existing_states in global/project"

// LookElsewhere is for a unit that has no state. It gives an error if the state
// is under another prefix, and counts the resources in the stack's default
// workspace. They may be the very ones that a plan would create.
func (u Unit) LookElsewhere(ctx context.Context) (inDefault int, err error) {
	prefixed, ok := u.State.(backend.Prefixed)
	if !ok {
		return 0, nil
	}
	if err := prefixed.CheckPrefix(ctx); err != nil || flow.IsReview(u.Workspace()) {
		return 0, err
	}
	other, _ := u.Access().LoadState(ctx, prefixed.Default()) // a reader may not look there
	return other.Resources, nil
}

// ListStates tells of each unit's state, by its ID, without downloading any.
func ListStates(ctx context.Context, units []Unit) (map[string]backend.Listed, error) {
	// Each workspace may be listed by another account.
	type group struct{ storage, workspace string }
	storages, states := map[group]backend.Storage{}, map[group][]backend.State{}
	for _, u := range units {
		g := group{u.place.States.ID(), u.Workspace()}
		storages[g] = u.place.States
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

// WorkspacesInUse names the Terraform workspaces that have resources at a place in a bucket.
func (a Access) WorkspacesInUse(ctx context.Context, at tfstate.Backend, settings map[string]string) (inUse []string, err error) {
	place, err := a.Open(ctx, at, settings)
	if err != nil {
		return nil, err
	}
	bucket, ok := place.States.(backend.Bucket)
	if !ok {
		return nil, fmt.Errorf("the workspaces of %s cannot be listed", at)
	}
	names, err := bucket.Workspaces(ctx, at)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		state, err := a.LoadState(ctx, place.States.State(at, name))
		if err != nil {
			return nil, err
		}
		// Every init makes a default state, so an encrypted one there proves nothing.
		if state.Resources > 0 || state.Encrypted && name != "default" {
			inUse = append(inUse, name)
		}
	}
	return inUse, nil
}
