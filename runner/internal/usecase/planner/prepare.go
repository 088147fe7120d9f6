package planner

import (
	"context"
	"errors"
	"sync"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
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
	// listedAbsent is set if the listing has shown that it has no state.
	listedAbsent bool
	// matched is what it was last in sync with, and sync is for recording that it matches this commit.
	matched record.Sync
	sync    record.SyncBase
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
// error, the workload still has the notices so far. What it leaves running is in ahead.
func (p *Planner) prepare(ctx context.Context, req Request, share *Share, ahead *sync.WaitGroup) (work workload, err error) {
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
	p.startLoadingTarget(ctx, work.into, ahead)
	if work.tasks, err = p.prepareTasks(ctx, tasks, work.rules, whyNoSkipping(req)); err != nil {
		return work, err
	}
	if req.Workspace != "" {
		work.notices = append(work.notices, p.lookAtOtherWorkspaces(ctx, work.tasks)...)
	}
	var retiring []*readyTask
	err = flow.Together(
		func() error {
			return flow.Each(work.tasks, store.RequestsAtOnce, func(_ int, t *readyTask) error { return p.readState(ctx, t) })
		},
		func() (err error) {
			if len(req.Stacks) == 0 && !req.Repair.Partial() && (share == nil || share.Index == 1) {
				work.orphans, retiring, err = p.findOrphans(ctx, work.scopes, total)
			}
			return err
		},
	)
	if err != nil {
		return work, err
	}
	work.tasks = append(work.tasks, retiring...)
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
	return ready, nil
}

// open finds the unit's storage and its engine.
func (p *Planner) open(ctx context.Context, t task) (ready *readyTask, err error) {
	ready = &readyTask{task: t, err: t.unplannable(), mayRun: true}
	if !ready.plannable() {
		return ready, nil
	}
	// For the first unit, each of these has to wait: for the bucket, and for the engine's version.
	return ready, flow.Together(
		func() (err error) {
			ready.job.Unit, err = p.Storage.Unit(ctx, t.scope.purpose(), t.unit)
			return err
		},
		func() (err error) {
			ready.job.Engine, err = p.Executor.Engine(ctx, t.unit)
			return err
		},
	)
}

// plannable is false for a unit whose failure is its own, and not the whole run's.
func (t *readyTask) plannable() bool { return t.err == nil }

// readState reads the unit's state, if it may be planned.
func (p *Planner) readState(ctx context.Context, t *readyTask) (err error) {
	if !t.plannable() || !t.mayRun {
		return nil
	}
	u := t.job.Unit
	if t.listedAbsent {
		err = p.Executor.CheckNoStateElsewhere(ctx, u)
	} else {
		t.job.State, err = p.Executor.LoadState(ctx, u)
	}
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
