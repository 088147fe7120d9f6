package rollout

import (
	"context"
	"time"

	"gitlab.com/tfrun/tfrun/internal/kube"
)

const (
	// statusLag is how long the controller is given to finish writing a status.
	statusLag = 3 * time.Second
	// revalidation outlasts the 20 s after which the controller looks at an invalid Rollout again.
	revalidation = 25 * time.Second
)

// A Watch reads one Rollout repeatedly. It reports it as progressing until a
// status that would end a wait has lasted too long to be a leftover. The zero
// value is ready for use.
type Watch struct {
	// skipRevalidation does not wait for the controller to validate the Rollout again.
	skipRevalidation bool

	last  observation
	since time.Time
}

type observation struct {
	generation      int64
	revision, phase string
	waiting         bool
}

// Read returns the Rollout's status, without waiting.
func (w *Watch) Read(ctx context.Context, c *kube.Client, namespace, name string) (Status, error) {
	o, err := get(ctx, c, namespace, name)
	if err != nil {
		return Status{}, err
	}
	return w.judge(o, time.Now()), nil
}

func (w *Watch) judge(o *object, now time.Time) Status {
	s := o.status()
	seen := observation{o.Metadata.Generation, o.revision(), s.Phase, s.Waiting}
	if seen != w.last {
		w.last, w.since = seen, now
	}
	if !s.final() || now.Sub(w.since) >= w.requiredAge(o) {
		return s
	}
	message := "confirming that it is " + s.Phase
	if s.Message != "" {
		message += " (" + s.Message + ")"
	}
	s.Phase, s.Message, s.Waiting, s.unconfirmed = Progressing, message, false, true
	return s
}

// requiredAge is how long o's status must last to be believed.
func (w *Watch) requiredAge(o *object) time.Duration {
	switch {
	case o.invalid() && !w.skipRevalidation:
		// Adding the Service that it lacked changes no generation.
		return revalidation
	case o.statusRevision == "":
		return statusLag
	case o.Status.Phase == Degraded && !o.Status.Abort, !o.Spec.RestartAt.IsZero():
		// A timeout outlives a rollback, and Healthy an eviction, until the Pods are counted again.
		return statusLag
	}
	return 0
}
