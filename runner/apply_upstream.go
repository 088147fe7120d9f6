package runner

import (
	"context"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/plan"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
)

// unitRefusal marks the refusal of one unit's own gate, which holds up only the
// units that wait for it.
type unitRefusal struct{ error }

func (e unitRefusal) Unwrap() error { return e.error }

// movedUpstream returns a step that s needs and that has changed outputs, in
// this run or in the one that it retries.
func (s *step) movedUpstream() *step {
	at := slices.IndexFunc(s.upstreams, func(up *step) bool { return up.shown.Outputs > 0 })
	if at < 0 || s.pin.RetiredFrom != "" {
		return nil
	}
	return s.upstreams[at]
}

// planAgain replaces the session's plan with a fresh one, and refuses unless
// that is what was shown. The saved one would not do even then: where a value
// is unknown, it would be computed from the upstream's old outputs.
func (a *application) planAgain(ctx context.Context, session *session, s, upstream *step) (said []terraform.Diagnostic, changes bool, err error) {
	a.console.Progressf("  %s has changed its outputs, so this is planned again.", upstream)
	if f := s.saved.Fingerprint; f != nil {
		if f.Upstreams, err = (&outputReader{Runner: a.Runner, work: a.work}).upstreams(ctx, s.unit); err != nil {
			s.saved.Fingerprint = nil
		}
	}
	t := &task{unit: s.unit, book: a.book}
	_, err = a.makePlan(ctx, session, t, terraform.PlanMode{})
	if err != nil {
		return t.said, false, err
	}
	if s.shown.SinceShown = plan.Compare(s.document.Outline(), t.document.Outline(), a.secrets.Address); len(s.shown.SinceShown) > 0 {
		return nil, false, unitRefusal{fault.Refusef("its changes are no longer those shown, now that %s has changed its outputs: %s",
			upstream, s.shown.SinceShown[0].Describe(report.Printable)).Hintf("%s; in CI, run a new pipeline for the branch", planAgain)}
	}
	// Values that were unknown may be known now.
	s.shown.Violations = violations(t.findings, a.secrets, s.config.AddressesOnly)
	gates := a.policyVerdict(s.workspace, []judged{{shown: s.shown, policyErr: t.policyErr}})
	if !slices.ContainsFunc(gates, isShut) {
		return nil, t.changesSomething(), nil
	}
	if s.lateGate = &gates[0]; a.rep.Apply.BreakGlass == "" {
		return nil, false, unitRefusal{refusal(gates)}
	}
	s.lateGate.Status, s.saved.Fingerprint = report.Passed, nil
	return nil, t.changesSomething(), a.noteBrokenGlass(ctx, s.records, s.workspace, s.path, []string{policyGate})
}
