//go:build delivery

package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"gitlab.com/tfrun/tfrun/internal/kube"
	"gitlab.com/tfrun/tfrun/internal/testenv/servers"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
)

const (
	settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {host: '${HOST}'}}"
	widget   = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: one}}"
	crd      = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, spec: {
  group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`
	oldIngress = "{apiVersion: networking.k8s.io/v1beta1, kind: Ingress, metadata: {name: web}, spec: {backend: {serviceName: web, servicePort: 80}}}"
	steps      = "strategy: {canary: {steps: [{setWeight: 10}, {pause: {duration: 3}}, {setWeight: 40}, {pause: {}}]}},"
)

// app returns a workload named for its kind. more is further fields of its spec.
func app(kind, image, more string) string {
	version := "apps/v1"
	if kind == "Rollout" {
		version = "argoproj.io/v1alpha1"
	}
	return fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: %[3]s, labels: {db: main}}, spec: {%[4]s selector: {matchLabels: {app: %[3]s}},
  template: {metadata: {labels: {app: %[3]s}}, spec: {containers: [{name: web, image: %[5]q, envFrom: [{configMapRef: {name: settings}}]}]}}}}`,
		version, kind, strings.ToLower(kind), more, image)
}

func job(image string) string {
	return fmt.Sprintf("{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: job, image: %q}]}}}}", image)
}

// A site is a namespace that a test deploys to.
type site struct {
	*testing.T
	k         *servers.Kubernetes
	namespace string
	host      string
	mutable   bool
	connect   func() (*kube.Client, error)
	order     deploy.Order
}

func (s *site) apply(documents ...string) deploy.Result {
	ctx, cancel := context.WithTimeout(s.Context(), time.Minute)
	defer cancel()
	return s.applyUntil(ctx, documents...)
}

func (s *site) applyUntil(ctx context.Context, documents ...string) deploy.Result {
	target := &Target{
		Name: "app", Connect: s.connect, Namespace: s.namespace, AllowMutableTags: s.mutable,
		Manifests: folder(s.T, "all.yaml", strings.Join(documents, "\n---\n")), Variables: map[string]string{"HOST": s.host},
	}
	services, _ := target.Find(ctx)
	return target.Redeploy(ctx, services[0], s.order)
}

func (s *site) want(r deploy.Result, outcome deploy.Outcome, parts ...string) {
	s.Helper()
	all := fmt.Sprintf("%+v", r)
	if r.Outcome != outcome || outcome == deploy.Failed && r.Hint == "" || strings.Contains(all, "hunter2") {
		s.Fatalf("want %s, got %s", outcome, all)
	}
	for _, part := range parts {
		if !strings.Contains(all, part) {
			s.Errorf("want %q in %s", part, all)
		}
	}
}

func (s *site) absent(kind, name string) {
	s.Helper()
	if err := s.k.Client.Get(s.Context(), kube.Ref{APIVersion: "v1", Kind: kind, Namespace: s.namespace, Name: name}, nil); !errors.Is(err, kube.ErrNotFound) {
		s.Errorf("%s %s should be absent: %v", kind, name, err)
	}
}

func (s *site) deployment() (ref kube.Ref, w state) {
	ref = kube.Ref{APIVersion: "apps/v1", Kind: "Deployment", Namespace: s.namespace, Name: "deployment"}
	s.k.Get(s, ref, &w)
	return ref, w
}

func on(t *testing.T, k *servers.Kubernetes, name string, test func(*site)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(&site{T: t, k: k, namespace: name, host: "db1", connect: k.Connect})
	})
}

func lifeCycle(s *site) {
	all := []string{widget, app("Deployment", "web:1", "replicas: 2,"), app("StatefulSet", "web:1", "serviceName: web,"), app("DaemonSet", "web:1", ""), job("web:1"), settings, crd}
	s.order.DryRun = true
	s.want(s.apply(all...), deploy.WouldRedeploy, "[create Namespace life create CustomResourceDefinition", "create Widget one")
	s.absent("Namespace", s.namespace)
	s.order.DryRun = false
	s.want(s.apply(all...), deploy.Redeployed, "create Widget one", "create Job migrate")
	if _, w := s.deployment(); w.Status.ReadyReplicas != 2 {
		s.Errorf("it returned at %+v", w.Status)
	}
	s.want(s.apply(all...), deploy.UpToDate)

	const changes = "[update ConfigMap settings update Deployment deployment update StatefulSet statefulset update DaemonSet daemonset]"
	s.host, s.order.DryRun = "db2", true
	s.want(s.apply(all...), deploy.WouldRedeploy, changes)
	s.order.DryRun = false
	s.want(s.apply(all...), deploy.Redeployed, changes)
}

