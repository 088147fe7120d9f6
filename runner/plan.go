package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// PlanOptions are the options of [Runner.Plan].
type PlanOptions struct {
	// Branch defaults to the pipeline's, or else the checked-out one.
	Branch string
	// Into also previews that branch's units as they would be after merging
	// Branch. It defaults to the target of the pipeline's merge request.
	Into string
	// Stacks, if any, limits the plan to the stacks at these paths.
	Stacks []string
	// Preview saves nothing, takes no lock and needs only to read the state.
	Preview bool
	// All plans even the units in which nothing has changed.
	All bool
	// Parallelism is how many units run at once. It defaults to what the machine can carry.
	Parallelism int
	// Join plans nothing, and makes one plan of the shares that a pipeline's
	// parallel jobs have left in .tfrun/out.
	Join bool
	JSON bool

	// workspace, if set, is the only one to plan.
	workspace string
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
	ctx, end := r.begin(ctx)
	defer end(&err)
	origin, err := r.origin(ctx, o.Branch)
	if err != nil {
		return false, err
	}
	work, err := r.openWork()
	if err != nil {
		return false, err
	}
	defer r.close(work)

	if o.Join {
		return r.join(ctx, work, origin, o)
	}
	p := &planning{Runner: r, PlanOptions: o, work: work, origin: origin, rep: r.newReport(origin)}
	p.copies = &copies{repo: r.repo, dir: work.Scratch()}
	if p.Parallelism, err = r.parallelism(o.Parallelism); err != nil {
		return false, err
	}
	if p.share, err = r.ownShare(origin, o); err != nil {
		return false, err
	}
	if p.scopes, err = r.planScopes(ctx, p.copies, o, p.rep); err == nil {
		p.book = r.rulebookFor(ctx, p.copies, p.rep.Into)
		err = p.prepareTasks(ctx)
	}
	if err != nil && r.job == nil {
		return false, err // the last plan still stands
	}
	if forgetErr := work.ForgetPlan(); forgetErr != nil {
		return false, forgetErr
	}
	if err != nil {
		p.rep.Error = r.problem(err)
		return false, errors.Join(err, p.hand(ctx))
	}
	err = p.run(ctx)
	if !o.JSON {
		r.console.Plan(p.rep)
	}
	err = errors.Join(err, p.hand(ctx))
	if p.rep.Appliable && p.rep.HasChanges() && r.job == nil && o.workspace == "" {
		r.console.Progressf("Saved. Run `tfrun apply` to apply exactly this.")
	}
	return p.rep.HasChanges(), err
}

// A planning is one run of [Runner.Plan].
type planning struct {
	*Runner
	PlanOptions
	work   *workdir.Dir
	copies *copies
	origin record.Origin
	rep    *report.Report
	// share is nil unless this is one of several parallel jobs.
	share *share

	scopes []scope
	book   *rulebook
	tasks  []*task
}

// run plans the tasks, and fills in the report.
func (p *planning) run(ctx context.Context) error {
	err := errors.Join(p.runTasks(ctx), p.noteReviewPlanned(ctx))
	manifest := p.manifest()
	if p.share == nil {
		err = errors.Join(err, saveManifest(p.work, manifest, p.rep))
	} else {
		p.share.Manifest, p.rep.Appliable = manifest, manifest != nil
		for _, t := range p.tasks {
			p.share.Positions = append(p.share.Positions, t.position)
		}
	}
	// Drawn last, so that a secret of any unit is hidden in all of them.
	addressesOnly := slices.ContainsFunc(p.tasks, func(t *task) bool { return t.config.AddressesOnly })
	for _, t := range p.tasks {
		p.rep.Units = append(p.rep.Units, t.report(p.secrets, addressesOnly))
	}
	p.showGates(ctx)
	p.rep.Redeploys = p.announceRedeploys(ctx, p.work, p.scopes, p.tasks)
	if err != nil || p.share != nil {
		return err
	}
	return mergeDenial(p.rep)
}

// hand publishes the report, or leaves it for the job that joins the shares.
func (p *planning) hand(ctx context.Context) error {
	if p.share != nil {
		return p.writeShare(p.work, p.share, p.rep, p.JSON)
	}
	return p.publish(ctx, p.work, p.rep, p.JSON)
}

// origin describes a plan made here and now.
func (r *Runner) origin(ctx context.Context, asked string) (record.Origin, error) {
	branch, err := r.branch(ctx, asked)
	if err != nil {
		return record.Origin{}, err
	}
	commit, err := r.repo.Head(ctx)
	if err != nil {
		return record.Origin{}, err
	}
	now := time.Now().UTC()
	o := record.Origin{
		Plan:      record.NewPlanID(now),
		PlannedAt: now, Branch: branch, Commit: commit, SourceCommit: commit,
	}
	if r.job != nil {
		o.Pipeline = r.job.Pipeline
		if mr := r.job.MergeRequest; mr != nil {
			o.SourceCommit = cmp.Or(mr.SourceCommit, commit)
		}
	}
	return o, nil
}

func (r *Runner) newReport(o record.Origin) *report.Report {
	rep := &report.Report{Branch: o.Branch, Commit: o.Commit, Pipeline: o.Pipeline}
	if o.SourceCommit != o.Commit {
		rep.SourceCommit = o.SourceCommit
	}
	if r.job != nil {
		rep.PipelineURL = r.job.PipelineURL
	}
	return rep
}

// manifest pins the saved plans. It is nil unless every one of them was saved.
func (p *planning) manifest() *record.Manifest {
	if !slices.ContainsFunc(p.scopes, func(s scope) bool { return !s.preview }) {
		return nil
	}
	manifest := &record.Manifest{Origin: p.origin, Units: []record.Pin{}}
	for _, t := range p.tasks {
		switch {
		case t.preview || t.deferred != "":
		case t.err != nil:
			return nil
		default:
			manifest.Units = append(manifest.Units, t.pin)
		}
	}
	return manifest
}

// saveManifest makes the saved plans appliable, if there is a manifest.
func saveManifest(work *workdir.Dir, manifest *record.Manifest, rep *report.Report) error {
	if manifest == nil {
		return nil
	}
	data, err := record.Encode(manifest)
	if err == nil {
		err = work.WriteArtifact(report.ManifestFile, data)
	}
	rep.Appliable = err == nil && len(manifest.Units) > 0
	return err
}
