package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
)

// keptCommits is how far a source branch may move on before a commit of it is promoted.
const keptCommits = 50

// Sync returns what the unit has been known to match.
func (u Unit) Sync(ctx context.Context) (record.Sync, error) {
	known, _, err := u.SyncWithBase(ctx)
	return known, err
}

// SyncWithBase also returns what [Unit.MarkInSync] needs.
func (u Unit) SyncWithBase(ctx context.Context) (record.Sync, record.SyncBase, error) {
	entry, err := u.readSync(ctx)
	if err != nil {
		return *entry.Record, record.SyncBase{}, err
	}
	return *entry.Record, record.SyncBase{Commits: entry.Record.Commits, Revision: entry.revision}, nil
}

func (u Unit) readSync(ctx context.Context) (*Entry[*record.Sync], error) {
	return read(ctx, u.plain, record.SyncKey(u.workspace, u.stack), &record.Sync{})
}

// A Match says that a unit's state, at that revision, matches a commit.
type Match struct {
	Commit string
	// Fingerprint is nil if the unit must be planned again all the same.
	Fingerprint *record.Fingerprint
	State       store.Revision
}

// MarkInSync records the match. Base saves a request, unless the record has changed since.
func (u Unit) MarkInSync(ctx context.Context, m Match, base record.SyncBase) error {
	amend := func(known *record.Sync) {
		older := slices.DeleteFunc(known.Commits, func(other string) bool { return other == m.Commit })
		older = older[:min(len(older), keptCommits-1)]
		*known = record.Sync{Commits: append([]string{m.Commit}, older...), Fingerprint: m.Fingerprint, State: m.State}
	}
	entry := newEntry(u.plain, record.SyncKey(u.workspace, u.stack), &record.Sync{Commits: slices.Clone(base.Commits)})
	entry.revision = base.Revision
	amend(entry.Record)
	err := entry.Save(ctx)
	if errors.Is(err, store.ErrConflict) {
		err = u.amendSync(ctx, amend)
	}
	if err != nil {
		return fmt.Errorf("could not record that %s in %s is up to date, so it will be planned again: %w", u.stack, u.workspace, err)
	}
	return nil
}

// MarkAwaitsUpstream records that the unit has yet to catch up with an upstream's new outputs.
func (u Unit) MarkAwaitsUpstream(ctx context.Context) error {
	return u.amendSync(ctx, func(known *record.Sync) { known.AwaitsUpstream = true })
}

// MarkDrifted records that the cloud no longer matches, so that the unit is planned again.
func (u Unit) MarkDrifted(ctx context.Context) error {
	return u.amendSync(ctx, func(known *record.Sync) { known.Drifted = true })
}

func (u Unit) amendSync(ctx context.Context, amend func(*record.Sync)) error {
	const tries = 3
	for try := 1; ; try++ {
		entry, err := u.readSync(ctx)
		if err == nil {
			amend(entry.Record)
			err = entry.Save(ctx)
		}
		if try == tries || !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}
