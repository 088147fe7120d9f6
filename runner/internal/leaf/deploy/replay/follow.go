package replay

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
)

const (
	// GitLab limits a user's requests by the minute, and several jobs are polled at once.
	shortestPause = 2 * time.Second
	longestPause  = 10 * time.Second
)

// pause waits longer the longer the wait has been, which notices a quick job
// soon and spends few requests on a slow one.
func (t *Target) pause(ctx context.Context, start time.Time) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(min(max(time.Since(start)/5, cmp.Or(t.firstPause, shortestPause)), longestPause)):
		return nil
	}
}

// ended tells whether job will do nothing more by itself.
func ended(job gitlab.PipelineJob) bool {
	return slices.Contains([]string{"success", "failed", "canceled", "skipped", "manual"}, job.Status)
}

func queued(job gitlab.PipelineJob) bool {
	return slices.Contains([]string{"created", "preparing", "pending", "waiting_for_resource", "waiting_for_callback", "scheduled"}, job.Status)
}

// follow waits for job to end, through any retries of its own. live is the
// deployment that the job is meant to come after.
//
// A queued replay is a danger, since it could run after a newer deployment. So
// it is withdrawn when one appears, and when we stop watching it.
func (r *run) follow(ctx context.Context, job gitlab.PipelineJob, live *gitlab.Deployment) (_ gitlab.PipelineJob, withdrawn bool, err error) {
	defer func() {
		if err != nil && queued(job) {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
			defer cancel()
			_ = r.API.Cancel(ctx, r.project, job) // err is the one to report
		}
	}()
	for start := time.Now(); ; {
		r.result.URL, r.awaited = job.URL, "its job, which is "+job.Status
		if job.Status == "manual" {
			if job, err = r.play(ctx, job); err != nil {
				return job, false, err
			}
		}
		if ended(job) {
			return job, job.FailureReason == "failed_outdated_deployment_job", nil
		}
		if err := r.pause(ctx, start); err != nil {
			return job, false, err
		}
		latest, err := r.API.LatestAttempt(ctx, r.project, job)
		if err != nil {
			return job, false, err
		}
		job = latest
		if !queued(job) {
			continue
		}
		now, err := r.readEnvironment(ctx, job.ID)
		if err != nil {
			return job, false, err
		}
		if !now.hasNewerDeployment(live, job) {
			continue
		}
		if withdrawn, err := r.cancelQueued(ctx, job); withdrawn || err != nil {
			return job, withdrawn, err
		}
	}
}

// play starts a replay that waited for approval, and returns it as it is then.
// It is still manual if the approval is still missing.
func (r *run) play(ctx context.Context, job gitlab.PipelineJob) (gitlab.PipelineJob, error) {
	if err := r.API.Play(ctx, r.project, job); err != nil {
		return job, err
	}
	return r.API.LatestAttempt(ctx, r.project, job)
}

// cancelQueued keeps a queued replay from running, and tells whether it could.
func (r *run) cancelQueued(ctx context.Context, job gitlab.PipelineJob) (bool, error) {
	err := r.API.Cancel(ctx, r.project, job)
	switch {
	case errors.Is(err, gitlab.ErrNotFound):
		// A trigger job cannot be cancelled. If it lands on a newer deployment, confirm puts that one back.
		return false, nil
	case errors.Is(err, gitlab.ErrForbidden):
		// It is outdated already, so GitLab will drop it when its turn comes.
		r.outdatedJob = job.ID
		return true, nil
	}
	return err == nil, err
}

// hasNewerDeployment tells whether a deployment other than job has begun since live.
func (v view) hasNewerDeployment(live *gitlab.Deployment, job gitlab.PipelineJob) bool {
	finished := v.last != nil && v.last.ID != live.ID && (v.last.Job == nil || v.last.Job.ID != job.ID)
	return finished || v.busy != nil && v.busy.Status == "running"
}
