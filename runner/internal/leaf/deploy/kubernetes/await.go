package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/internal/kube"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/rollout"
)

// staleVerdict is how long a Deployment must stay failed. After a rollback, the
// controller briefly repeats its verdict on the revision that was given up.
const staleVerdict = 3 * time.Second

// await waits for all workloads, or for the first that fails. If a Rollout
// stops for a person, the result gets the command that continues it. It also
// becomes Waiting, unless this run has changed nothing.
func (r *run) await(ctx context.Context, workloads []kube.Ref) error {
	running, waiting := errgroup.WithContext(ctx)
	problems, rollouts := make([]error, len(workloads)), make([]rollout.Status, len(workloads))
	var progressMu sync.Mutex
	reportProgress := func(text string) {
		progressMu.Lock()
		defer progressMu.Unlock()
		r.reportProgress(text)
	}
	for i, ref := range workloads {
		running.Go(func() error {
			var err error
			if ref.Kind == "Rollout" {
				rollouts[i], err = r.followRollout(waiting, ref, reportProgress)
			} else {
				err = r.awaitWorkload(waiting, ref, reportProgress)
			}
			if stoppedByAnother := waiting.Err() != nil && ctx.Err() == nil; err != nil && !stoppedByAnother {
				problems[i] = err
			}
			return problems[i]
		})
	}
	if running.Wait() != nil {
		return join(problems) // several may have failed at once
	}
	var reasons, commands []string
	for _, s := range rollouts {
		if s.Waiting {
			reasons, commands = append(reasons, s.String()), append(commands, s.Command(r.Name))
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	if r.result.Outcome == deploy.UpToDate {
		reasons = append(reasons, r.result.Reason)
	} else {
		r.result.Outcome = deploy.Waiting
	}
	r.result.Reason, r.result.Hint = strings.Join(reasons, "; "), strings.Join(commands, "; ")
	return nil
}

func (r *run) followRollout(ctx context.Context, ref kube.Ref, reportProgress func(string)) (rollout.Status, error) {
	status, err := rollout.Follow(ctx, r.client, ref.Namespace, ref.Name, reportProgress)
	var live struct{ Spec workloadSpec }
	if err != nil && r.client.Get(ctx, ref, &live) == nil {
		err = fmt.Errorf("%w%s", err, podProblems(ctx, r.client, ref.Namespace, live.Spec.Selector))
	}
	return status, err
}

func (r *run) awaitWorkload(ctx context.Context, ref kube.Ref, reportProgress func(string)) error {
	lastNotFailed := time.Now()
	return kube.Await(ctx, reportProgress, func() (string, error) {
		var w state
		if err := r.client.Get(ctx, ref, &w); errors.Is(err, kube.ErrNotFound) {
			return "", fault.Errorf("%s was deleted before it was seen to finish", ref).
				Hintf("redeploy; for a Job, make ttlSecondsAfterFinished at least 60")
		} else if err != nil {
			return "", fmt.Errorf("reading %s: %w", ref, err)
		}
		pending, verdict := w.progress()
		if pending == "" && verdict == nil {
			return "", nil
		}
		pending += podProblems(ctx, r.client, ref.Namespace, w.Spec.Selector)
		if verdict == nil {
			lastNotFailed = time.Now()
		} else if ref.Kind != "Deployment" || time.Since(lastNotFailed) > staleVerdict {
			return "", fmt.Errorf("%s %w: %s", ref, verdict, pending)
		}
		return ref.String() + ": " + pending, ctx.Err() // an ended ctx has cost it the Pods' reasons
	})
}
