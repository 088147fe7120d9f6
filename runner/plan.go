package runner

import (
	"context"
	"errors"
	"strings"
	"sync"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/model/ci"
	"gitlab.com/tfrun/tfrun/runner/internal/service/unitrun"
	"gitlab.com/tfrun/tfrun/runner/internal/usecase/planner"
)

// PlanOptions are the options of [Runner.Plan].
type PlanOptions struct {
	// Branch defaults to the pipeline's, or else the checked-out one.
	Branch string
	// Into also previews that branch's units as they would be after merging
	// Branch. It defaults to the target of the pipeline's merge request.
	Into string
	// Workspace, if set, is the only one to plan: one of the branch's, or of Into's.
	// "review" means the branch's review workspace.
	Workspace string
	// Stacks, if any, limits the plan to the stacks at these paths.
	Stacks []string
	// Preview saves nothing, takes no lock and needs only to read the state.
	Preview bool
	// All plans even the units in which nothing has changed.
	All bool
	// Targets and Replace are the addresses of Terraform's -target and -replace. They need one of Stacks.
	Targets, Replace []string
	// RefreshOnly plans only to bring the state up to date with the cloud.
	RefreshOnly bool
	// Parallelism is how many units run at once. It defaults to what the machine can carry.
	Parallelism int
	// Join plans nothing, and makes one plan of the shares that a pipeline's
	// parallel jobs have left in .tfrun/out.
	Join bool
	JSON bool

	bootstrap bool
}

// Plan plans a branch's units, writes the artifacts to .tfrun/out and, in CI,
// posts the merge request note. It tells whether any unit has changes.
//
// A unit is skipped when nothing that it reads has changed since it was last in
// sync. One of several parallel jobs plans only its share, and posts nothing.
//
// Plans are saved only for the branch that the checkout or pipeline is of;
// all others are previews. A note that cannot be posted is only a warning.
// Shut gates are reported, and are an error only where policy denies a merge.
func (r *Runner) Plan(ctx context.Context, o PlanOptions) (changes bool, err error) {
	err = r.do(ctx, func(ctx context.Context, w *wiring) error {
		p := w.planner()
		result, err := r.plan(ctx, p, o)
		if result == nil {
			return err
		}
		rep := result.Report
		changes = rep.HasChanges()
		err = show(r.console, rep, o.JSON, err)
		if result.Share != nil {
			return errors.Join(err, p.SaveShare(result))
		}
		// Copies of a large repository take as long to remove as the note takes to post.
		var clearing sync.WaitGroup
		clearing.Go(func() { _ = w.artifacts.Work.ClearTemporary() }) // closing the folder tries again, and warns
		err = errors.Join(err, w.artifacts.Publish(ctx, rep))
		clearing.Wait()
		// A pipeline's note points to its button, and bootstrap goes on to apply.
		if rep.Appliable && changes && rep.Pipeline == 0 && !o.bootstrap {
			w.log.PlanSaved()
		}
		return err
	})
	return changes, err
}

func (r *Runner) plan(ctx context.Context, p *planner.Planner, o PlanOptions) (*planner.Result, error) {
	branch, err := ci.ChooseBranch(ctx, r.run, r.repo, o.Branch)
	if err != nil {
		return nil, err
	}
	req := planner.Request{Into: o.Into, Stacks: o.Stacks, Workspace: config.FullName(o.Workspace, branch), Preview: o.Preview, All: o.All}
	req.Repair = record.Repair{Targets: trimmed(o.Targets), Replace: trimmed(o.Replace), RefreshOnly: o.RefreshOnly}
	if req.Origin, err = ci.NewOrigin(ctx, r.run, branch); err != nil {
		return nil, err
	}
	if o.Join {
		return p.Join(req)
	}
	if req.Parallelism, err = unitrun.Parallelism(o.Parallelism, r.env); err != nil {
		return nil, err
	}
	return p.Plan(ctx, req)
}

// trimmed drops the spaces that come with an address pasted into a form.
func trimmed(addresses []string) (clean []string) {
	for _, address := range addresses {
		clean = append(clean, strings.TrimSpace(address))
	}
	return clean
}
