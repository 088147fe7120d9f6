package gate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/model/checkout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// A trial is how much of a change has run in the source workspaces.
type trial struct {
	// anyTried is set if some stack has a counterpart there.
	anyTried bool
	// untried are the stacks with changes that have none.
	untried []string
}

func (t trial) complete() bool { return t.anyTried && len(t.untried) == 0 }

func (t trial) describe() string {
	switch {
	case !t.anyTried:
		return "but nothing was tried first, because no stack has a counterpart there"
	case len(t.untried) > 0:
		return "but nothing was tried first for these stacks, which have no counterpart there: " + firstFew(t.untried)
	}
	return "and its stacks have been applied there"
}

// sourceRuns checks the source workspaces' counterparts of stacks, each once.
type sourceRuns struct {
	sources []*layout.Workspace
	index   counterparts
	access  map[string]storage.Access
	diffs   diffsFrom

	// tried holds the stacks that have a counterpart, and checked those counterparts.
	tried   map[string]bool
	checked map[*layout.Unit]bool
}

// checkSourceHasRun refuses unless the counterparts of w's stacks have run with the inputs that they have at the promoted commit.
func (g promotionGate) checkSourceHasRun(ctx context.Context, w *layout.Workspace, sources []*layout.Workspace, diffs diffsFrom) (*sourceRuns, error) {
	r := &sourceRuns{
		sources: sources, index: newCounterparts(sources, w.Config.Counterparts), diffs: diffs,
		access: map[string]storage.Access{}, tried: map[string]bool{}, checked: map[*layout.Unit]bool{},
	}
	// This pipeline cannot become the source's account, but its own may read these records.
	for _, source := range sources {
		r.access[source.Name] = g.storage.As(g.change.purpose(), w.Config, w.Name).ToRead(ctx, source, w)
	}
	var counterparts []*layout.Unit
	for _, u := range w.Units {
		counterparts = append(counterparts, r.newCounterpartsOf(u.Path(), u)...)
	}
	return r, r.check(ctx, counterparts)
}

// newCounterpartsOf leaves out those that another stack has too. Own is nil for a retired stack.
func (r *sourceRuns) newCounterpartsOf(stack string, own *layout.Unit) (units []*layout.Unit) {
	for _, u := range r.index.of(stack, own) {
		r.tried[stack] = true
		if !r.checked[u] {
			r.checked[u] = true
			units = append(units, u)
		}
	}
	return units
}

func (r *sourceRuns) check(ctx context.Context, counterparts []*layout.Unit) (err error) {
	opened := make([]storage.Unit, len(counterparts))
	for i, u := range counterparts {
		if opened[i], err = r.access[u.Workspace()].Unit(ctx, u); err != nil {
			return err
		}
	}
	return checkHaveRun(ctx, opened, r.diffs)
}

// trialOf refuses unless each stack that the plans retire has run in the source, or has been retired there too.
func (r *sourceRuns) trialOf(ctx context.Context, plans []Plan) (t trial, err error) {
	for _, p := range plans {
		if p.Retires {
			if err := r.check(ctx, r.newCounterpartsOf(p.Stack, nil)); err != nil {
				return t, err
			}
		}
		if p.Retires && !r.tried[p.Stack] {
			if r.tried[p.Stack], err = checkRetired(ctx, r.access, r.sources, r.index.paths(p.Stack)); err != nil {
				return t, err
			}
		}
		if p.HasChanges && !r.tried[p.Stack] {
			t.untried = append(t.untried, p.Stack)
		}
	}
	t.anyTried = slices.Contains(slices.Collect(maps.Values(r.tried)), true)
	return t, nil
}

// loadSources returns the source workspaces as the files under root have them.
func (g promotionGate) loadSources(root string, w *layout.Workspace, declared []config.Workspace) ([]*layout.Workspace, error) {
	branch, err := g.layouts.Branch(root, w.Config, declared[0].Branch)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(branch.Workspaces, func(loaded *layout.Workspace) bool {
		return !slices.ContainsFunc(declared, func(source config.Workspace) bool { return source.Name == loaded.Name })
	}), nil
}

