package planner

import (
	"cmp"
	"context"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
	"gitlab.com/tfrun/tfrun/runner/internal/service/gate"
	"gitlab.com/tfrun/tfrun/runner/internal/service/unitrun"
)

// An outcome is what came of a task.
type outcome struct {
	*readyTask
	// reason says why it was planned, skipped or deferred.
	reason            string
	skipped, deferred bool
	// provisional is set when an upstream's outputs are about to change.
	provisional bool

	plan   unitrun.Plan
	policy gate.PolicyResult
	pin    record.Pin
	// waiting are the addresses whose changes the merge's target has already.
	waiting []string

	problems []report.Problem
	// failure is nil unless the plan failed.
	failure error
}

// planAll plans every unit, whether or not an earlier one failed. It returns the outcomes of all but the borrowed ones.
func (p *Planner) planAll(ctx context.Context, req Request, work workload) []*outcome {
	slots := make([]unitrun.Slot, len(work.tasks))
	for i, t := range work.tasks {
		slots[i] = unitrun.Slot{Unit: t.unit, Idle: !t.mayRun}
	}
	outcomes := make([]*outcome, len(slots))
	unitrun.RunAll(p.Log, report.Planning, slots, req.Parallelism, func(i int, after []int) {
		var upstreams []*outcome
		for _, j := range after {
			if !outcomes[j].skipped { // a skipped unit has no effect on the next
				upstreams = append(upstreams, outcomes[j])
			}
		}
		outcomes[i] = p.planUnit(ctx, req.Origin, work.rules, work.tasks[i], upstreams)
	})
	return slices.DeleteFunc(outcomes, func(o *outcome) bool { return o.borrowed })
}

func (p *Planner) planUnit(ctx context.Context, origin record.Origin, rules gate.Rules, t *readyTask, upstreams []*outcome) *outcome {
	o := &outcome{readyTask: t, reason: t.decision.Reason}
	if at := slices.IndexFunc(upstreams, (*outcome).changesOutputs); at >= 0 {
		o.provisional = true
		if t.decision.Unchanged {
			o.reason = upstreams[at].unit.String() + " changes outputs"
		}
	}
	doing := report.Planning
	if t.preview() {
		doing = report.Previewing
	}

	var err error
	switch waitsFor := cmp.Or(whyDeferUnplanned(t.unit, upstreams), t.whyDeferForOtherWorkspace()); {
	case !t.plannable():
		err = t.err
	case ctx.Err() != nil:
		err = terraform.ErrInterrupted
	case waitsFor != "":
		o.deferred, o.reason = true, waitsFor
	case t.decision.Unchanged && !o.provisional:
		o.skipped = true
		o.pin = record.Pin{Subject: t.job.Subject(), Follows: t.record.LatestPlan(), Unchanged: t.listed}
	default:
		end := p.Log.Begin(report.Work{Doing: doing, Unit: t.unit, Commit: t.unit.Commit(), ForAnotherShare: t.borrowed})
		err = p.runEngine(ctx, origin, rules, o)
		end()
	}
	o.plan.JSON = nil // it can be large, and every outcome lasts to the end

	o.problems, o.failure = unitrun.Conclude(p.Log, doing, t.unit, o.plan.Diagnostics, err)
	if waitsFor := whyDeferFailed(t.unit, upstreams, err); waitsFor != "" {
		o.deferInsteadOfFailing(waitsFor)
	}
	return o
}

func (o *outcome) changesOutputs() bool { return o.plan.ChangesOutputs() }

// runEngine fills in the outcome's plan and what the rules say of it, and saves the plan unless it is a preview.
func (p *Planner) runEngine(ctx context.Context, origin record.Origin, rules gate.Rules, o *outcome) (err error) {
	options := unitrun.PlanOptions{Destroy: o.retire, Repair: o.repair, AlwaysRead: rules.Digest != ""}
	checks, root := rules.Checks()
	options.Checks = &unitrun.Checks{All: checks, Root: root}
	checkPolicy := func() {
		p.Log.For(o.unit).Status(report.CheckingPolicy)
		o.policy = rules.Evaluate(ctx, o.unit, o.plan.JSON)
		o.policy.Checks = rules.JudgeChecks(o.unit, o.plan.Checks)
	}
	if o.preview() {
		if o.plan, err = p.Executor.Preview(ctx, o.job, options); err == nil {
			checkPolicy()
		}
		return err
	}

	options.Pin = true
	if err := recordBeforePlan(ctx, origin, o); err != nil {
		return err
	}
	return p.Executor.Run(ctx, o.job, func(s *unitrun.Session) (err error) {
		if err := s.Init(ctx); err != nil {
			return err
		}
		if o.plan, err = s.Plan(ctx, options); err != nil {
			return err
		}
		checkPolicy()
		o.pin, err = p.save(ctx, s, origin, o)
		return err
	})
}
