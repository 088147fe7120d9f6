package argocd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"gitlab.com/tfrun/tfrun/internal/kube"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/rollout"
)

// rollouts says which of the Application's Rollouts are still moving, and which wait for a person.
func (h *healthWatch) rollouts(ctx context.Context, v *visit) (progress string, pauses []pause, err error) {
	var moving, remote, commands []string
	for _, ref := range v.app.deployedArgo("Rollout") {
		ref.Namespace = cmp.Or(ref.Namespace, v.app.Spec.Destination.Namespace)
		status, readable, err := v.readRollout(ctx, ref, h.watch(ref))
		switch {
		case err != nil:
			return "", nil, err
		case !readable:
			remote = append(remote, ref.String())
			commands = append(commands, fmt.Sprintf("argocd app actions run %s/%s resume --kind Rollout --namespace %s --resource-name %s",
				v.ref.Namespace, v.ref.Name, ref.Namespace, ref.Name))
		case status.Err() != nil:
			return "", nil, status.Err()
		case status.Waiting:
			pauses = append(pauses, pause{status.String(), status.Command(v.target)})
		case status.Phase != rollout.Healthy:
			moving = append(moving, status.String())
		}
	}
	h.unreadable = len(remote) > 0
	if len(moving) > 0 {
		h.since = time.Now() // the Application's health so far may be that of their last revisions
	}
	// Of a Rollout elsewhere, the Application's health is all that shows.
	if status, lasting := h.observe(v.app); status == "Suspended" && len(remote) > 0 && len(pauses)+len(moving) == 0 {
		if !lasting {
			return status, nil, nil
		}
		pauses = append(pauses, pause{
			fmt.Sprintf("%s is Suspended, so %s is paused; tfrun cannot read it to see the step, or whether the pause ends by itself", v.ref.Name, strings.Join(remote, " or ")),
			strings.Join(commands, "; "),
		})
	}
	return strings.Join(moving, "; "), pauses, nil
}

func (h *healthWatch) watch(ref kube.Ref) *rollout.Watch {
	if h.followed == nil {
		h.followed = map[kube.Ref]*rollout.Watch{}
	}
	if h.followed[ref] == nil {
		h.followed[ref] = &rollout.Watch{}
	}
	return h.followed[ref]
}

// readRollout reads a Rollout if it lies in Argo CD's own cluster, and the job may.
func (v *visit) readRollout(ctx context.Context, ref kube.Ref, watch *rollout.Watch) (status rollout.Status, readable bool, err error) {
	var found struct{ Metadata metadata }
	if err = v.client.Get(ctx, ref, &found); err == nil && v.app.owns(found.Metadata) {
		status, err = watch.Read(ctx, v.client, ref.Namespace, ref.Name)
		readable = err == nil
	}
	if errors.Is(err, kube.ErrNotFound) || errors.Is(err, kube.ErrNoAPI) || errors.Is(err, kube.ErrForbidden) {
		err = nil
	}
	return status, readable, err
}
