package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/internal/kube"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
)

const (
	// restartAnnotation is the one that `kubectl rollout restart` sets.
	restartAnnotation = "kubectl.kubernetes.io/restartedAt"
	// noWorkload stands in for the services of a selector that matches none, so that the report shows it.
	noWorkload = "(no workload)"
)

func (t *Target) findWorkloads(ctx context.Context) ([]deploy.Service, error) {
	client, err := t.connect()
	if err != nil {
		return nil, err
	}
	// Namespaces that are spelt out need no permission on the whole cluster.
	places := slices.Compact(slices.Sorted(slices.Values(t.Namespaces)))
	if len(places) == 0 || strings.Contains(strings.Join(places, ""), "*") {
		places = []string{""}
	}
	var services []deploy.Service
	for _, kind := range longRunningKinds() {
		for _, kind.Namespace = range places {
			var found []struct {
				Metadata struct{ Namespace, Name string }
			}
			if err := client.List(ctx, kind, t.Restart, &found); err != nil && (kind.Kind != "Rollout" || !errors.Is(err, kube.ErrNoAPI)) {
				return nil, fmt.Errorf("listing the %ss that match %q: %w", kind.Kind, t.Restart, err)
			}
			for _, w := range found {
				covers := func(pattern string) bool { return deploy.Matches(pattern, w.Metadata.Namespace) }
				if len(t.Namespaces) == 0 || slices.ContainsFunc(t.Namespaces, covers) {
					name := w.Metadata.Namespace + "/" + strings.ToLower(kind.Kind) + "/" + w.Metadata.Name
					services = append(services, deploy.Service{Project: t.Name, Environment: name})
				}
			}
		}
	}
	if len(services) == 0 {
		return []deploy.Service{{Project: t.Name, Environment: noWorkload}}, nil
	}
	return services, nil
}

// parseWorkload reads namespace/kind/name.
func parseWorkload(environment string) (kube.Ref, bool) {
	parts := strings.Split(environment, "/")
	for _, ref := range longRunningKinds() {
		if len(parts) == 3 && strings.EqualFold(ref.Kind, parts[1]) {
			ref.Namespace, ref.Name = parts[0], parts[2]
			return ref, true
		}
	}
	return kube.Ref{}, false
}

func (r *run) restart(ctx context.Context) error {
	skip := func(reason string) error {
		r.result.Outcome, r.result.Reason = deploy.Skipped, reason
		return nil
	}
	ref, ok := parseWorkload(r.result.Environment)
	if !ok {
		return skip("no workload matches " + r.Restart)
	}
	if _, err := r.connect(); err != nil {
		return err
	}
	var live struct {
		Metadata struct{ CreationTimestamp time.Time }
		Spec     workloadSpec
	}
	switch err := r.client.Get(ctx, ref, &live); {
	case errors.Is(err, kube.ErrNotFound):
		return skip("it no longer exists")
	case err != nil:
		return fmt.Errorf("reading %s: %w", ref, err)
	case live.Spec.replicas() == 0:
		return skip("it is scaled to zero")
	}

	restarted, _ := time.Parse(time.RFC3339, live.Spec.Template.Metadata.Annotations[restartAnnotation]) // absent means never
	since := r.order.Since
	if !since.IsZero() && (restarted.After(since) || live.Spec.RestartAt.After(since) || live.Metadata.CreationTimestamp.After(since)) {
		r.result.Outcome, r.result.Reason = deploy.UpToDate, "it was started after the apply"
		if r.order.DryRun {
			r.result.Outcome, r.result.Reason = deploy.WouldRedeploy, "it was started after the apply, and would only be awaited"
			return nil
		}
		return r.await(ctx, []kube.Ref{ref})
	}
	if err := r.checkRestart(ctx, ref, live.Spec); err != nil {
		return err
	}
	if ref.Kind == "Rollout" && live.Spec.replicas() == 1 {
		r.warn(ref.String() + " has one replica, so a restart causes downtime: its controller evicts the Pod before it starts another; run two or more to avoid that")
	}
	change := "restart " + ref.Kind + " " + ref.Name
	if r.order.DryRun {
		r.result.Outcome, r.result.Changes = deploy.WouldRedeploy, []string{change}
		return nil
	}
	patch, now := tree{}, time.Now().UTC()
	if ref.Kind == "Rollout" {
		// A new template would start a canary. The field has whole seconds, and must not precede the apply.
		set(patch, now.Add(time.Second).Format(time.RFC3339), "spec", "restartAt")
	} else {
		set(patch, now.Format(time.RFC3339Nano), "spec", "template", "metadata", "annotations", restartAnnotation)
	}
	if err := r.client.Patch(ctx, ref, "", patch); err != nil {
		return fmt.Errorf("restarting %s: %w", ref, err)
	}
	r.result.Outcome, r.result.Changes = deploy.Redeployed, []string{change}
	return r.await(ctx, []kube.Ref{ref})
}

// checkRestart refuses a restart that would not happen, or could bring other code.
func (r *run) checkRestart(ctx context.Context, ref kube.Ref, spec workloadSpec) error {
	if err := spec.held(); err != nil && ref.Kind != "Rollout" {
		return fmt.Errorf("%s %w", ref, err)
	}
	if r.AllowMutableTags {
		return nil
	}
	if source := spec.WorkloadRef; source != nil {
		var referenced struct{ Spec workloadSpec }
		source.Namespace = ref.Namespace
		if err := r.client.Get(ctx, *source, &referenced); err != nil {
			return fmt.Errorf("reading the workload of %s: %w", ref, err)
		}
		spec = referenced.Spec
	}
	if err := checkImages(spec.Template.Spec); err != nil {
		return fault.Errorf("%s was not restarted: %w", ref, err)
	}
	return nil
}
