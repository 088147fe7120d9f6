package journal

import (
	"context"
	"sync/atomic"
	"testing"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
)

// countingStore counts the reads of objects.
type countingStore struct {
	store.Store
	reads atomic.Int32
}

func (s *countingStore) Get(ctx context.Context, key string) (store.Object, error) {
	s.reads.Add(1)
	return s.Store.Get(ctx, key)
}

func TestAPlansCopyOfTheRecordIsUsedOnlyWhileTheRecordStands(t *testing.T) {
	for name, c := range map[string]struct {
		// afterPlan is what another job does to the record.
		afterPlan func(context.Context, *UnitRecord) error
		wantReads int32
		wantPlan  string
	}{
		"unchanged": {
			afterPlan: func(context.Context, *UnitRecord) error { return nil },
			wantPlan:  "earlier",
		},
		"changed": {
			afterPlan: func(ctx context.Context, r *UnitRecord) error {
				r.Record.Latest.Plan = "later"
				return r.Save(ctx)
			},
			wantReads: 1,
			wantPlan:  "later",
		},
		"removed": {
			afterPlan: func(ctx context.Context, r *UnitRecord) error { return r.Delete(ctx) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, dir := t.Context(), store.Dir(t.TempDir())
			origin, subject := record.Origin{Plan: "one"}, record.Subject{Stack: "app", Workspace: "staging"}
			planning := New(dir, dir, dir).Unit("staging", "app", tfstate.Backend{})
			check(t, planning.Create(ctx, &record.Unit{Latest: &record.Apply{Origin: record.Origin{Plan: "earlier"}}}))
			entry, err := planning.Read(ctx)
			check(t, err)
			digest, err := planning.SavePlan(ctx, &record.SavedPlan{Origin: origin, Subject: subject})
			check(t, err)
			check(t, c.afterPlan(ctx, entry))

			records := &countingStore{Store: dir}
			applying := New(records, dir, dir).Unit("staging", "app", tfstate.Backend{})
			_, err = applying.FetchPlan(ctx, origin, record.Pin{Subject: subject, SHA256: digest})
			check(t, err)
			survey, err := applying.Survey(ctx, "staging")
			check(t, err)
			found, err := survey.Read(applying)
			check(t, err)
			if got, reads := found.Record.LatestPlan(), records.reads.Load(); got != c.wantPlan || reads != c.wantReads {
				t.Errorf("%d reads gave the plan %q, want %d and %q", reads, got, c.wantReads, c.wantPlan)
			}
			check(t, applying.Write(ctx, found))
		})
	}
}
