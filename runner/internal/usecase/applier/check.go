package applier

import (
	"context"
	"fmt"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
	"gitlab.com/tfrun/tfrun/runner/internal/service/gate"
)

var errStateChanged = fault.Refusef("the state changed after the plan was made").Hintf(record.PlanAgain)

// check refuses unless the commit, the plans, the engines and the states are all
// as they were planned. It returns notices of the differences that are allowed.
func (a *Applier) check(ctx context.Context, b batch, rules gate.Rules) (notices []string, err error) {
	if err := a.checkCommit(ctx, b.origin); err != nil {
		return nil, err
	}
	pending := slices.DeleteFunc(slices.Clone(b.steps), func(s *step) bool { return s.appliedEarlier })
	if err := keepNeededPlans(b.steps, pending); err != nil {
		return nil, err
	}
	states, err := storage.ListStates(ctx, unitsOf(pending))
	if err != nil {
		return nil, err
	}

	// One at a time, since a plan's JSON can be large, and decrypting it runs the engine in the stack's folder.
	err = eachStep(b.steps, 1, func(s *step) error {
		defer func() { s.packed = nil }()
		return a.checkStep(ctx, s, states[s.unit.State.ID()], rules)
	})
	if err != nil {
		return nil, err
	}
	if err := eachStep(pending, store.RequestsAtOnce, func(s *step) error { return s.checkStorage(ctx) }); err != nil {
		return nil, err
	}
	return a.warnOfDifferences(ctx, b)
}

// eachStep is [flow.Each] with errors that name the step.
func eachStep(steps []*step, limit int, work func(s *step) error) error {
	return flow.Each(steps, limit, func(_ int, s *step) error {
		if err := work(s); err != nil {
			return fmt.Errorf("applying %s: %w", s.unit, err)
		}
		return nil
	})
}

// fetchPlans gives each step its saved plan. A failure counts only if the plan turns out to be needed.
func fetchPlans(ctx context.Context, steps []*step) {
	_ = eachStep(steps, store.RequestsAtOnce, func(s *step) error {
		if !s.pin.Skipped() {
			s.packed, s.unfetched = s.unit.Records.FetchPlan(ctx, s.origin, s.pin)
		}
		return nil
	})
}

// keepNeededPlans drops the others, and fails if one that is needed could not be fetched.
// A plan that has been applied is needed if a pending step waits for it.
func keepNeededPlans(steps, pending []*step) error {
	var awaited layout.UpstreamSet
	for _, s := range pending {
		awaited.Add(s.unit.Unit)
	}
	return eachStep(steps, 1, func(s *step) error {
		if s.isPending() || awaited.Has(s.unit.Unit) {
			return s.unfetched
		}
		s.packed = nil
		return nil
	})
}

func (a *Applier) checkStep(ctx context.Context, s *step, state backend.Listed, rules gate.Rules) (err error) {
	switch {
	case s.appliedEarlier && s.packed != nil:
		s.plan, err = a.readAppliedPlan(s.packed)
	case s.appliedEarlier:
	case !s.pin.Skipped():
		s.plan, err = a.checkPlan(ctx, s, state, rules)
	case state.Revision != s.pin.Unchanged:
		err = errStateChanged
	}
	if err == nil && s.isPending() {
		s.policy = runRules(ctx, rules, s)
	}
	return err
}

// checkStorage refuses unless the state is the one that the plan starts from, and could be replaced.
func (s *step) checkStorage(ctx context.Context) (err error) {
	if s.plan == nil {
		return nil
	}
	// The listing has answered for the state if it has the planned revision, and nothing in it is needed yet.
	// The plan's JSON holds the state's secrets, and the state is read in any case before its engine starts.
	listingWillDo := s.plan.stateUnchanged && s.plan.document != nil && s.plan.HasChanges && !s.record.Record.Risks().Any()
	if !listingWillDo {
		if s.plan.job.State, err = checkState(ctx, s.unit, s.plan.SavedPlan); err != nil {
			return err
		}
	}
	if !s.plan.HasChanges {
		return nil
	}
	return s.unit.CheckMaySave(ctx)
}

// checkCommit refuses unless the checkout and the branch are still at the planned commit.
func (a *Applier) checkCommit(ctx context.Context, origin record.Origin) error {
	head, err := a.Run.Commit(ctx)
	if err != nil {
		return err
	}
	if head != origin.Commit {
		return fault.Refusef("the plan was made for commit %.8s, but %.8s is checked out", origin.Commit, head).Hintf(record.PlanAgain)
	}
	return a.Run.CheckCurrent(ctx, origin)
}

// checkState returns the unit's state, and refuses unless that is the one that the plan starts from.
func checkState(ctx context.Context, u storage.Unit, saved *record.SavedPlan) (storage.Snapshot, error) {
	current, err := u.LoadState(ctx)
	if err == nil && current.Version != saved.State {
		err = fault.Refusef("the state changed after the plan was made, from %s to %s", saved.State, current.Version).Hintf(record.PlanAgain)
	}
	return current, err
}
