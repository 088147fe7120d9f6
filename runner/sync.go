package runner

import (
	"context"
	"errors"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
)

// keptCommits is how far a source branch may move on before a commit of it is promoted.
const keptCommits = 50

// noteInSync records that the unit's state, at that generation, matches commit.
// With no fingerprint, the unit will be planned again. Losing the record costs
// only that, so it is no failure.
func (r *Runner) noteInSync(ctx context.Context, u *unit, commit string, f *record.Fingerprint, state store.Generation) {
	if f != nil {
		f.Managed = u.inputs().Managed()
	}
	err := u.amendSync(ctx, func(known *record.Sync) {
		older := slices.DeleteFunc(known.Commits, func(other string) bool { return other == commit })
		*known = record.Sync{Commits: append([]string{commit}, older[:min(len(older), keptCommits-1)]...), Fingerprint: f, State: int64(state)}
	})
	if err != nil {
		r.console.Warn("could not record that "+u.String()+" is in sync: "+r.tokens.Text(err.Error()), "")
	}
}

func (u *unit) amendSync(ctx context.Context, amend func(*record.Sync)) error {
	key := record.SyncKey(u.workspace, u.path)
	for try := 1; ; try++ {
		var known record.Sync
		generation, err := readRecord(ctx, u.records, key, &known)
		if err == nil {
			amend(&known)
			err = writeRecord(ctx, u.records, key, &known, &generation)
		}
		if try == 3 || !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}

// readSync returns the unit's record, with the commit last applied among its
// commits: a job can die before it notes that, and a skipped unit does not.
func (u *unit) readSync(ctx context.Context) (known record.Sync, err error) {
	if _, err := readRecord(ctx, u.records, record.SyncKey(u.workspace, u.path), &known); err != nil {
		return known, err
	}
	l, err := u.readLedger(ctx)
	if l.Applied != nil && l.Applied.RetiredFrom == "" && !slices.Contains(known.Commits, l.Applied.Commit) {
		known.Commits = slices.Insert(known.Commits, 0, l.Applied.Commit)
	}
	return known, err
}
