package planner

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
	"gitlab.com/tfrun/tfrun/runner/internal/model/journal"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
	"gitlab.com/tfrun/tfrun/runner/internal/service/gate"
	"gitlab.com/tfrun/tfrun/runner/internal/service/skip"
)

// decideSkips fingerprints each task, and finds whether it needs a plan. With whyAll set, each does.
func (p *Planner) decideSkips(ctx context.Context, tasks []*readyTask, rules gate.Rules, whyAll string) {
	tasks = slices.DeleteFunc(slices.Clone(tasks), func(t *readyTask) bool { return !t.plannable() })
	var units []storage.Unit
	var journals []journal.Unit
	for _, t := range tasks {
		units, journals = append(units, t.job.Unit), append(journals, t.job.Unit.Records)
	}

	var reading sync.WaitGroup
	var states map[string]backend.Listed
	var listErr error
	var records []skip.Records
	reading.Go(func() { states, listErr = storage.ListStates(ctx, units) })
	reading.Go(func() { records = skip.ReadRecords(ctx, journals) })
	fingerprints, doubts := p.fingerprints(ctx, tasks, rules)
	reading.Wait()

	for i, t := range tasks {
		state := states[t.job.Unit.State.ID()]
		t.listed, t.record = state.Revision, records[i].Unit
		t.matched, t.sync = records[i].Sync, records[i].Base
		t.job.SeemsUnlocked = listErr == nil && !state.Locked
		t.listedAbsent = listErr == nil && state.Revision == store.Absent
		if rules.Err == nil {
			t.fingerprint = fingerprints[i]
		}
		switch doubt := cmp.Or(doubts[i], rules.Err, listErr); {
		case whyAll != "":
			t.decision = skip.Decision{Reason: whyAll}
		case doubt != nil:
			t.decision = skip.InDoubt(doubt)
		default:
			t.decision = skip.Decide(records[i], *fingerprints[i], state)
		}
	}
}

// fingerprints returns, for each task, its fingerprint or why that is in doubt.
func (p *Planner) fingerprints(ctx context.Context, tasks []*readyTask, rules gate.Rules) (found []*record.Fingerprint, doubts []error) {
	found, doubts = make([]*record.Fingerprint, len(tasks)), make([]error, len(tasks))
	reader := &skip.Reader{Storage: p.Storage}
	_ = flow.Each(tasks, backend.StatesAtOnce, func(i int, t *readyTask) error { // a doubt is no error
		subject := skip.Subject{Unit: t.job.Unit, Purpose: t.scope.purpose(), Engine: t.job.Subject().Engine, Rules: rules.Digest}
		found[i], doubts[i] = reader.Fingerprint(ctx, subject)
		return nil
	})
	return found, doubts
}

// planDrifted takes back the decision to skip each unit that an open drift issue
// names. The drift job may have no right to write that in the records.
func (p *Planner) planDrifted(ctx context.Context, tasks []*readyTask) {
	mayHaveDrifted := func(t *readyTask) bool { return t.decision.Unchanged && !flow.IsReview(t.unit.Workspace()) }
	if !slices.ContainsFunc(tasks, mayHaveDrifted) {
		return
	}
	drifted, err := p.Run.DriftedStacks(ctx)
	if err != nil {
		p.Log.Warn(fault.Errorf("could not read the drift issues, so a stack that has drifted may be skipped: %w", err).Hintf("--all plans every stack"))
	}
	for _, t := range tasks {
		if mayHaveDrifted(t) && slices.Contains(drifted[t.unit.Workspace()], t.unit.Path()) {
			t.decision = skip.Decision{Reason: skip.DriftReason}
		}
	}
}

// markMayRun takes tasks that are each after their upstreams.
func markMayRun(tasks []*readyTask) {
	units, groups := map[*layout.Unit]bool{}, map[*layout.Group]bool{}
	anyMayRun := func(upstreams []*layout.Unit) bool {
		return slices.ContainsFunc(upstreams, func(u *layout.Unit) bool { return units[u] })
	}
	for _, t := range tasks {
		earlier := t.unit.Earlier()
		if _, known := groups[earlier]; !known {
			groups[earlier] = anyMayRun(earlier.Units())
		}
		t.mayRun = !t.decision.Unchanged || groups[earlier] || anyMayRun(t.unit.Needs())
		units[t.unit] = t.mayRun
	}
}