// checkRetired refuses while a source has a stack at one of paths that it has
// applied and not destroyed. It tells whether any source ever had one.
func checkRetired(ctx context.Context, access map[string]storage.Access, sources []*layout.Workspace, paths []string) (had bool, err error) {
	for _, source := range sources {
		opened, err := access[source.Name].Workspace(ctx, source)
		if err != nil {
			return false, err
		}
		recorded, err := opened.RecordedUnits(ctx)
		if err != nil {
			return false, err
		}
		for _, u := range recorded {
			if !slices.Contains(paths, u.Path()) || u.Record.Latest == nil {
				continue
			}
			had = true
			if !u.Record.Retired() && !isEmpty(ctx, u.Unit) {
				remedy := fmt.Sprintf("run the plan and the apply of %s, which will destroy it there, then apply here again", source.Branch)
				return true, shutf(remedy, "%s has not been retired yet", u)
			}
		}
	}
	return had, nil
}

// isEmpty tells a stack that has nothing to retire. This account may have no right to find that out.
func isEmpty(ctx context.Context, u storage.Unit) bool {
	state, err := u.LoadState(ctx)
	return err == nil && !state.MayHoldResources()
}

// checkHaveRun looks, among the commits that each unit has matched, for one with the same inputs as the promoted commit.
func checkHaveRun(ctx context.Context, units []storage.Unit, promoted diffsFrom) error {
	known := make([]record.Sync, len(units))
	err := flow.Each(units, store.RequestsAtOnce, func(i int, u storage.Unit) (err error) {
		known[i], err = matchedCommits(ctx, u, promoted.commit)
		return err
	})
	if err != nil {
		return err
	}
	for i, u := range units {
		if err := checkMatches(ctx, u, known[i], promoted); err != nil {
			return err
		}
	}
	return nil
}

// matchedCommits returns the commits that u has matched, or just the wanted one if that was the last to be applied.
// That last one is added, since a job can die before it records that it is in sync, and a skipped unit never does.
func matchedCommits(ctx context.Context, u storage.Unit, wanted string) (record.Sync, error) {
	entry, err := u.Records.Read(ctx)
	if err != nil {
		return record.Sync{}, err
	}
	applied := entry.Record.Applied
	counts := applied != nil && applied.RetiredFrom == ""
	if counts && applied.Commit == wanted {
		return record.Sync{Commits: []string{wanted}}, nil
	}
	known, err := u.Records.Sync(ctx)
	if counts && !slices.Contains(known.Commits, applied.Commit) {
		known.Commits = slices.Insert(known.Commits, 0, applied.Commit)
	}
	return known, err
}

// checkMatches refuses unless one of the known commits gives u the same inputs as the promoted one.
func checkMatches(ctx context.Context, u storage.Unit, known record.Sync, promoted diffsFrom) error {
	if slices.Contains(known.Commits, promoted.commit) {
		return nil
	}
	covers := u.Covers
	if known.AwaitsUpstream {
		covers = func(path string) bool { return coversWithUpstreams(u.Unit, path, map[*layout.Unit]bool{}) }
	}
	remedy := fmt.Sprintf("run the plan and the apply of %s for that commit, then apply here again", u.Branch())
	reason := shutf(remedy, "%s has never been applied", u)
	for i, commit := range known.Commits {
		// A rewritten branch loses commits, and an older one may still do.
		paths, err := promoted.to(ctx, commit)
		at := slices.IndexFunc(paths, covers)
		switch newest := i == 0; {
		case err == nil && at < 0:
			return nil
		case newest && err != nil:
			reason = fmt.Errorf("getting commit %.8s, the last that was applied to %s: %w", commit, u, err)
		case newest:
			reason = shutf(remedy, "%s has not been applied as of commit %.8s: %s differs from commit %.8s, the last that was applied there",
				u, promoted.commit, paths[at], commit)
		}
	}
	return reason
}

func coversWithUpstreams(u *layout.Unit, path string, seen map[*layout.Unit]bool) bool {
	if seen[u] {
		return false
	}
	seen[u] = true
	return u.Covers(path) || slices.ContainsFunc(u.Upstreams(), func(upstream *layout.Unit) bool { return coversWithUpstreams(upstream, path, seen) })
}

// diffsFrom lists the paths in which other commits differ from one commit.
type diffsFrom struct {
	copies *checkout.Copies
	commit string
	known  map[string][]string
}

func newDiffs(copies *checkout.Copies, commit string) diffsFrom {
	return diffsFrom{copies: copies, commit: commit, known: map[string][]string{}}
}

func (d diffsFrom) to(ctx context.Context, other string) ([]string, error) {
	if paths, known := d.known[other]; known {
		return paths, nil
	}
	history, err := d.copies.History(ctx)
	if err := cmp.Or(err, d.copies.Repo.Fetch(ctx, other)); err != nil {
		return nil, err
	}
	paths, err := history.Changed(ctx, other, d.commit)
	if err == nil {
		d.known[other] = paths
	}
	return paths, err
}