func immutables(s *site) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: key}, immutable: true, stringData: {key: '${HOST}'}}"
	const fixed = "{apiVersion: v1, kind: ConfigMap, metadata: {name: fixed}, immutable: true, data: {key: '${HOST}'}}"
	s.want(s.apply(secret, fixed, job("web:1")), deploy.Redeployed)
	s.want(s.apply(secret, fixed, job("web:1")), deploy.UpToDate)
	s.host = "hunter2"
	s.want(s.apply(settings, secret, fixed, job("web:2")), deploy.Failed, "Secret key: it is immutable", "ConfigMap fixed: it is immutable", "Job migrate: spec.template is immutable")
	s.absent("ConfigMap", "settings")
}

func TestDeliveryKubernetes(t *testing.T) {
	k := servers.StartKubernetes(t, "1.34")
	k.RunRollouts(t)
	on(t, k, "life", lifeCycle)
	on(t, k, "immutable", immutables)
	on(t, k, "checks", func(s *site) {
		s.want(s.apply(settings, oldIngress, settings,
			"{apiVersion: apps/v1beta2, kind: Deployment, metadata: {name: old}}",
			"{apiVersion: v1, kind: Service, metadata: {name: web, namespace: production}}",
			"{apiVersion: v1, kind: Secret, metadata: {name: key}, data: {key: hunter2!}}",
			"{apiVersion: batch/v1, kind: CronJob, metadata: {name: tick}, spec: {jobTemplate: {spec: {template: {spec: {initContainers: [{image: busybox}]}}}}}}",
		), deploy.Failed, "all.yaml:3: Ingress web: networking.k8s.io/v1beta1 Ingress was removed in Kubernetes 1.22; use networking.k8s.io/v1",
			"also in k8s/all.yaml:1", "use apps/v1", "names namespace production", "data.key is not base64", "mutable image tag in busybox")
		s.absent("Namespace", s.namespace)
		s.want(s.apply(settings, app("Deployment", "web:1", "replica: 2,")), deploy.Failed, ".spec.replica")
		s.want(s.apply(settings, "{apiVersion: v1, kind: Secret, metadata: {name: key}, type: kubernetes.io/tls, stringData: {a: hunter2}}"), deploy.Failed, "data[tls.crt]")
		s.absent("ConfigMap", "settings")
		s.mutable = true
		s.want(s.apply(app("Deployment", "web:latest", ""), "{apiVersion: v1, kind: Endpoints, metadata: {name: db}}"), deploy.Redeployed, "v1 Endpoints is deprecated")
	})
	on(t, k, "secret", func(s *site) {
		const secret = "{apiVersion: v1, kind: Secret, metadata: {name: settings}, stringData: {%s}}"
		web := strings.Replace(app("Deployment", "web:1", ""), "configMapRef", "secretRef", 1)
		s.want(s.apply(web, fmt.Sprintf(secret, "old: x, host: '${HOST}'")), deploy.Redeployed)
		s.want(s.apply(web, fmt.Sprintf(secret, "host: '${HOST}'")), deploy.Redeployed, "[update Secret settings update Deployment deployment]")
		var live struct{ Data map[string][]byte }
		k.Get(s, kube.Ref{APIVersion: "v1", Kind: "Secret", Namespace: s.namespace, Name: "settings"}, &live)
		if len(live.Data) != 1 || string(live.Data["host"]) != s.host {
			s.Errorf("the Secret holds %q", live.Data)
		}
	})
	on(t, k, "stuck", func(s *site) {
		const impatient = "progressDeadlineSeconds: 5,"
		s.want(s.apply(app("Deployment", "web:1", "")), deploy.Redeployed)
		s.want(s.apply(app("Deployment", "broken:2", impatient)), deploy.Failed, "exceeded its progress deadline", "ImagePullBackOff")
		s.want(s.apply(app("Deployment", "web:1", "")), deploy.Redeployed)
		s.want(s.apply(job("broken:1")), deploy.Failed, "BackoffLimitExceeded", "exit code 1")

		ctx, cancel := context.WithTimeout(s.Context(), time.Minute)
		defer cancel()
		s.order.Progress = func(_ deploy.Service, text string) {
			if strings.Contains(text, "ImagePullBackOff") {
				cancel()
			}
		}
		s.want(s.applyUntil(ctx, app("StatefulSet", "broken:1", "")), deploy.Failed, "interrupted while waiting: StatefulSet stuck/statefulset", "ImagePullBackOff")
	})
	on(t, k, "scaled", func(s *site) {
		const scaler = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web}, spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: deployment}}}"
		web := app("Deployment", "web:1", "replicas: 2,")
		s.want(s.apply(web), deploy.Redeployed)
		scaleThenApply := func(want int, documents ...string) {
			ref, _ := s.deployment()
			k.Patch(s, ref, "scale", `{"spec":{"replicas":3}}`)
			s.want(s.apply(documents...), deploy.Redeployed)
			if _, w := s.deployment(); w.Spec.replicas() != want {
				s.Errorf("%d replicas, want %d", w.Spec.replicas(), want)
			}
		}
		scaleThenApply(2, web)
		scaleThenApply(3, web, scaler)
		s.want(s.apply(web), deploy.UpToDate)
	})
	on(t, k, "canary", func(s *site) {
		s.want(s.apply(app("Rollout", "web:1", steps)), deploy.Redeployed)
		var messages string
		s.order.Progress = func(_ deploy.Service, text string) { messages += text + "\n" }
		for _, outcome := range []deploy.Outcome{deploy.Waiting, deploy.UpToDate} {
			s.want(s.apply(app("Rollout", "web:2", steps)), outcome, "step 3/4, weight 40%", "tfrun rollout promote --target app --namespace canary rollout")
		}
		if !strings.Contains(messages, "step 1/4, weight 10%: pausing for 3s") {
			s.Errorf("it said:\n%s", messages)
		}
		s.want(s.apply(app("Rollout", "broken:3", steps)), deploy.Failed, "Degraded")
	})
	on(t, k, "confined", func(s *site) {
		s.connect = func() (*kube.Client, error) {
			return kube.Connect(kube.Access{Endpoint: k.Endpoint, CA: k.CA, Token: func(context.Context) (string, error) { return k.LimitedToken, nil }})
		}
		s.want(s.apply(settings), deploy.Failed, `cannot get resource "configmaps"`)
		k.Apply(s, `{apiVersion: v1, kind: Namespace, metadata: {name: confined}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: ci, namespace: confined}, rules: [{apiGroups: ["", apps], resources: [configmaps, deployments], verbs: [get, create, patch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: ci, namespace: confined}, roleRef: {kind: Role, name: ci}, subjects: [{kind: User, name: limited}]}`)
		servers.Eventually(s, func() error {
			if r := s.apply(settings); r.Outcome == deploy.Failed {
				return errors.New(r.Reason)
			}
			return nil
		})
		s.want(s.apply(settings, app("Deployment", "web:1", "")), deploy.Redeployed, "not allowed to list HorizontalPodAutoscalers")
	})
	on(t, k, "restart-a", func(s *site) {
		s.want(s.apply(app("Deployment", "web:1", ""), app("DaemonSet", "web:1", ""), app("Rollout", "web:1", steps)), deploy.Redeployed)
		s.namespace, s.mutable = "restart-b", true
		s.want(s.apply(app("Deployment", "web", ""), app("StatefulSet", "web:1", "replicas: 0,")), deploy.Redeployed)
		s.namespace = "restart-a"
		target := &Target{Name: "app", Connect: k.Connect, Restart: "db in (main)", Namespaces: []string{"restart-*"}}
		services, failures := target.Find(s.Context())
		if len(services) != 5 || failures != nil {
			s.Fatalf("found %v, %v", services, failures)
		}
		_, before := s.deployment()
		since := time.Now()
		for round, outcome := range []deploy.Outcome{deploy.WouldRedeploy, deploy.Redeployed, deploy.UpToDate} {
			for _, service := range services {
				r := target.Redeploy(s.Context(), service, deploy.Order{Since: since, DryRun: round == 0})
				switch service.Environment {
				case "restart-b/deployment/deployment":
					s.want(r, deploy.Failed, "mutable image tag")
				case "restart-b/statefulset/statefulset":
					s.want(r, deploy.Skipped)
				default:
					s.want(r, outcome)
				}
			}
		}
		if _, after := s.deployment(); after.Metadata.Generation != before.Metadata.Generation+1 {
			s.Errorf("it went from generation %d to %d", before.Metadata.Generation, after.Metadata.Generation)
		}
		target.Restart, target.Namespaces = "db=other", []string{"restart-a"}
		services, _ = target.Find(s.Context())
		s.want(target.Redeploy(s.Context(), services[0], deploy.Order{}), deploy.Skipped, "no workload matches db=other")
	})
}

func TestDeliveryOldKubernetes(t *testing.T) {
	k := servers.StartKubernetes(t, "1.20")
	on(t, k, "life", lifeCycle)
	on(t, k, "immutable", immutables)
	on(t, k, "ingress", func(s *site) {
		s.want(s.apply(oldIngress), deploy.Redeployed, "Ingress is deprecated in v1.19+, unavailable in v1.22+")
		services, failures := (&Target{Connect: k.Connect, Restart: "db=other"}).Find(s.Context())
		if len(services) != 1 || failures != nil {
			s.Errorf("without Argo Rollouts, it found %v, %v", services, failures)
		}
	})
}
