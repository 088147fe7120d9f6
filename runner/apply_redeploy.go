package runner

import (
	"context"
	"errors"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// attachDebts gives each step its workspace's debt, and returns those debts.
func (r *Runner) attachDebts(ctx context.Context, work *workdir.Dir, workspaces []*workspace, steps []*step) ([]*debt, error) {
	all, err := r.openDebts(ctx, work, workspaces)
	var debts []*debt
	for _, s := range steps {
		if at := slices.IndexFunc(all, func(d *debt) bool { return d.workspace.Name == s.workspace }); at >= 0 {
			if s.debt = all[at]; !slices.Contains(debts, s.debt) {
				debts = append(debts, s.debt)
			}
		}
	}
	return debts, err
}

// redeployAfterApply pays the debt of each workspace whose units are all applied.
func (r *Runner) redeployAfterApply(ctx context.Context, work *workdir.Dir, origin record.Origin, rep *report.Report, debts []*debt) error {
	// What the plan announced gives way to what is so.
	rep.Redeploys = nil
	due := map[int]*debt{}
	for _, d := range debts {
		shown := report.Redeploy{Workspace: d.workspace.Name, Status: report.RedeployOwed}
		switch {
		case !d.Owed && d.Plan != origin.Plan:
			continue
		case !d.Owed:
			shown.Status, shown.Results = report.StatusOf(d.Settled), d.Settled
		case ctx.Err() == nil && !slices.ContainsFunc(rep.Units, func(u report.Unit) bool { return u.Workspace == d.workspace.Name && u.Unapplied() }):
			due[len(rep.Redeploys)] = d
		}
		rep.Redeploys = append(rep.Redeploys, shown)
	}
	if len(due) == 0 {
		return nil
	}

	// The redeploy can be long, and the job may not outlive it.
	err := r.publish(ctx, work, rep, false)
	for i := range rep.Redeploys {
		if due[i] == nil {
			continue
		}
		var payErr error
		if rep.Redeploys[i], payErr = r.pay(ctx, work, due[i], RedeployOptions{}); payErr != nil {
			// Not wrapped, so that it cannot pass for a refusal.
			err = errors.Join(err, fault.Errorf("the infrastructure was applied, but %s", payErr.Error()).Hintf("%s", fault.Hint(payErr)))
		}
	}
	return err
}
