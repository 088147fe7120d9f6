// Package lookalike finds a state that seems to be a stack's own, in another place than tfrun.yaml says.
//
// A wrong prefix, key or workspace gives no error: the plan just creates everything
// a second time. This package only advises, so what it cannot read it passes over.
package lookalike

import (
	"context"
	"maps"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// mostRead bounds the downloads for one unit, in a bucket that many teams share.
const mostRead = 30

// A Finder lists each bucket and reads each state once, so use one for a single plan. It is not safe for concurrent use.
type Finder struct {
	layouts *layout.Loader
	keys    flow.Once[string, []store.Entry]
	states  map[string]tfstate.State
	owned   map[*layout.Workspace][]tfstate.Backend
}

// NewFinder returns one that has read nothing.
func NewFinder(layouts *layout.Loader) *Finder {
	return &Finder{layouts: layouts, states: map[string]tfstate.State{}, owned: map[*layout.Workspace][]tfstate.Backend{}}
}

// A candidate is a state that may exist.
type candidate struct {
	place   tfstate.Backend
	storage backend.Storage
	// sameStack is set if its place alone shows that it is the stack's.
	sameStack bool
}

// Find returns the states that no workspace has, and that hold much of what u is about to create.
func (f *Finder) Find(ctx context.Context, w *layout.Workspace, u storage.Unit, creates []string) (found []report.Lookalike) {
	candidates := slices.Concat(f.atPlaceOf(ctx, u), f.inBackendFiles(ctx, w, u), f.inBucket(ctx, u))
	seen := map[tfstate.Backend]bool{u.StateAddress(): true}
	for _, c := range candidates {
		address := c.place.Resolved("")
		if seen[address] || isOfAReview(address) || slices.ContainsFunc(f.ownedStates(w), address.MayBe) {
			continue
		}
		if len(seen) > mostRead {
			break
		}
		seen[address] = true
		state := c.storage.State(c.place, c.place.Workspace)
		read := f.read(ctx, state)
		if read.Resources > 0 && (c.sameStack || holdsMuchOf(read.Addresses, creates)) {
			found = append(found, report.Lookalike{State: state.Name(), Resources: read.Resources})
		}
	}
	return found
}

// atPlaceOf returns the Terraform workspaces at u's place.
func (f *Finder) atPlaceOf(ctx context.Context, u storage.Unit) (candidates []candidate) {
	place := u.Backend()
	for _, place.Workspace = range f.workspacesAt(ctx, u) {
		candidates = append(candidates, candidate{place, u.Storage(), place.Workspace == tfstate.DefaultWorkspace})
	}
	return candidates
}

func (f *Finder) workspacesAt(ctx context.Context, u storage.Unit) []string {
	if bucket, ok := u.Storage().(backend.Bucket); ok {
		if entries, err := f.list(ctx, bucket); err == nil {
			return bucket.WorkspacesAmong(entries, u.Backend())
		}
	}
	names, _ := u.Storage().Workspaces(ctx, u.Backend()) // an account may list only its own prefixes
	return names
}

// list returns all in the bucket but tfrun's records, which are most of it.
func (f *Finder) list(ctx context.Context, bucket backend.Bucket) ([]store.Entry, error) {
	return f.keys.Do(bucket.ID(), func() ([]store.Entry, error) {
		objects, _ := bucket.Stores()
		queries := []store.Query{{Before: record.Prefix}, {After: record.Prefix + "~"}} // no workspace's name sorts after that
		found := make([][]store.Entry, len(queries))
		err := flow.Each(queries, len(queries), func(i int, q store.Query) error {
			listing, err := objects.Search(ctx, q)
			found[i] = listing.Entries
			return err
		})
		return slices.Concat(found...), err
	})
}

// inBackendFiles returns the states that the stack's *.tfbackend files lead to, which may be in other buckets.
func (f *Finder) inBackendFiles(ctx context.Context, w *layout.Workspace, u storage.Unit) (candidates []candidate) {
	declared := w.Workspace
	for _, file := range u.Stack().BackendFiles() {
		declared.BackendConfig = []string{file}
		trial, err := f.layouts.Trial(w.Config, declared, u.Path())
		if err != nil || slices.ContainsFunc(f.ownedStates(w), func(owned tfstate.Backend) bool { return samePlace(owned, trial.Backend()) }) {
			continue
		}
		if opened, err := u.Access().Unit(ctx, trial); err == nil {
			candidates = append(candidates, f.atPlaceOf(ctx, opened)...)
		}
	}
	return candidates
}

// samePlace tells whether the resolved address is of some workspace at place.
func samePlace(address, place tfstate.Backend) bool {
	place.Workspace = address.Workspace
	return address == place.Resolved("")
}

// inBucket returns all the states in u's bucket, with those first whose names are most like its own.
func (f *Finder) inBucket(ctx context.Context, u storage.Unit) (candidates []candidate) {
	bucket, ok := u.Storage().(backend.Bucket)
	if !ok {
		return nil
	}
	entries, _ := f.list(ctx, bucket)
	own := wordsOf(u.Path() + " " + u.Workspace() + " " + u.Backend().Prefix)
	byLikeness := make([][]candidate, len(own)+1)
	for _, entry := range entries {
		if place, isState := bucket.StateAt(entry.Key); isState {
			lacking := countLacking(wordsOf(entry.Key), own)
			byLikeness[lacking] = append(byLikeness[lacking], candidate{place: place, storage: bucket})
		}
	}
	return slices.Concat(byLikeness...)
}

// ownedStates returns those of every long-lived workspace, as w's checkout has them.
func (f *Finder) ownedStates(w *layout.Workspace) []tfstate.Backend {
	if owned, known := f.owned[w]; known {
		return owned
	}
	var owned []tfstate.Backend
	for _, branch := range w.Config.Branches() {
		states, _ := f.layouts.StatesOf(w.Root, w.Config, branch)
		owned = slices.AppendSeq(owned, maps.Keys(states))
	}
	f.owned[w] = owned
	return owned
}

// read keeps only what the comparison needs. Nothing of the state is shown, so its secrets need no masks.
func (f *Finder) read(ctx context.Context, state backend.State) tfstate.State {
	if _, known := f.states[state.ID()]; !known {
		object, _ := state.Read(ctx)
		parsed, _ := tfstate.Parse(object.Data)
		f.states[state.ID()] = tfstate.State{Resources: parsed.Resources, Addresses: parsed.Addresses}
	}
	return f.states[state.ID()]
}
