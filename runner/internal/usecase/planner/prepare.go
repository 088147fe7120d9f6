package planner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
	"gitlab.com/tfrun/tfrun/runner/internal/service/gate"
	"gitlab.com/tfrun/tfrun/runner/internal/service/skip"
	"gitlab.com/tfrun/tfrun/runner/internal/service/statelock"
	"gitlab.com/tfrun/tfrun/runner/internal/service/unitrun"
)

// A workload is all that is known before any engine runs.
type workload struct {
	// into is the target of the merge that is previewed, or "".
	into    string
	scopes  []*scope
	rules   gate.Rules
	tasks   []*readyTask
	notices []string
	orphans []report.Orphan
	// whole is a digest of what parallel jobs have divided.
	whole string
}

// A readyTask is a task with what was read for it.
type readyTask struct {
	task
	// err says why it cannot be planned.
	err error
	job unitrun.Job

	// fingerprint is nil when what the unit reads is in doubt.
	fingerprint *record.Fingerprint
	decision    skip.Decision
	// listed is the revision of its state that the decision went by.
	listed store.Revision
	// sync is its record of what it has matched, as far as that was read.
	sync record.SyncBase
	// mayRun is false when neither it nor any upstream has changed. Its state is then not read.
	mayRun bool

	// missingUpstream is a unit that it reads, which is outside this plan and has no state yet.
	missingUpstream *layout.Unit

	// record is nil if it could not be read, as a preview may have no right to.
	record *record.Unit
	// unsaved says that a rescued state waits for `tfrun recover`.
	unsaved error
}

// prepare works out what to plan, and checks all that can be checked without the
// engine, so that bad input stops the run before it writes anything. With an
// error, the workload still has the notices so far.
func (p *Planner) prepare(ctx context.Context, req Request, share *Share) (work workload, err error) {
	work.into = p.mergeTarget(ctx, req)
	if work.scopes, work.notices, err = p.chooseScopes(ctx, req, work.into); err != nil {
		return work, err
	}
	work.rules = p.Gates.RulesFor(ctx, p.askedTarget(req))
	if work.rules.Notice != "" {
		work.notices = append(work.notices, work.rules.Notice)
	}
	p.maskVariables(work.scopes)
	if req.Workspace != "" {
		if err := work.scopes[0].narrow(req.Workspace); err != nil {
			return work, err
		}
	}

	tasks, notices, err := listTasks(req, work.scopes)
	work.notices = append(work.notices, notices...)
	if err != nil {
		return work, err
	}
	total := len(tasks)
	if share != nil {
		work.whole = digestOfWhole(work.scopes, tasks)
		tasks = share.take(tasks)
	}
	if work.tasks, err = p.prepareTasks(ctx, tasks, work.rules, whyNoSkipping(req)); err != nil {
		return work, err
	}
	if req.Workspace != "" {
		work.notices = append(work.notices, p.lookAtOtherWorkspaces(ctx, work.tasks)...)
	}
	if len(req.Stacks) == 0 && !req.Repair.Partial() && (share == nil || share.Index == 1) {
		var retiring []*readyTask
		if work.orphans, retiring, err = p.findOrphans(ctx, work.scopes, total); err != nil {
			return work, err
		}
		work.tasks = append(work.tasks, retiring...)
	}
	p.copyForNewStates(ctx, work.tasks)
	return work, p.checkOwners(ctx, work.tasks)
}

// maskVariables hides the sensitive variables even of the units that this job leaves out.
func (p *Planner) maskVariables(scopes []*scope) {
	for _, s := range scopes {
		for _, u := range s.Units {
			if u.Err() == nil {
				p.Masks.AddSecrets(u.Stack().Secrets(u.Workspace(), p.Layouts.Env)...)
			}
		}
	}
}

