package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/git"
)

// checkProven refuses unless each stack that w shares with its sources has
// been in sync there with the inputs that it has at the promoted commit.
func (g *gatekeeper) checkProven(ctx context.Context, w *workspace, sources []config.Workspace, promoted string) error {
	root, err := g.copies.ofCommit(ctx, promoted)
	if err != nil {
		return err
	}
	_, units, err := g.loadWorkspaces(root, w.config, sources[0].Branch, toPreview)
	if err != nil {
		return fmt.Errorf("at commit %.8s: %w", promoted, err)
	}
	own := w.unitsByPath()
	scratch, err := g.copies.open(ctx)
	if err != nil {
		return err
	}
	p := prover{repo: g.repo, scratch: scratch, promoted: promoted, changed: map[string][]string{}}
	for _, u := range units {
		if own[u.path] == nil || !slices.ContainsFunc(sources, func(s config.Workspace) bool { return s.Name == u.workspace }) {
			continue
		}
		// This pipeline cannot become the source's account. Its own may read these records.
		u.account = w.account
		if err := cmp.Or(u.broken, g.connect(ctx, g.work, []*unit{u})); err != nil {
			return err
		}
		if err := p.prove(ctx, u); err != nil {
			return err
		}
	}
	return nil
}

type prover struct {
	repo     *git.Repo
	scratch  *git.Scratch
	promoted string
	// changed holds, by commit, the paths in which the promoted commit differs from it.
	changed map[string][]string
}

func (u *unit) coversWithUpstreams(path string) bool {
	seen := map[*unit]bool{}
	var covers func(*unit) bool
	covers = func(u *unit) bool {
		if seen[u] {
			return false
		}
		seen[u] = true
		return u.broken != nil || u.inputs().Covers(path) || slices.ContainsFunc(u.upstreams, covers)
	}
	return covers(u)
}

func (p prover) prove(ctx context.Context, u *unit) error {
	known, err := u.readSync(ctx)
	commits := known.Commits
	if err != nil || slices.Contains(commits, p.promoted) {
		return err
	}
	covers := u.inputs().Covers
	if known.AwaitsUpstream {
		covers = u.coversWithUpstreams
	}
	remedy := fmt.Sprintf("run the plan and the apply of %s for that commit, then apply here again", u.branch)
	shut := shutf(remedy, "%s has never been applied", u)
	for i, commit := range commits {
		if _, known := p.changed[commit]; !known {
			if err = p.repo.Fetch(ctx, commit); err == nil {
				p.changed[commit], err = p.scratch.Changed(ctx, commit, p.promoted)
			}
		}
		switch at := slices.IndexFunc(p.changed[commit], covers); {
		case err == nil && at < 0:
			return nil
		case err != nil && i == 0:
			shut = fmt.Errorf("getting commit %.8s, which %s last had: %w", commit, u, err)
		case i == 0:
			shut = shutf(remedy, "%s has not been applied as of commit %.8s: %s differs from commit %.8s, which it last had",
				u, p.promoted, p.changed[commit][at], commit)
		}
		if err != nil {
			delete(p.changed, commit) // a rewritten branch loses commits, and an older one may still do
			err = nil
		}
	}
	return shut
}
