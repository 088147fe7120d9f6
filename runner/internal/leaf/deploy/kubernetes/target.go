// Package kubernetes redeploys by applying a folder of manifests, or by
// restarting the workloads that a label selector matches.
package kubernetes

import (
	"context"
	"slices"
	"sync"

	"gitlab.com/tfrun/tfrun/internal/kube"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
)

// A Target has either Manifests and a Namespace, or Restart.
type Target struct {
	Name    string
	Connect func() (*kube.Client, error)

	// Namespace takes every object that can have one.
	Namespace string
	// Manifests is the absolute path of a folder.
	Manifests string
	// Variables replace ${NAME} in the manifests' string values. They may be secret.
	Variables map[string]string

	// Restart is a label selector.
	Restart string
	// Namespaces are patterns for [deploy.Matches] that limit Restart. Empty means all.
	Namespaces []string

	AllowMutableTags bool

	connecting sync.Once
	client     *kube.Client
	connectErr error
}

func (t *Target) connect() (*kube.Client, error) {
	t.connecting.Do(func() { t.client, t.connectErr = t.Connect() })
	return t.client, t.connectErr
}

// Find returns the namespace that the manifests go to, or each workload to restart.
func (t *Target) Find(ctx context.Context) ([]deploy.Service, []deploy.Result) {
	if t.Restart == "" {
		return []deploy.Service{{Project: t.Name, Environment: t.Namespace}}, nil
	}
	services, err := t.findWorkloads(ctx)
	if err != nil {
		return nil, []deploy.Result{deploy.Result{Service: deploy.Service{Project: t.Name}}.Fail(err)}
	}
	return services, nil
}

// Redeploy applies the manifests or restarts a workload, and waits until the outcome is healthy.
func (t *Target) Redeploy(ctx context.Context, s deploy.Service, o deploy.Order) deploy.Result {
	r := &run{Target: t, order: o, result: deploy.Result{Service: s}}
	work := r.applyManifests
	if t.Restart != "" {
		work = r.restart
	}
	ctx, warnings := kube.CollectWarnings(ctx)
	err := work(ctx)
	r.result.Warnings = append(r.result.Warnings, warnings.List()...)
	if err != nil {
		return r.result.Fail(err)
	}
	return r.result
}

// A run is the redeployment of one service.
type run struct {
	*Target
	order  deploy.Order
	result deploy.Result
}

// warn adds a warning to the result, once.
func (r *run) warn(text string) {
	if !slices.Contains(r.result.Warnings, text) {
		r.result.Warnings = append(r.result.Warnings, text)
	}
}

func (r *run) reportProgress(text string) { r.order.Say(r.result.Service, "%s", text) }
