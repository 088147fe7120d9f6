package storage

import (
	"cmp"
	"context"
	"errors"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/stack"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend/kinds"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
)

// RemoteStates returns the states that u reads through terraform_remote_state,
// as far as its code says where they are. They are opened as u's own account, as the engine will.
// With an error, it still returns those that it could open.
func (u Unit) RemoteStates(ctx context.Context) (states []backend.State, _ error) {
	var errs []error
	for _, read := range u.Inputs().Upstreams {
		workspace := cmp.Or(read.Workspace, u.Backend().Name(u.Workspace()))
		if kinds.InCheckout(read.Backend) && workspace == "default" {
			continue // no unit has that state, and it counts among the files
		}
		opened, err := u.openUpstream(ctx, read)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		states = append(states, opened.State(read.Backend, workspace))
	}
	return states, errors.Join(errs...)
}

// openUpstream uses the settings of the terraform_remote_state. Where tfrun keeps none, it uses the unit's own.
func (u Unit) openUpstream(ctx context.Context, read stack.Upstream) (backend.Storage, error) {
	c, err := u.Access().connection(u.Unit, u.Unit)
	if err != nil {
		return nil, err
	}
	if settings := read.Settings(); len(settings) > 0 || read.Backend.Type != u.Backend().Type {
		c.Settings, c.Stack = settings, nil
	}
	c.Place = read.Backend
	return u.Access().openStates(ctx, c)
}

// MaskRemoteSecrets reads the states that u's engine is about to read, so that
// their secrets are masked. Terraform does not mark them in the unit that reads them.
func (u Unit) MaskRemoteSecrets(ctx context.Context) error {
	states, err := u.RemoteStates(ctx)
	errs := []error{err}
	// Where the code computes a state's location, the order of the units has a guess at it.
	var guesses []*layout.Unit
	if u.Inputs().Doubt != "" {
		guesses = u.Upstreams()
	}
	for _, upstream := range guesses {
		if u.Reads(upstream) {
			opened, err := u.Access().Unit(ctx, upstream)
			if err == nil {
				states = append(states, opened.State)
			}
			errs = append(errs, err)
		}
	}
	for _, state := range states {
		_, err := u.Access().LoadState(ctx, state)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
