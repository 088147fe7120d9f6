package applier

import (
	"cmp"
	"context"
	"fmt"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
	"gitlab.com/tfrun/tfrun/runner/internal/model/journal"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// readHistories marks the steps that are done already, and refuses one whose plan is used up or has been overtaken.
func (a *Applier) readHistories(ctx context.Context, steps []*step) error {
	units := unitsOf(steps)
	var surveys map[storage.RecordSet]journal.Survey
	var rescued map[storage.RecordSet]journal.RescueList
	err := flow.Together(
		func() (err error) {
			surveys, err = storage.ByRecordSet(ctx, units, (*journal.Journal).Survey)
			return err
		},
		func() (err error) {
			rescued, err = storage.ByRecordSet(ctx, units, (*journal.Journal).ListRescued)
			return err
		},
	)
	if err != nil {
		return err
	}
	return flow.Each(steps, backend.StatesAtOnce, func(_ int, s *step) (err error) {
		if s.record, err = surveys[s.unit.RecordSet()].Read(s.unit.Records); err != nil {
			return err
		}
		latest := s.record.Record.Latest
		if err := a.Rescuer.CheckNoneListed(ctx, s.unit, latest, rescued[s.unit.RecordSet()]); err != nil {
			return err
		}
		s.appliedEarlier, err = checkHistory(s.unit.String(), s.origin, s.pin.Follows, latest)
		if s.appliedEarlier && s.record.Record.Destroying {
			return fault.Refusef("a destroy of %s has begun since this plan was applied", s.unit).Hintf("destroy again to finish that, or " + record.PlanAgain)
		}
		return err
	})
}

// checkEarlierNames refuses while a step's state has a rescued one waiting under
// the name that its stack had before. Once the state moved on, that could not be recovered.
func (a *Applier) checkEarlierNames(ctx context.Context, b batch) error {
	pathOf := map[tfstate.Backend]string{}
	for _, s := range b.steps {
		pathOf[s.unit.StateAddress()] = s.unit.Path()
	}
	for _, w := range b.workspaces {
		recorded, err := w.RecordedUnits(ctx)
		if err != nil {
			return err
		}
		for _, u := range recorded {
			if path, isStep := pathOf[u.StateAddress()]; !isStep || path == u.Path() {
				continue
			}
			if err := a.Rescuer.CheckNoneWaits(ctx, u.Unit, u.Record.Latest); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkHistory compares a saved plan with its unit's latest apply. Follows is
// the plan that had last been tried when this one was made.
func checkHistory(unit string, saved record.Origin, follows string, latest *record.Apply) (applied bool, err error) {
	if latest == nil || latest.Plan == follows {
		return false, nil
	}
	by := fmt.Sprintf("%s on %s", cmp.Or(latest.By, "someone"), latest.At.Format("2006-01-02 at 15:04 UTC"))
	if latest.Job != 0 {
		by += fmt.Sprintf(" (job %d)", latest.Job)
	}
	switch {
	case latest.Plan == saved.Plan && latest.Outcome == record.Succeeded:
		return true, nil
	case latest.Outcome == record.Started:
		return false, fault.Refusef("an apply of %s, started by %s, was interrupted", unit, by).
			Hintf("plan again; the new plan names what that apply may have created outside the state")
	case latest.Plan == saved.Plan:
		return false, fault.Refusef("the plan for %s cannot run again: its apply, by %s, failed", unit, by).Hintf(record.PlanAgain)
	case latest.PlannedAt.After(saved.PlannedAt) && latest.Outcome == record.Failed:
		return false, fault.Refusef("a newer plan for %s, of commit %.8s, was partly applied by %s", unit, latest.SourceCommit, by).Hintf(record.PlanAgain)
	case latest.PlannedAt.After(saved.PlannedAt):
		return false, fault.Refusef("a newer plan for %s, of commit %.8s, has been applied by %s", unit, latest.SourceCommit, by).
			Hintf("an old plan cannot roll back; revert the commit on %s, and apply that pipeline's plan", saved.Branch)
	}
	return false, nil // an older plan was applied meanwhile; the state's version tells whether that matters
}

// appliedBefore returns the last commit that all of the batch's units have had applied, or "".
func (b batch) appliedBefore() string {
	var records []*record.Unit
	for _, s := range b.steps {
		records = append(records, s.record.Record)
	}
	if oldest := record.OldestApply(records); oldest != nil {
		return oldest.Commit
	}
	return ""
}
