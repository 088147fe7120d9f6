// Package planner is `tfrun plan`.
//
// A plan goes through these steps, each in a file of its own: scope.go chooses
// the workspaces, task.go lists the units, prepare.go reads what each needs, skips.go finds the
// unchanged ones, unit.go plans the rest, and summary.go judges the gates and makes the report.
package planner

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/model/checkout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/ci"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
	"gitlab.com/tfrun/tfrun/runner/internal/service/gate"
	"gitlab.com/tfrun/tfrun/runner/internal/service/redeploy"
	"gitlab.com/tfrun/tfrun/runner/internal/service/related"
	"gitlab.com/tfrun/tfrun/runner/internal/service/statelock"
	"gitlab.com/tfrun/tfrun/runner/internal/service/unitrun"
)

// A Planner plans.
type Planner struct {
	Run       ci.Run
	Layouts   *layout.Loader
	Copies    *checkout.Copies
	Storage   *storage.Opener
	Artifacts ci.Artifacts
	Executor  *unitrun.Executor
	Rescuer   *statelock.Rescuer
	Gates     *gate.Keeper
	Related   *related.Finder
	Targets   *redeploy.Targets
	Log       *report.Log
	Masks     *report.Masks
}

// A Request says what to plan.
type Request struct {
	Origin record.Origin
	// Into also previews that branch as it would be after the merge.
	Into string
	// Stacks and Workspace, if set, are the only ones to plan. Workspace is a full name.
	Stacks    []string
	Workspace string
	// Preview saves nothing, and All skips nothing.
	Preview, All bool
	Repair       record.Repair
	Parallelism  int
}

// A Result is a plan's report.
type Result struct {
	Report *report.Report
	// Share is set for one of several parallel jobs, which saves it in place of publishing the report.
	Share *Share
}

// Plan plans the request's units. It may return a result along with an error.
// Without a result, nothing was changed and the last plan still stands.
func (p *Planner) Plan(ctx context.Context, req Request) (*Result, error) {
	if err := checkRepair(req); err != nil {
		return nil, err
	}
	share, err := p.newShare(req)
	if err != nil {
		return nil, err
	}
	var ahead sync.WaitGroup
	defer ahead.Wait()
	work, err := p.prepare(ctx, req, share, &ahead)
	// A person reads the error. A pipeline needs a report of it, or the last note would stand.
	if err != nil && !p.Run.Facts().Disposable {
		return nil, err
	}
	if err := p.Artifacts.Work.ForgetPlan(); err != nil {
		return nil, err
	}
	rep := ci.NewReport(p.Run, req.Origin)
	rep.Into, rep.Workspace, rep.Notices, rep.Orphans = work.into, req.Workspace, work.notices, work.orphans
	result := &Result{Report: rep, Share: share}
	if share != nil {
		share.Whole = work.whole
	}
	if err != nil {
		rep.Error = report.ProblemOf(err)
		return result, err
	}

	ahead.Go(func() { rep.Promotion = p.lookAhead(ctx, req.Origin, work) })
	outcomes := p.planAll(ctx, req, work)
	ahead.Wait()
	err = errors.Join(failures(outcomes), markReviewInUse(ctx, req.Origin, outcomes))
	manifest := manifestOf(req.Origin, work.scopes, outcomes)
	p.findWaiting(ctx, req, work, outcomes)
	ownChanges := p.changesToCompare(work.into, outcomes)
	if len(ownChanges) > 0 {
		ahead.Go(func() { p.Related.AskAheadOfNeighbours(ctx) })
	}
	verdicts := p.judge(ctx, req.Origin, work, outcomes)
	rep.Units, rep.Gates = p.describe(outcomes, verdicts), verdicts.all().Report()
	for i, o := range outcomes {
		if changes := rep.Units[i].Changes; len(changes) > 0 {
			addSources(changes, p.versionsOf(ctx, o, req.Origin.Commit, work.into))
		}
	}
	p.addLookalikes(ctx, outcomes, rep.Units)
	ahead.Wait()
	rep.Neighbours = p.findNeighbours(ctx, ownChanges)
	if rep.Promotion == nil { // after the merge, it is the gate that finds the promoted commit
		rep.Promotion = p.findCarried(ctx, req.Origin, verdicts.ofOwnBranch())
	}
	rep.Redeploys = p.announceRedeploys(ctx, work.scopes, outcomes)

	if share != nil {
		share.fill(manifest, outcomes)
		rep.Appliable = manifest != nil
		return result, err
	}
	return result, cmp.Or(errors.Join(err, p.saveManifest(manifest, rep)), mergeRefusal(rep.Into, verdicts.all()))
}

// saveManifest makes the saved plans appliable, if there is a manifest.
func (p *Planner) saveManifest(manifest *record.Manifest, rep *report.Report) error {
	if manifest == nil {
		return nil
	}
	manifest.Workspace = rep.Workspace
	err := p.Artifacts.Write(report.ManifestFile, manifest)
	rep.Appliable = err == nil && len(manifest.Units) > 0
	return err
}

// mergeRefusal refuses a merge that policy denies. A branch's own plan succeeds
// whatever its gates say, or there would be no button for an emergency apply.
func mergeRefusal(into string, verdicts gate.Verdicts) error {
	if into == "" {
		return nil
	}
	return verdicts.OfPolicy().Refusal()
}
