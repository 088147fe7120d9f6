package applier

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
	"gitlab.com/tfrun/tfrun/runner/internal/service/redeploy"
)

// A workspaceRedeploy is the redeploy record of a workspace that the batch has units in.
type workspaceRedeploy struct {
	*redeploy.Pending
	// allApplied is set if nothing of the workspace is left to apply.
	allApplied bool
}

// openRedeploys returns, by name, the record of each workspace that redeploys something.
func (a *Applier) openRedeploys(ctx context.Context, b batch) (map[string]*redeploy.Pending, error) {
	records := map[string]*redeploy.Pending{}
	for _, w := range b.workspaces {
		pending, err := redeploy.Open(ctx, a.Storage, storage.ToChange, w.Workspace)
		if err != nil {
			return nil, err
		}
		records[w.Name] = pending
	}
	return records, nil
}

func redeploysOf(b batch, p progress, records map[string]*redeploy.Pending) (redeploys []workspaceRedeploy) {
	for _, w := range b.workspaces {
		if records[w.Name] == nil {
			continue
		}
		unapplied := slices.ContainsFunc(b.pendingIn(w.Name), func(s *step) bool { return !p.isApplied(s) })
		deferred := slices.ContainsFunc(b.deferred, func(u record.UnitName) bool { return u.Workspace == w.Name })
		redeploys = append(redeploys, workspaceRedeploy{records[w.Name], !unapplied && !deferred})
	}
	return redeploys
}

// Redeploy runs the pending redeploy of each workspace whose units are all
// applied. In the result's report, the outcomes replace what the plan announced.
func (a *Applier) Redeploy(ctx context.Context, result *Result) (err error) {
	rep := result.Report
	rep.Redeploys = nil
	due := map[int]*redeploy.Pending{}
	for _, r := range result.redeploys {
		shown := report.Redeploy{Workspace: r.Workspace.Name, Status: report.RedeployPending}
		switch {
		case !r.IsPending() && r.Plan() != result.planID:
			continue
		case !r.IsPending():
			shown.Status, shown.Results = report.StatusOf(r.Done()), r.Done()
		case r.allApplied && ctx.Err() == nil:
			due[len(rep.Redeploys)] = r.Pending
		}
		rep.Redeploys = append(rep.Redeploys, shown)
	}
	if len(due) == 0 {
		return nil
	}

	err = a.Artifacts.Publish(ctx, rep) // the redeploy can be long, and the job may not outlive it
	for _, i := range slices.Sorted(maps.Keys(due)) {
		shown, runErr := a.Redeployer.Run(ctx, due[i], redeploy.Request{})
		rep.Redeploys[i] = shown
		if runErr != nil {
			err = errors.Join(err, fmt.Errorf("the infrastructure was applied, but %w", fault.Opaque(runErr)))
		}
	}
	return err
}
