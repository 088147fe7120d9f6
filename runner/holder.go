package runner

import (
	"context"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
)

// holder describes this run, as of now.
func (r *Runner) holder() record.Holder {
	p := r.presser("")
	h := record.Holder{By: p.By, Since: p.At}
	if r.job != nil {
		h.Project, h.Job = r.job.Project, r.job.ID
	} else {
		h.Checkout = r.checkoutID
	}
	return h
}

// jobEnded returns when the holder's job ended. It is zero for a job that is
// running, for a person, and whenever GitLab does not say.
func (r *Runner) jobEnded(ctx context.Context, h record.Holder) time.Time {
	client, err := r.gitlab()
	if h.Job == 0 || err != nil {
		return time.Time{}
	}
	ended, _ := client.JobEnded(ctx, h.Project, h.Job)
	return ended
}