func (p *Planner) prepareTasks(ctx context.Context, tasks []task, rules gate.Rules, whyAll string) ([]*readyTask, error) {
	var ready []*readyTask
	for _, t := range tasks {
		opened, err := p.open(ctx, t)
		if err != nil {
			return nil, err
		}
		ready = append(ready, opened)
	}
	p.decideSkips(ctx, ready, rules, whyAll)
	p.planDrifted(ctx, ready)

	markMayRun(ready)
	return ready, flow.Each(ready, store.RequestsAtOnce, func(_ int, t *readyTask) error { return p.readState(ctx, t) })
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

// open finds the unit's storage and its engine.
func (p *Planner) open(ctx context.Context, t task) (ready *readyTask, err error) {
	ready = &readyTask{task: t, err: t.unplannable(), mayRun: true}
	if !ready.plannable() {
		return ready, nil
	}
	if ready.job.Unit, err = p.Storage.Unit(ctx, t.scope.purpose(), t.unit); err != nil {
		return nil, err
	}
	ready.job.Engine, err = p.Executor.Engine(ctx, t.unit)
	return ready, err
}

// plannable is false for a unit whose failure is its own, and not the whole run's.
func (t *readyTask) plannable() bool { return t.err == nil }

// decideSkips fingerprints each task, and finds whether it needs a plan. With whyAll set, each does.
func (p *Planner) decideSkips(ctx context.Context, tasks []*readyTask, rules gate.Rules, whyAll string) {
	tasks = slices.DeleteFunc(slices.Clone(tasks), func(t *readyTask) bool { return !t.plannable() })
	var units []storage.Unit
	for _, t := range tasks {
		units = append(units, t.job.Unit)
	}
	states, listErr := storage.ListStates(ctx, units)
	reader := &skip.Reader{Storage: p.Storage}

	_ = flow.Each(tasks, store.RequestsAtOnce, func(_ int, t *readyTask) error { // a doubt is no error
		subject := skip.Subject{Unit: t.job.Unit, Purpose: t.scope.purpose(), Engine: t.job.Subject().Engine, Rules: rules.Digest}
		fingerprint, err := reader.Fingerprint(ctx, subject)
		if rules.Err == nil {
			t.fingerprint = fingerprint
		}
		state := states[t.job.Unit.State.ID()]
		t.job.SeemsUnlocked = listErr == nil && !state.Locked
		switch doubt := cmp.Or(err, rules.Err, listErr); {
		case whyAll != "":
			t.decision = skip.Decision{Reason: whyAll}
		case doubt != nil:
			t.decision = skip.InDoubt(doubt)
		default:
			t.decision = skip.Decide(ctx, t.job.Unit.Records, *fingerprint, state)
			t.listed, t.record, t.sync = state.Revision, t.decision.Record, t.decision.Sync
			return nil
		}
		if !t.preview() {
			_, t.sync, _ = t.job.Unit.Records.SyncWithBase(ctx) // a wrong one costs only requests
		}
		return nil
	})
}

// readState reads the unit's state and its record, if it may be planned.
func (p *Planner) readState(ctx context.Context, t *readyTask) (err error) {
	if !t.plannable() || !t.mayRun {
		return nil
	}
	u := t.job.Unit
	var reading sync.WaitGroup
	if t.record == nil {
		reading.Go(func() {
			if entry, err := u.Records.Read(ctx); err == nil { // the apply checks the record again, so a plan can do without it
				t.record = entry.Record
			}
		})
	}
	t.job.State, err = p.Executor.LoadState(ctx, u)
	reading.Wait()
	if err != nil {
		return err
	}
	if t.record != nil && t.record.Unfinished() {
		err := p.Rescuer.CheckNoneWaits(ctx, u, t.record.Latest)
		if errors.Is(err, fault.ErrRefused) && !errors.Is(err, statelock.ErrUnchecked) {
			t.unsaved = err
			p.Log.Warn(err)
		}
	}
	return nil
}

// copyForNewStates makes the copy in which units without a state are previewed,
// before any engine has left files in the checkout.
func (p *Planner) copyForNewStates(ctx context.Context, tasks []*readyTask) {
	for _, t := range tasks {
		if t.plannable() && t.mayRun && t.preview() && !t.job.State.Exists() {
			_, t.err = p.Copies.Disposable(ctx, t.unit.Root())
		}
	}
}
