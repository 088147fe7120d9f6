package planner

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/plan"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/service/gate"
)

// failures joins the units' errors. Units that fail for one cause, such as a conflict, give one.
func failures(outcomes []*outcome) error {
	var errs []error
	for _, o := range outcomes {
		repeated := !o.plannable() && slices.ContainsFunc(errs, func(seen error) bool { return errors.Is(seen, o.err) })
		if o.failure != nil && !repeated {
			errs = append(errs, o.failure)
		}
	}
	return errors.Join(errs...)
}

// judgements are the verdicts of each workspace's gates, in the order of the plan.
type judgements []judgement

type judgement struct {
	scope     *scope
	workspace string
	verdicts  gate.Verdicts
}

func (js judgements) all() (verdicts gate.Verdicts) {
	for _, j := range js {
		verdicts = append(verdicts, j.verdicts...)
	}
	return verdicts
}

func (js judgements) ofOwnBranch() judgements {
	return slices.DeleteFunc(slices.Clone(js), func(j judgement) bool { return j.scope.merge != nil })
}

func (js judgements) of(o *outcome) gate.Verdicts {
	for _, j := range js {
		if j.scope == o.scope && j.workspace == o.unit.Workspace() {
			return j.verdicts
		}
	}
	return nil
}

// judge asks each workspace's gates, and records what the reviewers of a merge are shown.
func (p *Planner) judge(ctx context.Context, origin record.Origin, work workload, outcomes []*outcome) (js judgements) {
	for _, s := range work.scopes {
		for _, w := range s.Workspaces {
			plans := plansOf(s, w, outcomes)
			if len(plans) == 0 {
				continue
			}
			var verdicts gate.Verdicts
			if change, settings, isCommit := work.changeOf(origin, s, w); isCommit {
				verdicts = p.Gates.Judge(ctx, change, w, settings, plans)
			} else {
				verdicts = gate.JudgePolicy(ctx, w, plans)
			}
			js = append(js, judgement{s, w.Name, verdicts})
			if s.merge != nil {
				p.Log.Warn(p.Gates.RecordPreview(ctx, w, origin, plans))
			}
		}
	}
	return js
}

// changeOf returns what w's gates judge, and their settings. Only policy judges a preview that is not a merge's, since the other gates are about a commit.
func (work workload) changeOf(origin record.Origin, s *scope, w *layout.Workspace) (_ gate.Change, _ record.Gates, isCommit bool) {
	switch {
	case s.merge != nil && s.conflict == nil:
		return gate.Change{Branch: w.Branch, Commit: s.merge.Commit, Merging: true}, work.rules.StricterSettings(w), true
	case s.preview:
		return gate.Change{}, record.Gates{}, false
	}
	return gate.Change{Branch: w.Branch, Commit: origin.Commit}, gate.SettingsOf(w.Workspace), true
}

func plansOf(s *scope, w *layout.Workspace, outcomes []*outcome) (plans []gate.Plan) {
	for _, o := range outcomes {
		if o.scope == s && o.unit.Workspace() == w.Name {
			plans = append(plans, gate.Plan{
				Stack: o.unit.Path(), Failed: o.failure != nil, Deferred: o.deferred, HasChanges: o.hasChanges(), Retires: o.retire,
				Document: o.plan.Document, Policy: o.policy, Waiting: o.waiting, LastTried: o.record.LatestCommit(),
			})
		}
	}
	return plans
}

func (o *outcome) hasChanges() bool { return o.failure == nil && o.plan.HasChanges() }

// describe returns the units as the report has them. It comes after all the
// plans, so that a secret of any unit is hidden in all of them.
func (p *Planner) describe(outcomes []*outcome, js judgements) []report.Unit {
	addressesOnly := slices.ContainsFunc(outcomes, func(o *outcome) bool { return o.unit.Config().AddressesOnly })
	var units []report.Unit
	for _, o := range outcomes {
		u := report.Unit{Stack: o.unit.Path(), Workspace: o.unit.Workspace()}
		switch {
		case o.failure != nil:
			u.Status = report.Failed
		case o.deferred:
			u.Status = report.Deferred
		case o.skipped:
			u.Status = report.Skipped
		default:
			u = p.describePlanned(o, addressesOnly)
		}
		u.Preview, u.Reason, u.SinceReview = o.preview(), o.reason, js.of(o).SinceReview(u.Stack)
		u.Repair = p.Masks.Repair(o.repair)
		u.HooksPending = o.record != nil && o.record.HooksPending
		if o.plannable() {
			u.AtRisk = stillAtRisk(o.job.Unit.RisksOutside(o.job.State, o.record), o.record.Risks(), u.Changes)
		}
		problems := o.problems
		if addressesOnly {
			problems = report.WithoutValues(problems)
		}
		u.Problems = slices.Concat(problems, u.Problems)
		units = append(units, u)
	}
	return units
}

func (p *Planner) describePlanned(o *outcome, addressesOnly bool) report.Unit {
	u := p.Masks.Planned(o.unit, o.plan.Document, o.plan.HasChanges(), addressesOnly)
	u.Provisional, u.Violations = o.provisional, o.policy.Violations(addressesOnly)
	markWaiting(u.Changes, o.waiting, p.Masks)
	for _, result := range o.plan.Checks {
		u.Cost = cmp.Or(u.Cost, result.Cost)
	}
	if o.unsaved != nil {
		u.Problems = append(u.Problems, report.Problem{Summary: "Applies are refused: " + o.unsaved.Error(), Hint: fault.Hint(o.unsaved)})
	}
	return u
}

// stillAtRisk returns the addresses that interrupted applies may have created
// outside the state. The new plan has the last word on those that it would create.
func stillAtRisk(outside, all record.Risks, changes []plan.Change) []string {
	atRisk, listed, replacing := record.SetOf(outside.AtRisk), record.SetOf(all.AtRisk), record.SetOf(all.Replacing)
	for _, c := range changes {
		if listed[c.Address] && c.MakesSomething() {
			// A tainted object in the state is the one that was made, unless that was to replace it.
			atRisk[c.Address] = !c.Tainted() || replacing[c.Address]
		}
	}
	maps.DeleteFunc(atRisk, func(_ string, stands bool) bool { return !stands })
	return slices.Sorted(maps.Keys(atRisk))
}
