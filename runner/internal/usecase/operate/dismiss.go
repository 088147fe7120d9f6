package operate

import (
	"context"
	"path"
	"slices"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/model/ci"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// A Dismissal asks tfrun to stop reporting what an interrupted apply may have created outside the state.
type Dismissal struct {
	Repair
	// Stack and Addresses, if set, are the only ones to dismiss.
	Stack     string
	Addresses []string
}

// Dismiss records in the history who dismissed what. Even with an error, its result lists what was done.
func (r *Repairer) Dismiss(ctx context.Context, req Dismissal) (done report.Dismissal, err error) {
	workspaces, err := r.open(ctx, req.Repair)
	if err != nil {
		return nil, err
	}
	unlock, err := r.Locks.LockWorkspaces(ctx, "dismissal", workspaces...)
	if err != nil {
		return nil, err
	}
	defer unlock()

	var found []atRisk
	for _, w := range workspaces {
		units, err := w.RecordedUnits(ctx)
		if err != nil {
			return nil, err
		}
		for _, u := range units {
			if addresses := req.selects(u.Path(), u.LoadRisks(ctx)); len(addresses) > 0 {
				found = append(found, atRisk{u.Unit, addresses})
			}
		}
	}
	if err := req.checkMatches(found); err != nil {
		return nil, err
	}
	for _, one := range found {
		if err := r.dismiss(ctx, one, req.Yes); err != nil {
			return done, err
		}
		done = append(done, report.Unit{Stack: one.unit.Path(), Workspace: one.unit.Workspace(), AtRisk: one.addresses})
	}
	return done, nil
}

type atRisk struct {
	unit      storage.Unit
	addresses []string
}

func (d Dismissal) selects(stack string, risks record.Risks) []string {
	if d.Stack != "" && path.Clean(d.Stack) != stack {
		return nil
	}
	return risks.Without(func(address string) bool { return len(d.Addresses) > 0 && !slices.Contains(d.Addresses, address) }).AtRisk
}

// checkMatches catches a misspelt stack or address before anything is dismissed.
func (d Dismissal) checkMatches(found []atRisk) error {
	const hint = "`tfrun status` lists what may exist outside the state"
	if d.Stack != "" && len(found) == 0 {
		return fault.Errorf("nothing of %s on the branch %s matches", d.Stack, d.Branch).Hintf(hint)
	}
	for _, address := range d.Addresses {
		if !slices.ContainsFunc(found, func(one atRisk) bool { return slices.Contains(one.addresses, address) }) {
			return fault.Errorf("%s is not reported on the branch %s", address, d.Branch).Hintf(hint)
		}
	}
	return nil
}

func (r *Repairer) dismiss(ctx context.Context, one atRisk, yes bool) error {
	u := one.unit
	if err := ci.ConfirmUnless(ctx, r.Run, yes, report.DismissQuestion(u, one.addresses)); err != nil {
		return err
	}
	entry, err := u.Records.Read(ctx)
	if err != nil {
		return err
	}
	// The history comes first, so that nothing is dismissed off the record.
	event := ci.NewEvent(ctx, r.Run, "dismiss", u.Workspace(), u.Path())
	event.Override, event.Detail, event.Outcome = true, strings.Join(one.addresses, ", "), record.Succeeded
	if err := u.Records.AddEvent(ctx, event); err != nil {
		return err
	}
	dismissed := record.SetOf(one.addresses)
	entry.Record.SetRisks(entry.Record.Risks().Without(func(address string) bool { return dismissed[address] }))
	return u.Records.Write(ctx, entry)
}
