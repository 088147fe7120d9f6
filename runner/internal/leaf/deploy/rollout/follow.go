package rollout

import (
	"context"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/internal/kube"
)

// Read returns a Rollout's status, and may take a few seconds to confirm it.
// Degraded is not an error here; see [Status.Err].
func Read(ctx context.Context, c *kube.Client, namespace, name string) (s Status, err error) {
	watch := Watch{skipRevalidation: true}
	err = kube.Await(ctx, nil, func() (string, error) {
		s, err = watch.Read(ctx, c, namespace, name)
		if s.unconfirmed {
			return s.String(), nil
		}
		return "", err
	})
	return s, err
}

// Follow waits until a Rollout is Healthy or waits for a person, and passes each
// state on the way to say, unless that is nil. Degraded is an error, which for
// an abort comes once the traffic is back on the stable revision.
func Follow(ctx context.Context, c *kube.Client, namespace, name string, progress func(string)) (Status, error) {
	last := Status{Namespace: namespace, Name: name}
	var watch Watch
	answered := time.Now()
	err := kube.Await(ctx, progress, func() (string, error) {
		s, err := watch.Read(ctx, c, namespace, name)
		if err != nil {
			return "", err
		}
		last = s
		if !s.unanswered {
			answered = time.Now()
		} else if time.Since(answered) > remindAfter {
			answered = time.Now()
			if err := remind(ctx, c, namespace, name); err != nil {
				return "", err
			}
		}
		switch {
		case s.Phase == Healthy || s.Waiting:
			return "", nil
		case s.abort == abortHeld && s.Phase == Degraded:
			return "", fault.Errorf("%s", s).Hintf("the controller moves no Pods while spec.paused is set or the spec is invalid; correct that, and the abort goes on")
		case s.abort == abortUnderWay:
			return s.String(), nil
		}
		return s.String(), s.Err()
	})
	return last, err
}
