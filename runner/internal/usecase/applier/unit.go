package applier

import (
	"context"
	"errors"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/plan"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
	"gitlab.com/tfrun/tfrun/runner/internal/model/ci"
	"gitlab.com/tfrun/tfrun/runner/internal/model/journal"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
	"gitlab.com/tfrun/tfrun/runner/internal/service/gate"
	"gitlab.com/tfrun/tfrun/runner/internal/service/redeploy"
	"gitlab.com/tfrun/tfrun/runner/internal/service/skip"
	"gitlab.com/tfrun/tfrun/runner/internal/service/unitrun"
)

// An assignment is all that applying one unit needs to know.
type assignment struct {
	*step
	// attempt is what the unit's record will say.
	attempt record.Apply
	// movedUpstream has changed its outputs, in this run, the one that it retries, or another workspace's. It is nil if none has.
	movedUpstream *layout.Unit
	workspace     *layout.Workspace
	rules         gate.Rules
	// redeploy is nil in a workspace that redeploys nothing. planID is what it is marked pending for.
	redeploy *redeploy.Pending
	planID   string
}

func newAssignment(b batch, t terms, s *step, after []int) assignment {
	admitted := t.admission.of(s.pin.Workspace)
	o := assignment{step: s, workspace: admitted.workspace.Workspace, rules: t.rules, redeploy: t.redeploys[s.pin.Workspace], planID: b.origin.Plan}
	o.attempt = record.Apply{Origin: s.origin, Presser: t.presser, RetiredFrom: s.pin.RetiredFrom}
	o.attempt.Overridden = admitted.verdicts.Overridden()
	o.attempt.Repair = t.masks.Repair(s.repair())
	o.movedUpstream = s.movedOutside
	if at := slices.IndexFunc(after, func(j int) bool { return b.steps[j].changesOutputs() }); at >= 0 && !s.retires() {
		o.movedUpstream = b.steps[after[at]].unit.Unit
	}
	return o
}

// An outcome is what came of an assignment.
type outcome struct {
	// replan is nil unless the unit was planned again.
	replan *replan
	// diagnostics are the engine's, and state is the revision that the unit was left with.
	diagnostics []terraform.Diagnostic
	state       store.Revision

	problems []report.Problem
	err      error
}

// succeeded is false for a unit that was not tried, whose outcome is nil.
func (o *outcome) succeeded() bool { return o != nil && o.err == nil }

// keepRisks carries over what earlier applies may have left outside the state.
// The new attempt is about to replace the latest of them in the record.
func (s *step) keepRisks() {
	var state storage.Snapshot // a skipped unit's has not been read
	if s.plan != nil {
		state = s.plan.job.State
	}
	s.record.Record.SetRisks(s.unit.RisksOutside(state, s.record.Record))
}

func (a *Applier) applyUnit(ctx context.Context, o assignment) *outcome {
	out := &outcome{}
	o.keepRisks()
	var err error
	switch {
	case !o.pin.Skipped():
		err = a.applyWithHistory(ctx, o, out)
	case o.movedUpstream != nil:
		err = unitRefusal{fault.Refusef("it was skipped, but %s has changed its outputs", o.movedUpstream).Hintf(record.PlanAgain)}
	default:
		err = o.writeAttempt(ctx, o.attempt, record.Succeeded) // so that status and drift go by this commit
	}
	out.problems, out.err = unitrun.Conclude(a.Log, report.Applying, o.unit.Unit, out.diagnostics, err)
	return out
}

// applyWithHistory applies the unit's plan between two entries of the history.
func (a *Applier) applyWithHistory(ctx context.Context, o assignment, out *outcome) error {
	log, outline := a.Log.For(o.unit), a.outline(o.step)
	event := ci.NewEvent(ctx, a.Run, "apply", o.pin.Workspace, o.pin.Stack)
	event.Commit, event.Counts, event.Repair = o.attempt.SourceCommit, &outline.Counts, o.attempt.Repair
	event.BreakGlass, event.Bootstrap, event.Override = o.attempt.BreakGlass, o.attempt.Bootstrap, o.attempt.BreakGlass != ""
	if err := o.unit.Records.AddEvent(ctx, event); err != nil {
		return err
	}

	err := a.applyPlan(ctx, o, outline.Changes, out)
	ending := journal.OutcomeOf(err)
	if errors.As(err, &unitRefusal{}) {
		ending = record.Refused
	}
	log.Warn(o.unit.Records.EndEvent(ctx, event, ending))
	if err != nil || o.retires() || o.repair().Partial() {
		return err
	}

	match := journal.Match{Commit: o.attempt.Commit, Fingerprint: o.plan.Fingerprint, State: out.state}
	if out.replan != nil {
		match.Fingerprint = out.replan.fingerprint
	}
	log.Warn(skip.MarkInSync(context.WithoutCancel(ctx), o.unit, match, o.plan.Sync)) // losing that costs only a plan
	return nil
}

func (a *Applier) applyPlan(ctx context.Context, o assignment, changes []plan.Change, out *outcome) (err error) {
	job := o.plan.job
	out.state = job.State.Revision
	if !o.plan.HasChanges && o.movedUpstream == nil && !o.record.Record.HooksPending {
		return o.writeAttempt(ctx, o.attempt, record.Succeeded)
	}
	defer a.Log.Begin(report.Work{Doing: report.Applying, Unit: o.unit})()

	// Checked again before init, which would bring a deleted workspace back.
	if job.State, err = checkState(ctx, o.unit, o.plan.SavedPlan); err != nil {
		return err
	}
	out.state = job.State.Revision
	return a.Executor.Resume(ctx, job, o.plan.SavedPlan, o.plan.document, func(s *unitrun.Session) (err error) {
		hasChanges := o.plan.HasChanges
		if o.movedUpstream != nil {
			if out.replan, out.diagnostics, err = a.planAgain(ctx, s, o); err != nil {
				return err
			}
			hasChanges = out.replan.hasChanges
		}
		if !hasChanges {
			return o.finishWithoutChanges(ctx, s)
		}
		if err := s.RunHooks(ctx, config.BeforeApply, o.retires()); err != nil {
			return fault.Errorf("%w", err).Hintf("nothing was applied; fix the cause, then retry the job")
		}
		// The engine itself refuses a state that has moved on. If more than init has happened since the check, tfrun checks again too.
		justChecked := job.SeemsUnlocked && out.replan == nil && len(o.unit.Hooks()) == 0
		return a.Locks.WhenFree(ctx, o.unit, job.SeemsUnlocked, func() error {
			if !justChecked {
				if _, err := checkState(ctx, o.unit, o.plan.SavedPlan); err != nil {
					return err
				}
			}
			justChecked = false
			applied, err := a.applyOnce(ctx, s, o, changes)
			out.diagnostics, out.state = applied.Diagnostics, applied.State.Revision
			return err
		})
	})
}
