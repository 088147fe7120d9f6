// Package argocd redeploys Argo CD Applications through the Kubernetes API.
//
// An Application is synced at the revision that it last synced, and then so is
// each Application among its resources. Only the operation and annotations are
// written, never the spec, so a self-healing parent finds nothing to undo.
package argocd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/internal/kube"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
)

// A Target is the Applications that are named, and those that the selector matches.
type Target struct {
	Name    string
	Connect func() (*kube.Client, error)
	// Namespace holds the Applications.
	Namespace    string
	Applications []string
	Selector     string

	batch *batch
}

// Find returns a service for each Application. One that is missing is among
// them, since a parent's sync may yet create it.
func (t *Target) Find(ctx context.Context) ([]deploy.Service, []deploy.Result) {
	t.batch = newBatch()
	names, err := t.selected(ctx)
	var failures []deploy.Result
	if err != nil {
		failures = append(failures, deploy.Result{Service: deploy.Service{Project: t.Name}}.Fail(err))
	}
	var services []deploy.Service
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		services = append(services, deploy.Service{Project: t.Name, Environment: name})
	}
	return services, failures
}

func (t *Target) selected(ctx context.Context) ([]string, error) {
	client, err := t.Connect()
	if err != nil {
		return nil, err
	}
	if _, err := client.Namespaced(ctx, t.ref("")); err != nil {
		return nil, explain(t.ref(""), err)
	}
	names := slices.Clone(t.Applications)
	if t.Selector == "" {
		return names, nil
	}
	var matched []struct{ Metadata metadata }
	if err := client.List(ctx, t.ref(""), t.Selector, &matched); err != nil {
		return names, fmt.Errorf("listing the Applications in %s: %w", t.Namespace, err)
	}
	if len(matched) == 0 {
		// On a new cluster, this is what lost Applications look like.
		return names, fault.Errorf("no Application in %s matches %s", t.Namespace, t.Selector).
			Hintf("create the Applications, or correct `selector` or `namespace`")
	}
	for _, app := range matched {
		names = append(names, app.Metadata.Name)
	}
	return names, nil
}

// Redeploy syncs an Application and its descendants, and waits until all are healthy.
func (t *Target) Redeploy(ctx context.Context, s deploy.Service, o deploy.Order) deploy.Result {
	return t.walk(ctx, s, o, s.Environment, nil)
}

func (t *Target) ref(name string) kube.Ref {
	return kube.Ref{APIVersion: apiVersion, Kind: "Application", Namespace: t.Namespace, Name: name}
}

// explain words the failure to read an Application.
func explain(ref kube.Ref, err error) error {
	switch {
	case errors.Is(err, kube.ErrNoAPI):
		return fault.Errorf("the cluster has no Argo CD: %w", err).Hintf("install Argo CD, or set `cluster` to the one where it runs")
	case errors.Is(err, kube.ErrNotFound):
		return fault.Errorf("%s was %w", ref, kube.ErrNotFound).Hintf("create it, or correct its name or `namespace`")
	}
	return err
}
