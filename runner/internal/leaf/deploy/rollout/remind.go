package rollout

import (
	"context"
	"errors"
	"time"

	"gitlab.com/tfrun/tfrun/internal/kube"
)

const (
	reminderAnnotation = "tfrun/reminded"
	// remindAfter is how long a request may go unanswered before a reminder.
	remindAfter = 5 * time.Second
)

// unanswered tells whether the controller has yet to finish with a change, a promotion, an abort or a restart.
func (o *object) unanswered() bool {
	s := o.Status
	return !o.observed() || s.Abort && s.Phase != Degraded || s.PromoteFull ||
		len(s.PauseConditions) == 0 && !o.Spec.Paused && (s.ControllerPause || s.Phase == Paused) ||
		o.Spec.RestartAt.After(s.RestartedAt)
}

// remind makes the controller read the Rollout again. It puts its own writes
// into its cache, and so can lose a write that came just after one of them.
func remind(ctx context.Context, c *kube.Client, namespace, name string) error {
	var p struct {
		Metadata struct {
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata"`
	}
	p.Metadata.Annotations = map[string]string{reminderAnnotation: time.Now().UTC().Format(time.RFC3339)}
	if err := c.Patch(ctx, Ref(namespace, name), "", p); !errors.Is(err, kube.ErrForbidden) {
		return err
	}
	return nil
}
