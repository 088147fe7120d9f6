package skip

import (
	"context"
	"fmt"
	"strings"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
	"gitlab.com/tfrun/tfrun/runner/internal/model/journal"
)

// A Decision says whether a unit can be skipped, and why or why not.
type Decision struct {
	Unchanged bool
	Reason    string
	// Record is the unit's, if it is unchanged.
	Record *record.Unit
	// Sync is for [MarkInSync].
	Sync record.SyncBase
}

// DriftReason is why a unit that has drifted is planned.
const DriftReason = "a drift check found that the cloud has changed"

// InDoubt is the decision when something could not be found out, which is a reason to plan.
func InDoubt(err error) Decision { return Decision{Reason: "in doubt: " + err.Error()} }

// Decide compares a unit's fingerprint and state with those that were last in sync.
func Decide(ctx context.Context, records journal.Unit, now record.Fingerprint, state backend.Listed) Decision {
	if state.Locked {
		return Decision{Reason: "its state is locked"} // by a run that may change it, or by a dead job, whose lock a plan releases
	}
	if state.Revision == store.Absent {
		return Decision{Reason: neverInSync}
	}
	known, base, err := records.SyncWithBase(ctx)
	if err != nil {
		return InDoubt(err)
	}
	decision := compare(ctx, records, known, now, state)
	decision.Sync = base
	return decision
}

const neverInSync = "tfrun has no record of an apply, or of a plan without changes"

func compare(ctx context.Context, records journal.Unit, known record.Sync, now record.Fingerprint, state backend.Listed) Decision {
	if len(known.Commits) == 0 {
		return Decision{Reason: neverInSync}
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
	applies, err := records.Read(ctx)
	if err != nil {
		return InDoubt(err)
	}
	if applies.Record.Unfinished() || applies.Record.Retired() || applies.Record.Risks().Any() || applies.Record.HooksPending || known.AwaitsUpstream {
		return Decision{Reason: "its last plan or apply left work to do"}
	}
	return Decision{Unchanged: true, Reason: fmt.Sprintf("nothing that it reads has changed since commit %.8s", known.Commits[0]), Record: applies.Record}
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
