package servers

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"testing"
	"time"

	"gitlab.com/tfrun/tfrun/internal/kube"
)

const rolloutCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: rollouts.argoproj.io}
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: Rollout, plural: rollouts}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties: {observedGeneration: {type: string}}
`

const (
	// rolloutsManager is the field manager of Argo's controller.
	rolloutsManager = "rollouts-controller"
	// writeGap stretches the moment between two of the controller's writes, so that a reader is sure to meet it.
	writeGap = time.Second
	// revalidateAfter is when an invalid Rollout is looked at again. The real controller takes 20 s.
	revalidateAfter = 6 * time.Second
)

// RunRollouts installs a Rollout CRD, and runs a stand-in for Argo's controller
// until the test ends. It makes one move a round. A revision with "broken" in an
// image's name becomes Degraded.
//
// It knows canary steps (setWeight and pause), blue-green, promotion, abort,
// restart and workloadRef. It keeps a ReplicaSet for each revision, and routes
// through Services and Istio's subsets. Like the real one, it publishes
// observedGeneration before the rest of a new revision's status, is Degraded
// before an abort has removed any Pod, and is slow to see a missing Service arrive.
func (k *Kubernetes) RunRollouts(t testing.TB) {
	t.Helper()
	k.Apply(t, rolloutCRD)
	kind := kube.Ref{APIVersion: "argoproj.io/v1alpha1", Kind: "Rollout"}
	Eventually(t, func() error { return k.Client.List(t.Context(), kind, "", &[]rollout{}) })
	c := &rolloutsController{k: k, sleeping: map[string]sleep{}}
	repeat(t, func(ctx context.Context) {
		var rollouts []rollout
		if k.Client.List(ctx, kind, "", &rollouts) != nil {
			return
		}
		for _, r := range rollouts {
			_ = c.reconcile(ctx, &r) // a conflict waits for the next round
		}
	})
}

type rolloutsController struct {
	k *Kubernetes
	// sleeping holds, by UID, the Rollouts that are left alone for a while.
	sleeping map[string]sleep
}

// A sleep ends early if the Rollout's spec changes.
type sleep struct {
	generation int
	until      time.Time
}

func (c *rolloutsController) leave(r *rollout, d time.Duration) {
	c.sleeping[r.Metadata.UID] = sleep{r.Metadata.Generation, time.Now().Add(d)}
}

func (c *rolloutsController) reconcile(ctx context.Context, r *rollout) error {
	if s := c.sleeping[r.Metadata.UID]; s.generation == r.Metadata.Generation && time.Now().Before(s.until) {
		return nil
	}
	before := encode(r.Status)
	if err := c.act(ctx, r); err != nil {
		return err
	}
	r.Status.ObservedGeneration = strconv.Itoa(r.Metadata.Generation)
	if encode(r.Status) == before {
		return nil
	}
	return c.k.patchAs(rolloutsManager, r.path()+"/status", fmt.Sprintf(`{"metadata":{"resourceVersion":%q},"status":%s}`, r.Metadata.ResourceVersion, encode(r.Status)))
}

// act changes the Rollout's other objects, and its status in memory.
func (c *rolloutsController) act(ctx context.Context, r *rollout) error {
	selected, missing, err := c.readServices(ctx, r)
	if err != nil {
		return err
	}
	if missing != "" {
		r.Status.Phase, r.Status.Message = "Degraded", fmt.Sprintf("InvalidSpec: service %q not found", missing)
		c.leave(r, revalidateAfter)
		return nil
	}
	workloadGeneration, err := c.resolveTemplate(ctx, r)
	if err != nil {
		return err
	}
	sets, err := c.replicaSets(ctx, r)
	if err != nil {
		return err
	}
	if revision := r.revision(sets); revision != r.Metadata.Annotations[revisionAnnotation] {
		if err := c.startRevision(ctx, r, revision); err != nil {
			return err
		}
		if r.Status.CurrentPodHash != "" {
			c.leave(r, writeGap)
		}
		return nil
	}

	wasDegraded := r.Status.Phase == "Degraded"
	r.Status.WorkloadObservedGeneration = workloadGeneration
	r.count(sets)
	r.advance(selected)
	if r.Status.Abort && !wasDegraded {
		c.leave(r, writeGap)
		return nil
	}
	if err := c.scale(r, sets); err != nil {
		return err
	}
	return c.route(ctx, r, selected)
}

func encode(value any) string {
	encoded, _ := json.Marshal(value) // the types here always encode
	return string(encoded)
}
