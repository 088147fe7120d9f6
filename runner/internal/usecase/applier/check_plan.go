package applier

import (
	"context"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/plan"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
	"gitlab.com/tfrun/tfrun/runner/internal/model/journal"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/service/gate"
	"gitlab.com/tfrun/tfrun/runner/internal/service/unitrun"
)

// A checkedPlan is a saved plan that is known to be the pinned one.
type checkedPlan struct {
	*record.SavedPlan
	// document is nil if the plan is empty.
	document *plan.Document
	// unreadable says why there is no document, which shuts the policy gate.
	unreadable error
	// stateUnchanged is set if a listing has shown the state at the revision that was planned.
	stateUnchanged bool
	// job is set only if the plan is still to be applied.
	job unitrun.Job
}

func (s *step) hasChanges() bool { return s.plan != nil && s.plan.HasChanges }

// repair is the zero value for a unit that was skipped.
func (s *step) repair() record.Repair {
	if s.plan == nil {
		return record.Repair{}
	}
	return s.plan.Repair
}

func (s *step) changesOutputs() bool {
	return s.plan != nil && (s.plan.ChangesOutputs || s.plan.document != nil && s.plan.document.ChangesOutputs())
}

// checkPlan refuses unless the step's plan still fits the checkout and the engine.
func (a *Applier) checkPlan(ctx context.Context, s *step, state backend.Listed, rules gate.Rules) (*checkedPlan, error) {
	saved, err := s.packed.Unpack()
	if err != nil {
		return nil, err
	}
	if saved.HasChanges && saved.Checkout != "" && saved.Checkout != s.unit.Root() {
		return nil, fault.Refusef("the plan holds paths under %s, but this checkout is %s", saved.Checkout, s.unit.Root()).
			Hintf("use path.module without abspath or path.cwd, or give both jobs one GIT_CLONE_PATH")
	}
	checked := &checkedPlan{SavedPlan: saved, job: unitrun.Job{Unit: s.unit, SeemsUnlocked: !state.Locked && s.record.Record.Locking == nil}}
	checked.stateUnchanged = saved.StateRevision != store.Absent && saved.StateRevision == state.Revision
	if checked.job.Engine, err = a.checkEngine(ctx, s.unit.Unit, saved.Engine); err != nil {
		return nil, err
	}
	if saved.Encrypted && (saved.HasChanges || rules.Digest != "") {
		if checked.job.State, err = checkState(ctx, s.unit, saved); err != nil {
			return nil, err
		}
		if saved.JSON, err = a.Executor.Decrypt(ctx, checked.job, saved); err != nil {
			return nil, fault.Errorf("reading the encrypted plan: %w", fault.Quote(err)).Hintf("give the apply job the same encryption key as the plan job")
		}
	}
	checked.document, checked.unreadable = a.parse(saved)
	return checked, nil
}

// runRules runs the policy rules on the step's plan, and then lets go of its JSON, which can be large.
func runRules(ctx context.Context, rules gate.Rules, s *step) gate.PolicyResult {
	switch {
	case s.plan == nil:
		return rules.Evaluate(ctx, s.unit.Unit, nil)
	case s.plan.unreadable != nil:
		return gate.PolicyResult{Err: s.plan.unreadable}
	}
	result := rules.Evaluate(ctx, s.unit.Unit, s.plan.JSON)
	result.Checks = rules.JudgeChecks(s.unit.Unit, s.plan.Checks)
	s.plan.JSON = nil
	return result
}

// readAppliedPlan reads a plan that an earlier run has applied, to learn whether it changed outputs.
func (a *Applier) readAppliedPlan(packed *journal.PackedPlan) (*checkedPlan, error) {
	saved, err := packed.Unpack()
	if err != nil {
		return nil, err
	}
	applied := &checkedPlan{SavedPlan: saved}
	if !saved.Encrypted {
		applied.document, err = a.parse(saved)
	}
	saved.JSON, saved.PlanFile = nil, nil
	return applied, err
}

func (a *Applier) parse(saved *record.SavedPlan) (*plan.Document, error) {
	if saved.JSON == nil && saved.HasChanges {
		return nil, fault.Errorf("the saved plan of %s in %s has no JSON", saved.Stack, saved.Workspace).Hintf(record.PlanAgain)
	}
	if saved.JSON == nil {
		return nil, nil
	}
	document, err := plan.Parse(saved.JSON)
	if err != nil {
		return nil, err
	}
	a.Masks.AddSecrets(document.Secrets...)
	return document, nil
}

func (a *Applier) checkEngine(ctx context.Context, u *layout.Unit, planned record.Engine) (terraform.Engine, error) {
	here := u.Config().Engine
	if here == planned.Name {
		engine, err := unitrun.FindEngine(ctx, a.Executor.Engines, u.Config(), u.Stack(), planned.Version)
		if err != nil || engine.Version == planned.Version {
			return engine, err
		}
		here += " " + engine.Version
	}
	return terraform.Engine{}, fault.Refusef("the plan was made with the engine %s, but this would run %s", planned, here).
		Hintf("give the plan and the apply the same image, or pin the version in a version file")
}
