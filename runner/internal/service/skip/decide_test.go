package skip

import (
	"errors"
	"strings"
	"testing"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
	"gitlab.com/tfrun/tfrun/runner/internal/model/journal"
)

func TestAUnitIsSkippedOnlyWhenNothingHasChanged(t *testing.T) {
	type facts struct {
		// known is stored, unless it is nil.
		known          *record.Fingerprint
		awaitsUpstream bool
		latest         *record.Apply
		now            record.Fingerprint
		state          backend.Listed
	}
	for _, c := range []struct {
		// reason is "" for a unit that is skipped.
		reason string
		change func(*facts)
	}{
		{"", func(*facts) {}},
		{"its files changed", func(f *facts) { f.now.Files = "other" }},
		{"its files and the rules changed", func(f *facts) { f.now.Managed, f.now.Rules = "other", "other" }},
		{"its variables", func(f *facts) { f.now.Variables = "other" }},
		{"the engine changed", func(f *facts) { f.now.Engine.Version = "2" }},
		{"an upstream's outputs changed", func(f *facts) { f.now.Upstreams = "other" }},
		{"its state changed", func(f *facts) { f.state.Revision = "8" }},
		{"its state changed", func(f *facts) { f.now.Backend.Prefix = "other" }},
		{"its state is locked", func(f *facts) { f.state.Locked = true }},
		{"its last plan was denied, or its inputs were in doubt", func(f *facts) { f.known = nil }},
		{"no record", func(f *facts) { f.state.Revision = store.Absent }},
		{"left work to do", func(f *facts) { f.awaitsUpstream = true }},
		{"left work to do", func(f *facts) { f.latest = &record.Apply{Outcome: record.Failed} }},
		{"left work to do", func(f *facts) { f.latest = &record.Apply{Outcome: record.Succeeded, RetiredFrom: "abc"} }},
	} {
		f := facts{known: &record.Fingerprint{Files: "same"}, now: record.Fingerprint{Files: "same"}, state: backend.Listed{Revision: "7"}}
		c.change(&f)

		ctx, dir := t.Context(), store.Dir(t.TempDir())
		records := journal.New(dir, dir, dir).Unit("staging", "app", tfstate.Backend{})
		entry, err := records.Read(ctx)
		if err != nil {
			t.Fatal(err)
		}
		entry.Record.Latest = f.latest
		err = errors.Join(records.Write(ctx, entry), records.MarkInSync(ctx, journal.Match{Commit: "abc", Fingerprint: f.known, State: "7"}, record.SyncBase{}))
		if f.awaitsUpstream {
			err = errors.Join(err, records.MarkAwaitsUpstream(ctx))
		}
		if err != nil {
			t.Fatal(err)
		}

		if got := Decide(ReadRecords(ctx, []journal.Unit{records})[0], f.now, f.state); got.Unchanged != (c.reason == "") || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("got %+v, want the reason %q", got, c.reason)
		}
	}
}

func TestADamagedRecordIsAReasonToPlan(t *testing.T) {
	dir := store.Dir(t.TempDir())
	if _, err := dir.Put(t.Context(), record.SyncKey("staging", "app"), []byte("{"), store.Absent); err != nil {
		t.Fatal(err)
	}
	records := journal.New(dir, dir, dir).Unit("staging", "app", tfstate.Backend{})
	if got := Decide(ReadRecords(t.Context(), []journal.Unit{records})[0], record.Fingerprint{}, backend.Listed{Revision: "7"}); got.Unchanged || !strings.HasPrefix(got.Reason, "in doubt") {
		t.Errorf("got %+v", got)
	}
}
