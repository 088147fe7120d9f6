package skip

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
	"gitlab.com/tfrun/tfrun/runner/internal/model/journal"
)

// A Decision says whether a unit can be skipped, and why or why not.
type Decision struct {
	Unchanged bool
	Reason    string
}

// Records are what is known of a unit from earlier runs.
type Records struct {
	// Unit is nil if it could not be read.
	Unit *record.Unit
	Sync record.Sync
	// Base is for [MarkInSync].
	Base record.SyncBase

	err error
}

// ReadRecords reads those of each unit, side by side.
func ReadRecords(ctx context.Context, units []journal.Unit) []Records {
	all, unitErrs := make([]Records, len(units)), make([]error, len(units))
	var reads []func()
	for i, u := range units {
		r := &all[i]
		reads = append(reads, func() { r.Sync, r.Base, r.err = u.SyncWithBase(ctx) }, func() {
			var entry *journal.UnitRecord
			if entry, unitErrs[i] = u.Read(ctx); unitErrs[i] == nil {
				r.Unit = entry.Record
			}
		})
	}
	_ = flow.Each(reads, store.RequestsAtOnce, func(_ int, read func()) error { // an error is a reason to plan
		read()
		return nil
	})
	for i := range all {
		all[i].err = cmp.Or(all[i].err, unitErrs[i])
	}
	return all
}

// DriftReason is why a unit that has drifted is planned.
const DriftReason = "a drift check found that the cloud has changed"

// InDoubt is the decision when something could not be found out, which is a reason to plan.
func InDoubt(err error) Decision { return Decision{Reason: "in doubt: " + err.Error()} }

// Decide compares a unit's fingerprint and state with those that were last in sync.
func Decide(records Records, now record.Fingerprint, state backend.Listed) Decision {
	if state.Locked {
		return Decision{Reason: "its state is locked"} // by a run that may change it, or by a dead job, whose lock a plan releases
	}
	if records.err != nil {
		return InDoubt(records.err)
	}
	known, applies := records.Sync, records.Unit
	if len(known.Commits) == 0 || state.Revision == store.Absent {
		return Decision{Reason: "tfrun has no record of an apply, or of a plan without changes"}
	}
	if known.Fingerprint == nil {
		return Decision{Reason: "its last plan was denied, or its inputs were in doubt"}
	}
	if changed := whatChanged(known, now, state.Revision); len(changed) > 0 {
		return Decision{Reason: strings.Join(changed, " and ") + " changed"}
	}
	if known.Drifted {
		return Decision{Reason: DriftReason}
	}
	if applies.Unfinished() || applies.Retired() || applies.Risks().Any() || applies.HooksPending || known.AwaitsUpstream {
		return Decision{Reason: "its last plan or apply left work to do"}
	}
	return Decision{Unchanged: true, Reason: fmt.Sprintf("nothing that it reads has changed since commit %.8s", known.Commits[0])}
}

func whatChanged(known record.Sync, now record.Fingerprint, state store.Revision) (changed []string) {
	was := known.Fingerprint
	for _, part := range []struct {
		name    string
		differs bool
	}{
		{"its files", was.Files != now.Files || was.Managed != now.Managed},
		{"its variables from the environment", was.Variables != now.Variables},
		{"its hooks or their inputs", was.Hooks != now.Hooks},
		{"the engine", was.Engine != now.Engine},
		{"an upstream's outputs", was.Upstreams != now.Upstreams},
		{"the rules", was.Rules != now.Rules},
		{"its state", was.Backend != now.Backend || known.State != state},
	} {
		if part.differs {
			changed = append(changed, part.name)
		}
	}
	return changed
}
