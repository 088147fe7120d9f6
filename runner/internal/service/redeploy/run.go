package redeploy

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
	"gitlab.com/tfrun/tfrun/runner/internal/service/statelock"
)

// A Redeployer redeploys services.
type Redeployer struct {
	Targets *Targets
	Locks   *statelock.Locks
	Log     *report.Log
	Masks   *report.Masks
}

// A Request says which services to redeploy. The zero value means those that are pending.
type Request struct {
	Filter
	// DryRun changes nothing.
	DryRun bool
	// All redeploys them whether or not they are pending.
	All bool
}

// Run redeploys what the request asks for, and records which services are done.
func (r *Redeployer) Run(ctx context.Context, p *Pending, req Request) (report.Redeploy, error) {
	name := p.Workspace.Name
	results, err := r.redeploy(ctx, p, req)
	if err != nil {
		shown := report.Redeploy{Workspace: name, Status: report.RedeployFailed, Error: report.ProblemOf(err)}
		return shown, fmt.Errorf("the redeploy for %s could not run: %w", name, err)
	}
	shown := report.Redeploy{Workspace: name, Status: report.StatusOf(results), Results: results}
	failed := failures(results)
	if len(failed) == 0 {
		if req.DryRun {
			shown.Status = report.RedeployDryRun
		}
		return shown, nil
	}
	first := failed[0]
	hint := first.Hint
	if p.IsPending() {
		hint = strings.TrimPrefix(hint+"; what failed stays pending, and a retry of the apply job or `tfrun redeploy` finishes it", "; ")
	}
	return shown, fault.Errorf("the redeploy for %s failed for %d of %d, first %s: %s",
		name, len(failed), len(results), strings.TrimSpace(first.Project+" "+first.Environment), first.Reason).Hintf("%s", hint)
}

func failures(results []deploy.Result) []deploy.Result {
	return slices.DeleteFunc(slices.Clone(results), func(result deploy.Result) bool { return result.Outcome != deploy.Failed })
}

func (r *Redeployer) redeploy(ctx context.Context, p *Pending, req Request) ([]deploy.Result, error) {
	defer r.Log.Redeploying(p.Workspace.Name)()
	counts, err := r.dateApply(ctx, p, req.DryRun)
	if err != nil {
		return nil, err
	}
	p.forgetChangedTargets()
	run := stageRun{
		log: r.Log, masks: r.Masks, filter: req.Filter, done: p.Done(), limits: deploy.Limits(p.Workspace.Config.Redeploy),
		order: deploy.Order{Since: p.entry.Record.Since, DryRun: req.DryRun, Progress: r.Log.Deploying},
	}
	if req.All {
		run.order.Since, run.done = time.Now(), nil
	}
	results, matched := run.all(ctx, r.Targets.stages(ctx, p.Workspace.Access, p.Workspace.Workspace))
	if req.narrows() && !matched {
		return nil, fault.Errorf("no live environment that it lists matches --project and --environment").
			Hintf("`tfrun redeploy --all --dry-run` shows them all, under each project or --target")
	}
	if counts {
		r.record(context.WithoutCancel(ctx), p, results, !req.narrows())
	}
	return results, nil
}

// dateApply gives a date to an apply that never recorded when it ended. It tells
// whether what is redeployed now counts towards the pending redeploy.
func (r *Redeployer) dateApply(ctx context.Context, p *Pending, dryRun bool) (counts bool, err error) {
	pending := p.entry.Record
	if pending.Applying == "" {
		return pending.Pending && !dryRun, nil
	}
	running, err := r.isApplying(ctx, p.Workspace, pending.Applying)
	if err != nil {
		return false, err
	}
	pending.Since = time.Now().UTC()
	if running {
		r.Log.Warn(fmt.Errorf("the apply of %s still holds its lock, so the redeploy stays pending", p.Workspace.Name))
	}
	if running || dryRun {
		return false, nil
	}
	pending.Applying = ""
	return true, p.save(ctx)
}

// isApplying goes by the workspace's lock, and by that of the stack, which an engine can hold for longer than its tfrun.
func (r *Redeployer) isApplying(ctx context.Context, w *storage.Workspace, stack string) (bool, error) {
	lock, err := w.Records().WorkspaceLock(ctx, w.Name)
	if err != nil {
		return false, err
	}
	if lock.Exists() && !r.Locks.Abandoned(ctx, lock.Record.Holder) {
		return true, nil
	}
	for _, u := range w.Opened {
		// Any other lock says nothing, and runs on such a state take turns in their checkout.
		if _, readable := u.State.(backend.LockBreaker); readable && u.Path() == stack {
			return r.Locks.InUse(ctx, u)
		}
	}
	return false, nil
}

// record is only a warning if it fails, since the next run reads the same from the targets.
func (r *Redeployer) record(ctx context.Context, p *Pending, results []deploy.Result, coversAll bool) {
	// An edit that nobody has committed may have left a target out.
	repo := r.Targets.Repo
	if edited, err := repo.Uncommitted(ctx, true, config.File); p.Workspace.Root == repo.Root && (err != nil || len(edited) > 0) {
		r.Log.Warn(fault.Errorf("%s has uncommitted changes, so the redeploy stays pending", config.File).Hintf("commit them, and redeploy again"))
		coversAll = false
	}
	if err := p.markDone(ctx, results, coversAll); err != nil {
		r.Log.Warn(fault.Errorf("%w", err).Hintf("the next apply will check these services again"))
	}
}
