package runner

import (
	"context"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/policy"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/plan"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
)

// passGates checks each workspace's gates again, and returns the workspaces
// that may be applied.
func (a *application) passGates(ctx context.Context) (open []*workspace) {
	into := ""
	if a.job != nil && a.job.MergeRequest != nil {
		into = a.job.MergeRequest.Target
	}
	a.book = a.rulebookFor(ctx, a.copies, into)
	var shut []string
	for _, w := range a.workspaces {
		plans := a.judgedPlans(ctx, w)
		if len(plans) == 0 {
			continue
		}
		gates := a.policyVerdict(w.Name, plans)
		if !a.rep.Apply.Bootstrap { // which has no flow to have come through yet
			gates = a.keeper.judge(ctx, w, gatesOf(w.Workspace), plans)
		}
		for i, g := range gates {
			if isShut(g) && a.rep.Apply.BreakGlass != "" {
				gates[i].Status = report.Passed
			}
		}
		a.rep.Gates = append(slices.DeleteFunc(a.rep.Gates, func(g report.Gate) bool { return g.Workspace == w.Name }), gates...)
		if err := refusal(gates); err != nil {
			shut, a.refusals = append(shut, w.Name), append(a.refusals, err)
			for _, s := range a.pendingIn(w) {
				s.shown.Outcome = report.Refused
			}
		} else if !slices.ContainsFunc(shut, func(name string) bool { return w.config.Follows(w.Name, name) }) {
			open = append(open, w)
		}
	}
	return open
}

// judgedPlans runs the rules on those of w's saved plans that are still to be applied.
func (a *application) judgedPlans(ctx context.Context, w *workspace) (plans []judged) {
	for _, s := range a.pendingIn(w) {
		p := judged{shown: s.shown, tried: s.ledger.triedCommit()}
		s.shown.SinceReview, s.shown.SinceShown = nil, nil
		if s.saved.JSON != nil {
			s.document, p.policyErr = plan.Parse(s.saved.JSON)
		} else if s.saved.HasChanges {
			p.policyErr = fault.Errorf("the saved plan of %s has no JSON", s).Hintf(planAgain)
		}
		if p.document = s.document; p.document != nil {
			a.secrets.Add(p.document.Secrets...)
		}
		if p.policyErr == nil {
			var findings []policy.Finding
			findings, p.policyErr = a.book.evaluate(ctx, s.unit, s.saved.JSON)
			s.shown.Violations = violations(findings, a.secrets, s.config.AddressesOnly)
		}
		plans, s.saved.JSON = append(plans, p), nil
	}
	return plans
}

// passed names the workspace's gates that the glass was broken for.
func (a *application) passed(workspace string) (names []string) {
	for _, g := range a.rep.Gates {
		if g.Workspace == workspace && g.Status == report.Passed {
			names = append(names, g.Name)
		}
	}
	return names
}

// admit records that w has got through its gates. The history hears of a broken
// glass first, since the acceptance lasts even if the apply goes no further.
func (a *application) admit(ctx context.Context, w *workspace) error {
	if passed := a.passed(w.Name); len(passed) > 0 {
		storages, err := a.storages(ctx, a.work, w)
		if err == nil {
			err = a.noteBrokenGlass(ctx, storages[0].records, w.Name, "", passed)
		}
		if err != nil {
			return err
		}
	}
	if flow.IsReview(w.Name) || len(a.pendingIn(w)) == 0 {
		return nil
	}
	return a.keeper.accept(ctx, w)
}

func (a *application) noteBrokenGlass(ctx context.Context, records store.Store, workspace, stack string, passed []string) error {
	event := a.newEvent(ctx, "break-glass", workspace, stack)
	event.BreakGlass, event.Passed, event.Override, event.Outcome = a.rep.Apply.BreakGlass, passed, true, record.Succeeded
	return addEvent(ctx, records, event)
}

// showLateGates puts in the report what the rules said of the plans that were made again.
func (a *application) showLateGates() {
	for _, s := range a.steps {
		for i, g := range a.rep.Gates {
			if late := s.lateGate; late != nil && g.Name == late.Name && g.Workspace == late.Workspace {
				a.rep.Gates[i] = *late
			}
		}
	}
}
