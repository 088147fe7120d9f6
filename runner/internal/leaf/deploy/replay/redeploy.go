package replay

import (
	"context"
	"errors"
	"slices"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
)

const deployAfresh = "deploy it from a new pipeline, or stop the environment"

// A run is the redeploy of one service.
type run struct {
	*Target
	place
	deploy.Order
	result deploy.Result
	// awaited says what the run is waiting for, in case time runs out.
	awaited string
	// outdatedJob is a replay of ours that is still queued, but will never run.
	outdatedJob int
}

// Redeploy implements [deploy.Target].
func (t *Target) Redeploy(ctx context.Context, s deploy.Service, o deploy.Order) deploy.Result {
	r := &run{Target: t, place: t.places[s], Order: o, result: deploy.Result{Service: s}, awaited: "GitLab"}
	var err error
	for r.result.Outcome == "" && err == nil {
		err = r.attempt(ctx)
	}
	switch {
	case err == nil:
		r.result.Warnings = r.outdatedButtons(ctx)
		return r.result
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		err = fault.Errorf("time ran out while waiting for %s", r.awaited).
			Hintf("redeploy again when that has ended, or raise redeploy.timeout in tfrun.yaml")
	case ctx.Err() != nil:
		err = fault.Errorf("interrupted while waiting for %s", r.awaited).Hintf("redeploy again")
	}
	return r.result.Fail(t.explain(s.Project, err))
}

func (r *run) conclude(outcome deploy.Outcome, reason string) error {
	r.result.Outcome, r.result.Reason = outcome, reason
	return nil
}

func (r *run) setResultFrom(d *gitlab.Deployment) {
	r.result.Commit, r.result.URL = d.Commit, ""
	if d.Job != nil {
		r.result.URL = d.Job.URL
	}
}

// attempt decides what the service needs, and does it. It ends with no
// outcome when someone else deployed meanwhile, and it must decide again.
func (r *run) attempt(ctx context.Context) error {
	now, err := r.quiet(ctx)
	switch {
	case err != nil:
		return err
	case now.busy != nil && r.isOwn(now.busy):
		return r.conclude(deploy.Skipped, "this job is its deployment")
	case now.busy != nil:
		r.setResultFrom(now.busy)
		return r.conclude(deploy.WouldRedeploy, "a deployment is under way; it would be waited for, and may be enough")
	case now.last == nil:
		return r.conclude(deploy.Skipped, "it has never been deployed successfully")
	}
	r.setResultFrom(now.last)
	if began(now.last).After(r.Since) {
		return r.conclude(deploy.UpToDate, "deployed since the apply")
	}
	return r.replay(ctx, now.last, now.last)
}

// began is when a deployment started to run. One that only finished after the
// apply may have gone to what the apply replaced.
func began(d *gitlab.Deployment) time.Time {
	if d.Job != nil && !d.Job.StartedAt.IsZero() {
		return d.Job.StartedAt
	}
	return d.CreatedAt
}

func (r *run) isOwn(d *gitlab.Deployment) bool { return d.Job != nil && int64(d.Job.ID) == r.OwnJob }

// A view is an environment at one moment.
type view struct {
	// last is its last successful deployment, and busy one that is under way.
	last, busy *gitlab.Deployment
}

// readEnvironment reads the environment, ignoring replays and the job with the ID ours. It asks in the
// order that a deployment passes through, so that none slips between the calls.
func (r *run) readEnvironment(ctx context.Context, ours int) (view, error) {
	const enough = 20
	var unfinished []gitlab.Deployment
	for _, status := range []string{"created", "running"} {
		found, err := r.API.Deployments(ctx, r.project, r.result.Environment, status, enough)
		if err != nil {
			return view{}, err
		}
		unfinished = append(found, unfinished...)
	}
	succeeded, err := r.API.Deployments(ctx, r.project, r.result.Environment, "success", 1)
	var v view
	if len(succeeded) > 0 {
		v.last = &succeeded[0]
	}
	at := slices.IndexFunc(unfinished, func(d gitlab.Deployment) bool {
		// A replay that a killed run left behind is taken over, not waited out.
		adopted := d.Job != nil && (d.Job.ID == ours || v.last != nil && sameJob(d.Job, v.last.Job) && !r.isOwn(&d))
		return !adopted && underWay(d, v.last)
	})
	if at >= 0 {
		v.busy = &unfinished[at]
	}
	return v, err
}

func sameJob(a, b *gitlab.PipelineJob) bool {
	return b != nil && a.Pipeline.ID == b.Pipeline.ID && a.Name == b.Name
}

