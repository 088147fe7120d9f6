package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/model/checkout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// checkSourceHasRun refuses unless each stack that w shares with its sources has
// been in sync there with the inputs that it has at the promoted commit.
func (g promotionGate) checkSourceHasRun(ctx context.Context, w *layout.Workspace, sources []config.Workspace, promoted string) error {
	root, err := g.copies.OfCommit(ctx, promoted)
	if err != nil {
		return err
	}
	source, err := g.layouts.Branch(root, w.Config, sources[0].Branch)
	if err != nil {
		return fmt.Errorf("at commit %.8s: %w", promoted, err)
	}
	// This pipeline cannot become the source's account, but its own may read these records.
	access := g.storage.As(g.change.purpose(), w.Config, w.Name)
	diffs := diffsFrom{copies: g.copies, commit: promoted, known: map[string][]string{}}
	for _, u := range source.Units {
		isSource := slices.ContainsFunc(sources, func(s config.Workspace) bool { return s.Name == u.Workspace() })
		if !isSource || w.Unit(u.Path()) == nil {
			continue
		}
		opened, err := access.Unit(ctx, u)
		if err != nil {
			return err
		}
		if err := checkUnitHasRun(ctx, opened, diffs); err != nil {
			return err
		}
	}
	return nil
}

// checkUnitHasRun looks, among the commits that u has matched, for one with the same inputs as the promoted commit.
func checkUnitHasRun(ctx context.Context, u storage.Unit, promoted diffsFrom) error {
	known, err := u.Records.SyncWithLastApply(ctx)
	if err != nil || slices.Contains(known.Commits, promoted.commit) {
		return err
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
