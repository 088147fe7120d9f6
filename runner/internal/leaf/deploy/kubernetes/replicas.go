package kubernetes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/kube"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/rollout"
)

// scalers says which workloads, by Kind and Name, have their replicas set for
// them.
type scalers struct {
	autoscaled map[kube.Ref]scaler
	// replaced are those that a Rollout scales down as it takes over.
	replaced map[kube.Ref]bool
	// allAutoscaled and allReplaced are false if the job may not list the objects that would tell.
	allAutoscaled, allReplaced bool
}

// A scaler is a HorizontalPodAutoscaler or a Rollout.
type scaler struct {
	Metadata struct {
		Name            string
		OwnerReferences []owner
	}
	Spec struct {
		MinReplicas    *int
		ScaleTargetRef struct{ Kind, Name string }
		WorkloadRef    struct{ Kind, Name, ScaleDown string }
	}
}

type owner struct{ Kind string }

// reachesZero tells whether the autoscaler, or KEDA which made it, may stop
// every Pod. The server records no manager for a count of zero.
func (s scaler) reachesZero() bool {
	return s.Spec.MinReplicas != nil && *s.Spec.MinReplicas == 0 || slices.Contains(s.Metadata.OwnerReferences, owner{"ScaledObject"})
}

func (a *application) findScalers(ctx context.Context) error {
	if !slices.ContainsFunc(a.manifests, func(m *manifest) bool { return longRunning(m.Ref) }) {
		return nil
	}
	autoscalers, listed, err := a.listScalers(ctx, kube.Ref{APIVersion: "autoscaling/v1", Kind: "HorizontalPodAutoscaler", Namespace: a.Namespace})
	if err != nil {
		return err
	}
	a.autoscaled, a.allAutoscaled = map[kube.Ref]scaler{}, listed
	if !listed {
		a.warn("not allowed to list HorizontalPodAutoscalers, so a manifest's replicas may override one")
	}
	for _, s := range autoscalers {
		a.autoscaled[kube.Ref{Kind: s.Spec.ScaleTargetRef.Kind, Name: s.Spec.ScaleTargetRef.Name}] = s
	}

	rollouts, listed, err := a.listScalers(ctx, rollout.Ref(a.Namespace, ""))
	if err != nil {
		return err
	}
	a.replaced, a.allReplaced = map[kube.Ref]bool{}, listed
	for _, s := range rollouts {
		if ref := s.Spec.WorkloadRef; ref.ScaleDown == "onsuccess" || ref.ScaleDown == "progressively" {
			a.replaced[kube.Ref{Kind: ref.Kind, Name: ref.Name}] = true
		}
	}
	return nil
}

// listScalers returns the objects of a kind by name, as they will be once the
// folder is applied. listed is false if the job may not see those in the cluster.
func (a *application) listScalers(ctx context.Context, kind kube.Ref) (byName map[string]scaler, listed bool, err error) {
	var live []scaler
	err = a.client.List(ctx, kind, "", &live)
	listed = !errors.Is(err, kube.ErrForbidden)
	if err != nil && listed && !errors.Is(err, kube.ErrNoAPI) {
		return nil, false, fmt.Errorf("listing the %ss: %w", kind.Kind, err)
	}
	byName = map[string]scaler{}
	for _, s := range live {
		byName[s.Metadata.Name] = s
	}
	for _, m := range a.manifests {
		var s scaler
		// The server's dry run reports one that is misshapen.
		if m.is(kind.Group(), kind.Kind) && json.Unmarshal([]byte(encode(m.body)), &s) == nil {
			byName[m.Name] = s
		}
	}
	return byName, listed, nil
}

// keepsReplicas tells whether a workload stays at its live count, which controller set unless that is "".
func (a *application) keepsReplicas(m *manifest, live tree, last record, controller manager) bool {
	replicas, exists := at(live, "spec", "replicas").(float64)
	workload := kube.Ref{Kind: m.Kind, Name: m.Name}
	autoscaler, autoscaled := a.autoscaled[workload]
	switch {
	case !exists:
		return false
	case autoscaled && replicas > 0:
		return true
	case last.changed(place("").child("spec").child("replicas"), at(m.body, "spec", "replicas")):
		return false
	case autoscaled && autoscaler.reachesZero():
		return true
	case a.replaced[workload]:
		return replicas == 0 || controller != ""
	// The count of an autoscaler or a Rollout that is gone would otherwise stay for good.
	case controller == "kube-controller-manager":
		return !a.allAutoscaled
	case controller.isRollouts():
		return !a.allReplaced && m.Kind != "Rollout"
	}
	return controller != "" && last.exists()
}
