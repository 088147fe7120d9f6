package runner

import (
	"context"
	"errors"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
)

func (a *application) applyStep(ctx context.Context, s *step) (said []terraform.Diagnostic, err error) {
	attempt := record.Apply{Origin: s.origin, Presser: a.rep.Apply.Presser}
	attempt.Passed = a.passed(s.workspace)
	upstream := s.movedUpstream()
	if s.pin.Unchanged != 0 && upstream != nil {
		return nil, unitRefusal{fault.Refusef("it was skipped, but %s has changed its outputs", upstream).Hintf(planAgain)}
	} else if s.pin.Unchanged != 0 {
		return nil, s.begin(ctx, attempt, record.Succeeded) // so that status and drift go by this commit
	}
	event := a.newEvent(ctx, "apply", s.workspace, s.path)
	event.Commit, event.Counts = attempt.SourceCommit, &s.shown.Counts
	event.BreakGlass, event.Bootstrap, event.Override = attempt.BreakGlass, attempt.Bootstrap, attempt.BreakGlass != ""
	if err := addEvent(ctx, s.records, event); err != nil {
		return nil, err
	}
	defer func() {
		a.endEvent(ctx, s.records, event, err)
		if err == nil && s.pin.RetiredFrom == "" {
			a.noteInSync(context.WithoutCancel(ctx), s.unit, attempt.Commit, s.saved.Fingerprint, s.matched)
		}
	}()
	if !s.saved.HasChanges && upstream == nil {
		return nil, s.begin(ctx, attempt, record.Succeeded)
	}

	defer a.console.Step("Applying "+s.String(), false)()
	env := applyEnv(s.env, s.stack, s.saved)
	a.secrets.Add(s.stack.Secrets(s.workspace, env)...)
	err = a.inSession(s.unit, s.engine, env, func(session *session) error {
		// Checked again before init, which would bring a deleted workspace back.
		current, err := a.checkState(ctx, s)
		if err != nil {
			return err
		}
		session.applying = true
		if err := session.expectLateOutputs(s.document); err != nil {
			return err
		}
		if err := a.restorePlan(ctx, session, s.saved, current.exists()); err != nil {
			return err
		}
		if upstream != nil {
			var changes bool
			if said, changes, err = a.planAgain(ctx, session, s, upstream); err != nil {
				return err
			} else if !changes {
				return s.begin(ctx, attempt, record.Succeeded)
			}
		}
		return a.whenUnlocked(ctx, s.unit, func() (err error) {
			said, err = a.applyOnce(ctx, session, attempt, s)
			return err
		})
	})
	return said, err
}

// applyOnce uses the plan up, unless the engine stops before it begins.
func (a *application) applyOnce(ctx context.Context, session *session, attempt record.Apply, s *step) ([]terraform.Diagnostic, error) {
	if _, err := a.checkState(ctx, s); err != nil {
		return nil, err
	}
	// Written as if the job were about to be killed. Any other ending amends it.
	previous, started := s.ledger.Latest, attempt
	started.MayHaveSealed = a.job != nil && len(s.config.RescueRecipients) > 0
	for _, c := range s.shown.Changes {
		if c.MakesSomething() {
			started.AtRisk = append(started.AtRisk, c.Address)
		}
	}
	if err := s.begin(ctx, started, record.Started); err != nil {
		return nil, err
	}

	var out terraform.Output
	untouched := true
	err := s.debt.incur(ctx, a.origin.Plan, s.path)
	if err == nil {
		var after state
		out, after, err = a.applyPlanFile(ctx, a.work, session, s.saved.State)
		s.matched = after.generation
		turnedAway := errors.Is(err, terraform.ErrLocked) || errors.Is(err, terraform.ErrStale)
		untouched = err != nil && !out.Began && !errors.Is(err, errUnsaved) && (turnedAway || after.Version == s.saved.State)
		if debtErr := s.debt.applyEnded(context.WithoutCancel(ctx), s.path, untouched); debtErr != nil {
			// The record still says "applying", which owes no less.
			a.console.Warn(a.tokens.Text(debtErr.Error()), "")
		}
	}

	switch {
	case err == nil:
		s.note(attempt, record.Succeeded)
	case untouched:
		s.ledger.Latest = previous
	default:
		s.note(a.afterFailure(started, out, err), record.Failed)
		if fault.Hint(err) == "" {
			err = fault.Errorf("%w", err).Hintf("what was done is in the state; mend the cause, then plan again for the rest")
		}
	}
	if writeErr := s.writeLedger(context.WithoutCancel(ctx), &s.ledger); writeErr != nil {
		// The record still says "started", so the plan cannot be applied twice.
		a.console.Warn(a.tokens.Text(writeErr.Error()), "a retry of this job will be refused; plan again instead")
	}
	if errors.Is(err, terraform.ErrStale) {
		err = fault.Refusef("the state changed after the plan was made").Hintf(planAgain)
	}
	return out.Diagnostics, err
}

// afterFailure narrows what is at risk to what the engine was seen to leave unfinished.
func (r *Runner) afterFailure(attempt record.Apply, out terraform.Output, err error) record.Apply {
	unsaved := errors.Is(err, errUnsaved)
	attempt.MayHaveSealed = attempt.MayHaveSealed && unsaved
	attempt.Complete = errors.Is(err, terraform.ErrOnlyUnsaved)
	// An engine that died saved nothing, whatever it had finished.
	if unsaved || !out.Concluded() {
		return attempt
	}
	attempt.AtRisk = slices.DeleteFunc(slices.Clone(attempt.AtRisk), func(address string) bool {
		return !errors.Is(err, terraform.ErrInterrupted) ||
			!slices.ContainsFunc(out.Unfinished, func(other string) bool { return r.secrets.Address(other) == address })
	})
	return attempt
}

func (s *step) note(attempt record.Apply, outcome record.Outcome) {
	attempt.Outcome, attempt.RetiredFrom = outcome, s.pin.RetiredFrom
	if s.ledger.Latest = &attempt; outcome == record.Succeeded {
		s.ledger.Applied = &attempt
	}
}

// begin claims the unit. Of two jobs that hold one plan, only one gets through.
func (s *step) begin(ctx context.Context, attempt record.Apply, outcome record.Outcome) error {
	s.note(attempt, outcome)
	err := s.writeLedger(ctx, &s.ledger)
	if errors.Is(err, store.ErrConflict) {
		return fault.Refusef("another apply got there first").Hintf("see how that one ends; if anything is left, plan again")
	}
	return err
}
