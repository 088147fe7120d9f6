package applier

import (
	"context"
	"errors"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/plan"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/service/statelock"
	"gitlab.com/tfrun/tfrun/runner/internal/service/unitrun"
)

// applyOnce uses the plan up, unless the engine stops before it begins.
func (a *Applier) applyOnce(ctx context.Context, s *unitrun.Session, o assignment, changes []plan.Change) (applied unitrun.Applied, err error) {
	// The record is written as if the job were about to be killed. Any other ending amends it.
	previous, started := o.record.Record.Latest, o.attempt
	started.MayHaveSealed = a.Rescuer.MaySeal(o.unit)
	started.Risks = risksOf(changes)
	hooksWerePending := o.record.Record.HooksPending
	o.record.Record.HooksPending = len(o.unit.Hooks().At(config.AfterApply)) > 0
	intent, earlierIntent := a.Locks.NewIntent(ctx, o.unit, o.unit.State), o.record.Record.Locking
	o.record.Record.Locking = intent.Record()
	if err := o.writeAttempt(ctx, started, record.Started); err != nil {
		return applied, err
	}

	applied, touched, lockMayStay, err := o.runEngine(ctx, s, intent)
	switch {
	case lockMayStay:
		o.record.Record.Locking = intent.Record()
	case touched:
		o.record.Record.Locking = nil
	default:
		o.record.Record.Locking = earlierIntent
	}

	log := a.Log.For(o.unit)
	if err == nil && o.record.Record.HooksPending {
		log.Warn(o.unit.Records.Write(ctx, o.record)) // the intent must not outlast the lock by as long as the hooks take
	}
	switch {
	case err == nil:
		err = o.runAfterApply(ctx, s)
		if err == nil {
			o.setLatest(o.attempt, record.Succeeded)
		} else {
			o.setLatest(o.attempt, record.Failed)
		}
		made := record.SetOf(started.AtRisk)
		o.record.Record.Earlier = o.unit.RisksOutside(applied.State, o.record.Record).Without(func(address string) bool { return made[address] })
	case !touched:
		o.record.Record.Latest, o.record.Record.HooksPending = previous, hooksWerePending
	default:
		o.setLatest(afterFailure(started, applied.Output, err, a.Masks.Address), record.Failed)
		if fault.Hint(err) == "" {
			err = fault.Errorf("%w", err).Hintf("%s", failureHint(applied.Output))
		}
	}
	if err := o.unit.Records.Write(context.WithoutCancel(ctx), o.record); err != nil {
		// The record still says "started", so the plan cannot be applied twice.
		log.Warn(fault.Errorf("%w", err).Hintf("a retry of this job will be refused; plan again instead"))
	}
	if errors.Is(err, terraform.ErrStale) {
		return applied, errStateChanged
	}
	return applied, err
}

// runEngine marks the redeploy pending, and applies. Touched is set if that may have changed anything.
func (o assignment) runEngine(ctx context.Context, s *unitrun.Session, intent statelock.Intent) (applied unitrun.Applied, touched, lockMayStay bool, err error) {
	apply := func() (err error) {
		if err := o.redeploy.MarkPending(ctx, o.planID, o.pin.Stack); err != nil {
			return err
		}
		applied, err = s.Apply(ctx)
		touched = mayHaveChanged(applied, o.plan.State, err)
		return err
	}
	lockMayStay, err = intent.Run(ctx, apply, func() bool { return !applied.MayBeLocked })
	if touched {
		o.redeploy.NoteChange()
	}
	return applied, touched, lockMayStay, err
}

func failureHint(out terraform.Output) string {
	if !out.Concluded() {
		return "the engine died before it had saved its work; plan again, and the new plan names what may exist outside the state"
	}
	return "fix the cause, then plan again for the rest; what was done is in the state"
}

// risksOf returns what an apply of the changes may leave outside the state.
func risksOf(changes []plan.Change) (risks record.Risks) {
	for _, c := range changes {
		if c.MakesSomething() {
			risks.AtRisk = append(risks.AtRisk, c.Address)
		}
		if c.Action == plan.Replace {
			risks.Replacing = append(risks.Replacing, c.Address)
		}
	}
	return risks
}

// mayHaveChanged is false only for an engine that provably failed before it changed anything.
func mayHaveChanged(applied unitrun.Applied, before tfstate.Version, err error) bool {
	if err == nil || applied.Began || errors.Is(err, statelock.ErrUnsaved) {
		return true
	}
	turnedAway := errors.Is(err, terraform.ErrLocked) || errors.Is(err, terraform.ErrStale)
	return !turnedAway && applied.State.Version != before
}

// afterFailure narrows what is at risk to what the engine was seen to leave unfinished.
func afterFailure(attempt record.Apply, out terraform.Output, err error, maskAddress func(string) string) record.Apply {
	unsaved := errors.Is(err, statelock.ErrUnsaved)
	attempt.MayHaveSealed = attempt.MayHaveSealed && unsaved
	attempt.Complete = errors.Is(err, terraform.ErrOnlyUnsaved)
	// An engine that died saved nothing, whatever it had finished.
	if unsaved || !out.Concluded() {
		return attempt
	}
	attempt.Risks = attempt.Without(func(address string) bool {
		unfinished := slices.ContainsFunc(out.Unfinished, func(other string) bool { return maskAddress(other) == address })
		return !errors.Is(err, terraform.ErrInterrupted) || !unfinished
	})
	return attempt
}

func (s *step) setLatest(attempt record.Apply, outcome record.Outcome) {
	attempt.Outcome = outcome
	s.record.Record.Latest, s.record.Record.Destroying = &attempt, false
	if outcome == record.Succeeded && !attempt.Repair.Partial() {
		s.record.Record.Applied = &attempt
	}
}

// writeAttempt writes the attempt to the unit's record. Of two jobs that hold one plan, only one gets through.
func (s *step) writeAttempt(ctx context.Context, attempt record.Apply, outcome record.Outcome) error {
	s.setLatest(attempt, outcome)
	err := s.unit.Records.Write(ctx, s.record)
	if errors.Is(err, store.ErrConflict) {
		return fault.Refusef("another apply got there first").Hintf("see how that one ends; if anything is left, plan again")
	}
	return err
}
