package applier

import (
	"context"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
	"gitlab.com/tfrun/tfrun/runner/internal/model/ci"
	"gitlab.com/tfrun/tfrun/runner/internal/model/journal"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
	"gitlab.com/tfrun/tfrun/runner/internal/service/gate"
	"gitlab.com/tfrun/tfrun/runner/internal/service/owner"
)

// An admission holds what the gates said of each workspace that has something left to apply.
type admission []admitted

type admitted struct {
	workspace *storage.Workspace
	verdicts  gate.Verdicts
	// open is false if one of its gates is shut, or one of an earlier workspace's.
	open bool
}

func (ad admission) of(workspace string) admitted {
	for _, one := range ad {
		if one.workspace.Name == workspace {
			return one
		}
	}
	return admitted{}
}

func (ad admission) refusals() (errs []error) {
	for _, one := range ad {
		errs = append(errs, one.verdicts.Refusal())
	}
	return errs
}

// admit asks the gates again, then the user, and records which workspaces were let through.
func (a *Applier) admit(ctx context.Context, req Request, b batch, presser record.Presser) (admission, error) {
	if err := a.checkOwners(ctx, b); err != nil {
		return nil, err
	}
	change := gate.Change{Branch: req.Branch, Commit: b.origin.Commit}
	ad := a.judge(ctx, req, b, change)
	if ctx.Err() != nil {
		return ad, terraform.ErrInterrupted // and not refused, whatever the gates made of that
	}
	open := slices.DeleteFunc(slices.Clone(ad), func(one admitted) bool { return !one.open })
	for _, one := range open {
		if err := a.confirm(ctx, req, b, one.workspace); err != nil {
			return ad, err
		}
	}
	for _, one := range open {
		// The history hears of an override first, since the acceptance lasts even if the apply goes no further.
		if overridden := one.verdicts.Overridden(); len(overridden) > 0 {
			name := record.UnitName{Workspace: one.workspace.Name}
			if err := a.recordOverride(ctx, one.workspace.Records(), name, presser.BreakGlass, overridden); err != nil {
				return ad, err
			}
		}
		if err := a.Gates.Accept(ctx, change, one.workspace.Workspace, one.verdicts); err != nil {
			return ad, err
		}
	}
	return ad, nil
}

// lookAheadAtGates has them read what does not depend on the plans, while those are being checked.
func (a *Applier) lookAheadAtGates(ctx context.Context, req Request, b batch) {
	for _, w := range b.workspaces {
		if len(b.pendingIn(w.Name)) > 0 {
			a.Gates.LookAhead(ctx, gate.Change{Branch: req.Branch, Commit: b.origin.Commit}, w.Workspace, gate.SettingsOf(w.Workspace.Workspace))
		}
	}
}

// checkOwners looks again, since another branch may have taken a state after the plan was made.
func (a *Applier) checkOwners(ctx context.Context, b batch) error {
	var units []storage.Unit
	for _, s := range b.steps {
		if s.isPending() && !s.pin.Skipped() {
			units = append(units, s.unit)
		}
	}
	return owner.Checker{Layouts: a.Layouts, Copies: a.Copies, Log: a.Log}.Check(ctx, units)
}

func (a *Applier) judge(ctx context.Context, req Request, b batch, change gate.Change) (ad admission) {
	var shut, open []string
	for _, opened := range b.workspaces {
		w, plans := opened.Workspace, gatePlans(b.pendingIn(opened.Name))
		if len(plans) == 0 {
			continue
		}
		var verdicts gate.Verdicts
		if req.Bootstrap {
			verdicts = gate.JudgePolicy(ctx, w, plans)
		} else {
			verdicts = a.Gates.Judge(ctx, change, w, gate.SettingsOf(w.Workspace), plans)
		}
		if req.BreakGlass != "" {
			verdicts = verdicts.Override()
		}
		verdicts = verdicts.WhileApplying(open)
		if verdicts.Refusal() != nil {
			shut = append(shut, w.Name)
		}
		held := slices.ContainsFunc(shut, func(name string) bool { return name == w.Name || w.Config.Follows(w.Name, name) })
		if !held {
			open = append(open, w.Name)
		}
		ad = append(ad, admitted{workspace: opened, verdicts: verdicts, open: !held})
	}
	return ad
}

func gatePlans(steps []*step) (plans []gate.Plan) {
	for _, s := range steps {
		p := gate.Plan{Stack: s.pin.Stack, HasChanges: s.hasChanges(), Retires: s.retires(), LastTried: s.record.Record.LatestCommit(), Policy: s.policy}
		if s.plan != nil {
			p.Document = s.plan.document
		}
		plans = append(plans, p)
	}
	return plans
}

// confirm lets a workspace through if its plans change nothing, or if there is room for it and the user agrees.
func (a *Applier) confirm(ctx context.Context, req Request, b batch, w *storage.Workspace) error {
	steps := b.pendingIn(w.Name)
	if !slices.ContainsFunc(steps, (*step).hasChanges) {
		return nil
	}
	if err := a.checkRoomForReview(ctx, w.Workspace); err != nil || req.Yes {
		return err
	}
	var units []report.Unit
	for _, s := range steps {
		units = append(units, a.outline(s))
	}
	asked, err := a.Run.Confirm(ctx, report.ApplyQuestion(w.Name, units))
	if err != nil || !asked {
		return err
	}
	return a.checkCommit(ctx, b.origin) // the question may have stood open for long
}

// outline describes the step's plan without its values.
func (a *Applier) outline(s *step) report.Unit {
	if s.plan == nil {
		return report.Unit{Stack: s.pin.Stack, Workspace: s.pin.Workspace, Status: report.Skipped, Reason: "unchanged"}
	}
	return a.Masks.Planned(s.unit, s.plan.document, s.plan.HasChanges, true)
}

func (a *Applier) recordOverride(ctx context.Context, records *journal.Journal, of record.UnitName, reason string, gates []string) error {
	event := ci.NewEvent(ctx, a.Run, "break-glass", of.Workspace, of.Stack)
	event.BreakGlass, event.Overridden, event.Override, event.Outcome = reason, gates, true, record.Succeeded
	return records.AddEvent(ctx, event)
}