// underWay tells a deployment that will end by itself from one that waits for
// a person, or that some tool never closed.
func underWay(d gitlab.Deployment, last *gitlab.Deployment) bool {
	newer := last == nil || d.ID > last.ID
	switch {
	case d.Job == nil:
		return newer && d.Status == "running"
	case d.Job.Status == "created":
		// Its pipeline is still building. A replay now would make it outdated.
		return newer && (d.Job.Pipeline.Status == "running" || d.Job.Pipeline.Status == "pending")
	default:
		return !ended(*d.Job)
	}
}

// quiet waits until nobody is deploying. A dry run does not wait, and nor does
// a job for itself.
func (r *run) quiet(ctx context.Context) (view, error) {
	for start := time.Now(); ; {
		now, err := r.readEnvironment(ctx, r.outdatedJob)
		if err != nil || now.busy == nil || r.DryRun || r.isOwn(now.busy) {
			return now, err
		}
		r.setResultFrom(now.busy)
		r.awaited = "another deployment"
		if err := r.pause(ctx, start); err != nil {
			return view{}, err
		}
	}
}

// replay runs the job of wanted again, on top of live, the last deployment to
// have succeeded. They differ only when a replay is being undone.
func (r *run) replay(ctx context.Context, wanted, live *gitlab.Deployment) error {
	if wanted.Job == nil {
		return fault.Errorf("its last deployment has no job: it was made through the API, or its pipeline is deleted").Hintf(deployAfresh)
	}
	// A job can be retried once, so after a failed replay it is that one's turn.
	job, err := r.API.LatestAttempt(ctx, r.project, *wanted.Job)
	if err != nil {
		return err
	}
	if job.Archived {
		return fault.Errorf("its job is archived, and GitLab runs no archived job").Hintf(deployAfresh)
	}
	if job.Status == "skipped" {
		return fault.Errorf("the newest attempt of its job was skipped, and GitLab retries no skipped job").Hintf(deployAfresh)
	}
	// Its turn may come long after the listing, and a replay would revive it.
	environment, err := r.API.Environment(ctx, r.project, r.environment)
	switch {
	case errors.Is(err, gitlab.ErrNotFound) || err == nil && environment.State != "available":
		return r.conclude(deploy.Skipped, "it has been stopped")
	case err != nil:
		return err
	case r.DryRun:
		return r.conclude(deploy.WouldRedeploy, "")
	}

	startedTooSoon := !ended(job) && !job.StartedAt.IsZero() && job.StartedAt.Before(r.Since)
	if ended(job) && job.Status != "manual" {
		if job, err = r.API.Retry(ctx, r.project, job); errors.Is(err, gitlab.ErrNotRetryable) {
			return fault.Errorf("GitLab will not retry its job, which may be archived or rejected").Hintf(deployAfresh)
		} else if err != nil {
			return err
		}
	}
	job, withdrawn, err := r.follow(ctx, job, live)
	switch {
	case err != nil || withdrawn || startedTooSoon:
		return err
	case job.Status == "success":
		return r.confirm(ctx, job, live)
	case job.Status == "manual":
		r.result.StillPending, r.result.Hint = true, "approve it in GitLab, then run its job or `tfrun redeploy`"
		return r.conclude(deploy.Waiting, "its deployment waits for approval")
	case job.FailureReason == "missing_dependency_failure":
		return fault.Errorf("the artifacts that its job needs have expired").Hintf(deployAfresh)
	default:
		return fault.Errorf("its job ended as %s", job.Status).Hintf("read the job's log, fix the cause, then redeploy again")
	}
}

// confirm makes sure that job came straight after live, and did not finish on
// top of a deployment that ran beside it. If it did, that one is put back.
func (r *run) confirm(ctx context.Context, job gitlab.PipelineJob, live *gitlab.Deployment) error {
	latest, err := r.API.Deployments(ctx, r.project, r.result.Environment, "success", 2)
	if err != nil {
		return err
	}
	if len(latest) == 2 && latest[0].Job != nil && latest[0].Job.ID == job.ID && latest[1].ID != live.ID && latest[1].Commit != latest[0].Commit {
		overtaken := &latest[1]
		r.setResultFrom(overtaken)
		if err := r.replay(ctx, overtaken, &latest[0]); err != nil {
			return fault.Errorf("a replay finished on top of this newer commit, which could not be put back: %w", err).
				Hintf("deploy this commit again yourself")
		}
		return nil
	}
	return r.conclude(deploy.Redeployed, "")
}
