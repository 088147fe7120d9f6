package runner

import (
	"context"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// Doctor runs [Runner.Check], and then checks the engine, the bucket, the
// tokens and the protection of the long-lived branches. What it cannot check
// counts as an error. It changes nothing, except to install a missing engine.
func (r *Runner) Doctor(ctx context.Context, o CheckOptions) error {
	var found findings
	workspaces := r.checkOffline(ctx, &found)
	if workspaces == nil {
		return r.showFindings(found, o.JSON)
	}
	work, err := r.openWork()
	if err != nil {
		return err
	}
	defer r.close(work)

	for _, w := range workspaces {
		for _, u := range w.units {
			if u.broken != nil {
				continue
			}
			r.examineEngine(ctx, u, &found)
			if u.backend.Type == tfstate.GCS && found.passes(r.connect(ctx, work, []*unit{u})) {
				r.examineBucket(ctx, work, u, &found)
				r.examineState(ctx, u, &found)
			}
		}
	}
	if len(workspaces[0].config.RescueRecipients) == 0 {
		found.add(report.Warning, "make a key with age-keygen, and list its public half under rescue.recipients in "+config.File,
			"if the bucket is down when an apply ends, the new state will be lost with the job")
	}
	r.examineProject(ctx, workspaces[0].config, &found)
	for _, w := range workspaces {
		r.examineRedeploy(ctx, w.Workspace, &found)
		if !flow.IsReview(w.Name) { // which stands for no environment in particular
			r.examineTargets(ctx, work, w, &found)
		}
	}
	return r.showFindings(found, o.JSON)
}

func (r *Runner) examineEngine(ctx context.Context, u *unit, found *findings) {
	engine, err := r.engine(ctx, u.config, u.stack, "")
	if !found.passes(err) {
		return
	}
	found.ok("the engine is %s %s, at %s", engine.Name, engine.Version, engine.Path)
	if err := engine.KnownFault(); err != nil {
		found.add(report.Warning, fault.Hint(err), "%s", err)
	}
}

func (r *Runner) examineBucket(ctx context.Context, work *workdir.Dir, u *unit, found *findings) {
	name := u.backend.Bucket
	bucket, _, err := r.openBucket(ctx, work, u.account, name, u.stack.Backend.Settings)
	if !found.passes(err) {
		return
	}
	switch versioned, err := bucket.Versioned(ctx); {
	case err != nil:
		found.add(report.Error, "run doctor as someone with storage.buckets.get", "cannot tell whether gs://%s is versioned: %s", name, err)
	case versioned:
		found.ok("gs://%s can be read, and is versioned", name)
	default:
		found.add(report.Error, "gcloud storage buckets update gs://"+name+" --versioning", "gs://%s is not versioned, so a damaged state cannot be restored", name)
	}
	// In CI with an identity, this runs as an account that only reads.
	if u.account.Email == "" {
		if err := u.checkMayLock(ctx, u.backend); err != nil {
			found.add(report.Warning, fault.Hint(err), "these credentials cannot lock state in gs://%s, so they can only preview", name)
		}
	}
}

func (r *Runner) examineState(ctx context.Context, u *unit, found *findings) {
	if flow.IsReview(u.workspace) {
		return
	}
	current, err := r.readState(ctx, u)
	name := u.states.Name(u.backend.StateKey(u.workspace))
	switch {
	case !found.passes(err):
	case current.exists():
		found.ok("%s has its state at %s (resources: %d)", u, name, current.Resources)
	case !found.passes(u.checkNoStateAtTop(ctx)):
	case r.inDefaultWorkspace(ctx, u) > 0:
		found.add(report.Warning, defaultStateHint, "%s has no state, but the stack's default workspace has resources", u)
	default:
		found.add(report.Warning, "if it has state elsewhere, declare that bucket and prefix in its backend block",
			"%s has no state at %s, so its first plan will create everything", u, name)
	}
}
