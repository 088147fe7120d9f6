package skip

import (
	"context"
	"errors"
	"maps"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// outputDigests holds, by state ID, a digest of the outputs of each state that has any.
type outputDigests map[string]string

type groupKey struct {
	group   *layout.Group
	purpose storage.Purpose
}

// A wholeKey stands for all the outputs that a unit may use. Many units have the same.
type wholeKey struct {
	groupKey
	// others is a digest of those outside the group.
	others string
}

// Upstreams returns a digest of the outputs of all that u waits for or reads.
func (r *Reader) Upstreams(ctx context.Context, p storage.Purpose, u storage.Unit) (string, error) {
	key := groupKey{u.Earlier(), p}
	earlier, err := r.byGroup.Do(key, func() (outputDigests, error) { return r.read(ctx, p, u.Earlier().Units(), nil) })
	if err != nil {
		return "", err
	}
	states, err := u.RemoteStates(ctx)
	if err != nil {
		return "", err
	}
	var remote []source
	for _, state := range states {
		remote = append(remote, source{u.Access(), state})
	}
	others, err := r.read(ctx, p, u.Needs(), remote)
	if err != nil {
		return "", err
	}
	maps.DeleteFunc(others, func(id, _ string) bool { return earlier[id] != "" })
	return r.wholes.Do(wholeKey{key, record.DigestOf(others)}, func() (string, error) {
		maps.Copy(others, earlier)
		return record.DigestOf(others), nil
	})
}

// A source is a state whose outputs a unit may use.
type source struct {
	access storage.Access
	state  backend.State
}

// read returns the outputs of the units and of the other sources.
func (r *Reader) read(ctx context.Context, p storage.Purpose, units []*layout.Unit, others []source) (outputDigests, error) {
	var sources []source
	for _, u := range units {
		opened, err := r.Storage.Unit(ctx, p, u)
		if err != nil {
			return nil, errors.New("its upstream " + u.String() + " cannot be read")
		}
		sources = append(sources, source{opened.Access(), opened.State})
	}
	sources = append(sources, others...)

	digests := make([]string, len(sources))
	err := flow.Each(sources, backend.StatesAtOnce, func(i int, s source) (err error) {
		digests[i], err = r.byState.Do(s.state.ID(), func() (string, error) { return s.digest(ctx) })
		return err
	})
	found := outputDigests{}
	for i, s := range sources {
		if digests[i] != "" {
			found[s.state.ID()] = digests[i]
		}
	}
	return found, err
}

// digest is "" for a state with no outputs.
func (s source) digest(ctx context.Context) (string, error) {
	state, err := s.access.LoadState(ctx, s.state)
	switch {
	case state.Encrypted:
		return state.Version.SHA256, err
	case len(state.Outputs) == 0:
		return "", err
	}
	return record.DigestOf(state.Outputs), err
}
