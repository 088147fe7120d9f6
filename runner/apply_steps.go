package runner

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
)

// runSteps applies each plan of the open workspaces whose upstream units all succeeded.
func (a *application) runSteps(ctx context.Context, open []*workspace, parallelism int) error {
	units, engines := make([]*unit, len(a.steps)), 0
	for i, s := range a.steps {
		units[i] = s.unit
	}
	retires := func(i int) bool { return a.steps[i].pin.RetiredFrom != "" }
	turns := turnsOf(units, retires, func(i int) bool { return a.steps[i].pin.Unchanged != 0 })
	due := map[*step]bool{}
	for _, s := range a.pendingIn(open...) {
		if due[s] = true; s.pin.Unchanged == 0 {
			engines++
		}
	}
	deferred := slices.ContainsFunc(a.rep.Units, func(u report.Unit) bool { return u.Status == report.Deferred && !u.Preview })

	errs := make([]error, len(a.steps))
	var yielded, changed atomic.Bool
	a.runUnits("Applying", units, turns, engines, parallelism, func(r *Runner, i int) {
		s := a.steps[i]
		for _, j := range turns[i].After {
			s.upstreams = append(s.upstreams, a.steps[j])
		}
		if !due[s] || yielded.Load() || retires(i) && deferred || slices.ContainsFunc(s.upstreams, func(up *step) bool { return !up.done() }) {
			return
		}
		if ctx.Err() != nil {
			errs[i] = errNotReached
			return
		}
		own := *a
		own.Runner = r
		if errs[i] = own.runStep(ctx, s); yields(errs[i]) {
			yielded.Store(true)
		}
		if s.shown.Outcome == report.ApplyFailed || s.done() && s.saved.HasChanges {
			changed.Store(true)
		}
	})

	a.showLateGates()

	var failures []error
	for _, err := range errs {
		if yields(err) && changed.Load() {
			err = asFailure(err) // such a refusal promises that nothing was changed
		}
		if err != nil && !errors.Is(err, errNotReached) {
			failures = append(failures, err)
		}
	}
	if at := slices.Index(errs, errNotReached); at >= 0 && len(failures) == 0 {
		return fault.Errorf("interrupted before %s", a.steps[at]).Hintf("apply again to finish the rest")
	}
	return gravest(failures...)
}

var errNotReached = errors.New("not reached")

// yields tells whether err means that someone else is at work here.
func yields(err error) bool { return errors.Is(err, ErrRefused) && !errors.As(err, &unitRefusal{}) }

// runStep applies one plan, and notes the outcome in the report.
func (a *application) runStep(ctx context.Context, s *step) error {
	said, err := a.applyStep(ctx, s)
	problems, err := a.conclude("applying", s.unit, said, err)
	s.shown.ApplyProblems = reportable(problems, s.config.AddressesOnly)
	switch {
	case err == nil:
		s.shown.Outcome = report.Applied
	case errors.Is(err, ErrRefused):
		s.shown.Outcome = report.Refused
	default:
		s.shown.Outcome = report.ApplyFailed
	}
	return err
}
