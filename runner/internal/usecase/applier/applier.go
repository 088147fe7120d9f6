// Package applier is `tfrun apply`.
//
// An apply goes through these steps, each in a file of its own: load.go matches
// the manifest with the checkout, history.go finds what is done already,
// check.go refuses any plan that is not the saved one, workspace.go keeps one
// workspace behind its upstreams, admit.go asks the gates and the user,
// run.go and unit.go apply, and redeploy.go puts the services back.
//
// What is applied is decided from the manifest and the saved plans. The plan
// job's report is only carried on, with the outcomes added by summary.go.
package applier

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/model/checkout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/ci"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
	"gitlab.com/tfrun/tfrun/runner/internal/service/gate"
	"gitlab.com/tfrun/tfrun/runner/internal/service/redeploy"
	"gitlab.com/tfrun/tfrun/runner/internal/service/statelock"
	"gitlab.com/tfrun/tfrun/runner/internal/service/unitrun"
)

// An Applier applies saved plans.
type Applier struct {
	Run        ci.Run
	Layouts    *layout.Loader
	Copies     *checkout.Copies
	Storage    *storage.Opener
	Artifacts  ci.Artifacts
	Executor   *unitrun.Executor
	Locks      *statelock.Locks
	Rescuer    *statelock.Rescuer
	Gates      *gate.Keeper
	Redeployer *redeploy.Redeployer
	Log        *report.Log
	Masks      *report.Masks
}

// A Request says which branch's saved plans to apply.
type Request struct {
	Branch string
	Config *config.Config
	// Workspace, if set, is the full name of the only one to apply.
	Workspace string
	// Yes skips the confirmation.
	Yes bool
	// BreakGlass is the reason for overriding the gates.
	BreakGlass  string
	Parallelism int
	// Bootstrap is for the first apply, before the branches are set up. Only the policy gate is asked.
	Bootstrap bool
}

// A Result is an apply, up to its redeploy.
type Result struct {
	Report *report.Report
	// ChangedNothing is set if it was refused outright. There is then nothing for [Applier.Redeploy] to do.
	ChangedNothing bool
	// Since is the commit that the workspaces had applied before, or "".
	Since string

	redeploys []workspaceRedeploy
	// planID is the manifest's.
	planID string
}

// progress is how far an apply got.
type progress struct {
	presser record.Presser
	notices []string
	// admission is empty unless the gates were asked.
	admission admission
	// stopped is what kept any unit from being tried.
	stopped error
	// outcomes are those of the units that were tried.
	outcomes map[record.UnitName]*outcome
}

// Apply applies the saved plans. It checks every one of them before it applies the first.
//
// It may return a result along with an error. Without a result, the note must be
// left alone, since it may show the apply of this very plan.
func (a *Applier) Apply(ctx context.Context, req Request) (*Result, error) {
	if req.BreakGlass != "" && strings.TrimSpace(req.BreakGlass) == "" {
		return nil, fault.Errorf("--break-glass needs a reason").Hintf("say what the emergency is; the note and the history will show it")
	}
	if req.Workspace != "" {
		if err := req.Config.CheckOwned(req.Branch, req.Workspace); err != nil {
			return nil, err
		}
	}
	if err := ci.CheckMayApply(a.Run, req.Config, req.Branch); err != nil {
		return nil, err
	}
	b, shown, err := a.load(ctx, req)
	if err != nil {
		return nil, err
	}
	// The redeploy comes after the unlock. It can be long, and keeps its own record.
	unlock, err := a.Locks.LockWithoutClearing(ctx, "apply", b.workspaces...)
	if err != nil {
		return nil, err
	}
	defer unlock()
	// The plans come first, since they hold copies of the records that the next steps read.
	fetchPlans(ctx, b.steps)
	for _, w := range b.workspaces {
		a.Locks.ClearLeftovers(ctx, w)
	}
	if err := a.readHistories(ctx, b.steps); err != nil {
		return nil, err
	}
	if err := a.checkEarlierNames(ctx, b); err != nil {
		return nil, err
	}
	pending, err := a.openRedeploys(ctx, b)
	if err != nil {
		return nil, err
	}

	since := b.appliedBefore()
	p, err := a.applyBatch(ctx, req, b, pending)
	rep := a.summarise(shown, b, p, err)
	changedNothing := errors.Is(err, fault.ErrRefused) && (p.stopped != nil || !slices.ContainsFunc(b.steps, p.isApplied))
	return &Result{Report: rep, ChangedNothing: changedNothing, Since: since, redeploys: redeploysOf(b, p, pending), planID: b.origin.Plan}, err
}

func (a *Applier) applyBatch(ctx context.Context, req Request, b batch, pending map[string]*redeploy.Pending) (p progress, err error) {
	if len(b.steps) > 0 && !slices.ContainsFunc(b.steps, (*step).isPending) {
		p.presser = b.steps[len(b.steps)-1].record.Record.Latest.Presser
		a.Log.AlreadyApplied(p.presser.By)
		p.notices = a.warnOfOutdatedButton(ctx, b.origin)
		return p, nil
	}

	p.presser = ci.Presser(ctx, a.Run)
	rules := a.Gates.RulesFor(ctx, a.Run.Facts().Target())
	var ahead sync.WaitGroup
	if !req.Bootstrap {
		ahead.Go(func() { a.lookAheadAtGates(ctx, req, b) })
	}
	p.notices, p.stopped = a.check(ctx, b, rules)
	ahead.Wait()
	if p.stopped == nil && !req.Bootstrap {
		p.stopped = a.checkOrder(ctx, b)
	}
	p.presser.BreakGlass, p.presser.Bootstrap = a.Masks.Typed(req.BreakGlass), req.Bootstrap // the plans' secrets are known now
	if p.stopped == nil {
		p.admission, p.stopped = a.admit(ctx, req, b, p.presser)
	}
	if p.stopped != nil {
		return p, p.stopped
	}
	a.findMovedUpstreams(ctx, b)
	p.outcomes, err = a.applyAll(ctx, b, terms{presser: p.presser, admission: p.admission, rules: rules, masks: a.Masks, redeploys: pending}, req.Parallelism)
	for _, w := range b.workspaces {
		// If this fails, the record still says "applying", which leaves the redeploy pending.
		a.Log.Warn(pending[w.Name].ApplyEnded(context.WithoutCancel(ctx)))
	}
	return p, fault.Worst(append(p.admission.refusals(), err)...)
}

// isApplied tells whether this run, or an earlier one, has applied the step.
func (p progress) isApplied(s *step) bool {
	return s.appliedEarlier || p.outcomes[s.name()].succeeded()
}
