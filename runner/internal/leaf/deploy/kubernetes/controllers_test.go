//go:build delivery

package kubernetes

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"gitlab.com/tfrun/tfrun/internal/kube"
	"gitlab.com/tfrun/tfrun/internal/testenv/servers"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/rollout"
)

const (
	// The real controller fails a bad image only at the deadline.
	deadline  = "progressDeadlineSeconds: 15,"
	halfWay   = "replicas: 2, strategy: {canary: {steps: [{setWeight: 50}, {pause: {}}]}}," + deadline
	hashLabel = "rollouts-pod-template-hash"
)

func anyCRD(group, version, kind string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[4]ss.%[1]s}, spec: {
  group: %[1]s, scope: Namespaced, names: {kind: %[3]s, plural: %[4]ss},
  versions: [{name: %[2]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}}]}}`,
		group, version, kind, strings.ToLower(kind))
}

func service(name, selector string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {ports: [{port: 80}], selector: {%s}}}", name, selector)
}

func (s *site) path(api, plural, name string) string {
	return "/" + api + "/namespaces/" + s.namespace + "/" + plural + "/" + name
}

// live returns the JSON of a part of an object.
func (s *site) live(apiVersion, kind, name string, path ...string) string {
	var object tree
	s.k.Get(s, kube.Ref{APIVersion: apiVersion, Kind: kind, Namespace: s.namespace, Name: name}, &object)
	return encode(at(object, path...))
}

func (s *site) same(what, got, want string) {
	s.Helper()
	if got != want {
		s.Errorf("%s is %s, want %s", what, got, want)
	}
}

func (s *site) selector(name string) string { return s.live("v1", "Service", name, "spec", "selector") }

func (s *site) replicas() string {
	return s.live("apps/v1", "Deployment", "deployment", "spec", "replicas")
}

// pods counts the Pods that run an image.
func (s *site) pods(image string) int {
	var pods []struct {
		Metadata struct{ DeletionTimestamp string }
		Spec     struct{ Containers []struct{ Image string } }
	}
	if err := s.k.Client.List(s.Context(), kube.Ref{APIVersion: "v1", Kind: "Pod", Namespace: s.namespace}, "", &pods); err != nil {
		s.Fatal(err)
	}
	count := 0
	for _, p := range pods {
		if p.Metadata.DeletionTimestamp == "" && p.Spec.Containers[0].Image == image {
			count++
		}
	}
	return count
}

func TestDeliveryControllers(t *testing.T) {
	k := servers.StartKubernetes(t, "1.34")
	k.Apply(t, anyCRD("networking.istio.io", "v1alpha3", "VirtualService"))
	k.Apply(t, anyCRD("networking.istio.io", "v1alpha3", "DestinationRule"))
	k.Apply(t, anyCRD("example.com", "v1", "Pool"))
	k.RunRollouts(t)
	// The scenarios mostly wait, so they all run at once whatever -parallel says.
	var running sync.WaitGroup
	for name, scenario := range map[string]func(*site){
		"blue-green": blueGreen, "nginx": pausedNginxCanary, "workload-ref": workloadRef, "istio": istioCanary,
		"new-revision": newRevisionWhilePaused, "no-replica-sets": newRevisionWithoutReplicaSets, "missing-service": missingService,
		"abort": abortWithoutRouter, "edits": editsAreTakenBack, "operator": anotherController, "counts": autoscalersCounts, "lone": restartOfOneReplica,
	} {
		running.Go(func() {
			t.Run(name, func(t *testing.T) { scenario(&site{T: t, k: k, namespace: name, connect: k.Connect}) })
		})
	}
	running.Wait()
}

func blueGreen(s *site) {
	release := func(image, selector string) deploy.Result {
		const strategy = "replicas: 2, strategy: {blueGreen: {activeService: active, autoPromotionEnabled: false}}," + deadline
		return s.apply(service("active", selector), strings.Replace(app("Rollout", image, strategy), "labels: {app: rollout}", "labels: {app: rollout, tier: web}", 1))
	}
	s.want(release("web:1", "app: rollout"), deploy.Redeployed)
	first := s.selector("active")
	if !strings.Contains(first, hashLabel) {
		s.Fatalf("the selector is %s", first)
	}
	s.want(release("web:2", "app: rollout"), deploy.Waiting, "BlueGreenPause")
	s.same("the selector", s.selector("active"), first)

	s.k.PatchAs(s, "kubectl-edit", s.path("api/v1", "services", "active"), `{"spec":{"selector":{"tier":"web"}}}`)
	s.want(release("web:2", "app: rollout"), deploy.Waiting, "[update Service active]")
	s.same("the selector that a person edited", s.selector("active"), first)

	for _, outcome := range []deploy.Outcome{deploy.Waiting, deploy.UpToDate} {
		s.want(release("web:2", "app: rollout, tier: web"), outcome, "BlueGreenPause")
		s.same("the selector that the user changed", s.selector("active"), strings.TrimSuffix(first, "}")+`,"tier":"web"}`)
	}

	s.want(release("broken:3", "app: rollout"), deploy.Failed, "Degraded")
	s.same("the selector", s.selector("active"), first)
	s.same("the number of good Pods", fmt.Sprint(s.pods("web:1")), "2")
}

func pausedNginxCanary(s *site) {
	release := func(image string) deploy.Result {
		const ingress = `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {rules: [{http: {paths: [
  {path: /, pathType: Prefix, backend: {service: {name: stable, port: {number: 80}}}}]}}]}}`
		const strategy = `strategy: {canary: {stableService: stable, canaryService: canary, trafficRouting: {nginx: {stableIngress: web}},
  steps: [{setWeight: 10}, {pause: {}}]}},`
		return s.apply(ingress, service("stable", "app: rollout"), service("canary", "app: rollout"), app("Rollout", image, strategy))
	}
	s.want(release("web:1"), deploy.Redeployed)
	s.want(release("web:2"), deploy.Waiting, "weight 10%")
	generation := func() string { return s.live("argoproj.io/v1alpha1", "Rollout", "rollout", "metadata", "generation") }
	before := s.selector("stable") + s.selector("canary") + generation()
	s.order.DryRun = true
	s.want(release("web:2"), deploy.WouldRedeploy, "Changes:[]")
	s.order.DryRun = false
	s.want(release("web:2"), deploy.UpToDate, "Changes:[]", "the cluster matches the manifests", "weight 10%", "tfrun rollout promote")
	s.same("the selectors and the generation", s.selector("stable")+s.selector("canary")+generation(), before)
}

func workloadRef(s *site) {
	const migration = `{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: rollout}, spec: {` + halfWay + `
  selector: {matchLabels: {app: deployment}}, workloadRef: {apiVersion: apps/v1, kind: Deployment, name: deployment, scaleDown: onsuccess}}}`
	s.want(s.apply(migration, app("Deployment", "web:1", "replicas: 2,")), deploy.Redeployed)
	servers.Eventually(s, func() error {
		if got := s.replicas(); got != "0" {
			return fmt.Errorf("the Deployment has %s replicas", got)
		}
		return nil
	})
	s.want(s.apply(migration, app("Deployment", "web:2", "replicas: 2,")), deploy.Waiting, "weight 50%")
	s.same("replicas", s.replicas(), "0")
	s.same("the number of new Pods", fmt.Sprint(s.pods("web:2")), "1")

	s.k.Delete(s, s.path("apis/argoproj.io/v1alpha1", "rollouts", "rollout"))
	s.want(s.apply(app("Deployment", "web:2", "replicas: 2,")), deploy.Redeployed)
	s.same("replicas without the Rollout", s.replicas(), "2")
}

func istioCanary(s *site) {
	const api = "networking.istio.io/v1alpha3"
	release := func(image, timeout string) deploy.Result {
		const rule = `{apiVersion: ` + api + `, kind: DestinationRule, metadata: {name: web}, spec: {host: web, subsets: [
  {name: stable, labels: {app: rollout}}, {name: canary, labels: {app: rollout}}]}}`
		const routes = `{apiVersion: ` + api + `, kind: VirtualService, metadata: {name: web}, spec: {hosts: [web], http: [{name: main, timeout: %s, route: [
  {destination: {host: web, subset: stable}, weight: 100}, {destination: {host: web, subset: canary}, weight: 0}]}]}}`
		const strategy = `strategy: {canary: {steps: [{setWeight: 30}, {pause: {}}], trafficRouting: {istio: {virtualService: {name: web, routes: [main]},
  destinationRule: {name: web, stableSubsetName: stable, canarySubsetName: canary}}}}},`
		return s.apply(rule, fmt.Sprintf(routes, timeout), app("Rollout", image, strategy))
	}
	s.want(release("web:1", "5s"), deploy.Redeployed)
	s.want(release("web:2", "5s"), deploy.Waiting, "weight 30%")
	routes := s.live(api, "VirtualService", "web", "spec")
	if !strings.Contains(routes, `"weight":30`) {
		s.Fatalf("the routes are %s", routes)
	}
	s.want(release("web:2", "5s"), deploy.UpToDate, "Changes:[]", "the cluster matches the manifests")
	s.want(release("web:2", "9s"), deploy.Waiting, "[update VirtualService web]")
	s.want(release("web:2", "9s"), deploy.UpToDate, "Changes:[]", "the cluster matches the manifests")
	s.same("the routes", s.live(api, "VirtualService", "web", "spec"), strings.Replace(routes, "5s", "9s", 1))
}

func newRevisionWhilePaused(s *site) {
	s.want(s.apply(app("Rollout", "web:1", halfWay)), deploy.Redeployed)
	for _, image := range []string{"web:2", "web:3", "web:4"} {
		s.want(s.apply(app("Rollout", image, halfWay)), deploy.Waiting)
		s.same("the number of Pods of "+image, fmt.Sprint(s.pods(image)), "1")
	}
	s.want(s.apply(app("Rollout", "broken:5", halfWay)), deploy.Failed, "Degraded")
	s.want(s.apply(app("Rollout", "web:1", halfWay)), deploy.Redeployed)
}

func newRevisionWithoutReplicaSets(s *site) {
	s.k.Apply(s, fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: ci, namespace: %[1]s}, rules: [{apiGroups: [argoproj.io], resources: [rollouts], verbs: [get, create, patch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: ci, namespace: %[1]s}, roleRef: {kind: Role, name: ci}, subjects: [{kind: User, name: limited}]}`, s.namespace))
	s.want(s.apply(app("Rollout", "web:1", halfWay)), deploy.Redeployed)
	s.connect = func() (*kube.Client, error) {
		return kube.Connect(kube.Access{Endpoint: s.k.Endpoint, CA: s.k.CA, Token: func(context.Context) (string, error) { return s.k.LimitedToken, nil }})
	}
	s.want(s.apply(app("Rollout", "web:2", halfWay)), deploy.Waiting)
	s.want(s.apply(app("Rollout", "broken:3", halfWay)), deploy.Failed, "Degraded")
}

func missingService(s *site) {
	web := app("Rollout", "web:1", "strategy: {canary: {canaryService: canary}},")
	s.want(s.apply(web), deploy.Failed, "InvalidSpec", "canary")
	s.want(s.apply(web, service("canary", "app: rollout")), deploy.Redeployed)
}

func abortWithoutRouter(s *site) {
	s.want(s.apply(app("Rollout", "web:1", halfWay)), deploy.Redeployed)
	s.want(s.apply(app("Rollout", "web:2", halfWay)), deploy.Waiting)
	if acted, err := rollout.Abort(s.Context(), s.k.Client, s.namespace, "rollout"); !acted {
		s.Fatalf("not aborted: %v", err)
	}
	status, err := rollout.Follow(s.Context(), s.k.Client, s.namespace, "rollout", nil)
	if status.Phase != rollout.Degraded || status.Weight != 0 || s.pods("web:2") != 0 {
		s.Errorf("it ended with %d canary Pods, at %s: %v", s.pods("web:2"), status, err)
	}
}

func editsAreTakenBack(s *site) {
	all := []string{app("Deployment", "web:1", "replicas: 2,"), service("web", "app: deployment"), app("Rollout", "web:1", "strategy: {canary: {}},")}
	s.want(s.apply(all...), deploy.Redeployed)
	s.k.PatchAs(s, "kubectl", s.path("apis/apps/v1", "deployments", "deployment/scale"), `{"spec":{"replicas":0}}`)
	s.k.PatchAs(s, "kubectl-edit", s.path("api/v1", "services", "web"), `{"spec":{"selector":{"app":"other","debug":"true"}}}`)
	// The controller writes this one back, and so becomes its manager.
	s.k.PatchAs(s, "kubectl-edit", s.path("apis/argoproj.io/v1alpha1", "rollouts", "rollout"), `{"spec":{"template":{"spec":{"containers":[{"name":"web","image":"web:9"}]}}}}`)
	if _, err := rollout.Follow(s.Context(), s.k.Client, s.namespace, "rollout", nil); err != nil {
		s.Fatal(err)
	}
	s.want(s.apply(all...), deploy.Redeployed, "[update Service web update Deployment deployment update Rollout rollout]")
	s.same("replicas", s.replicas(), "2")
	s.same("the selector", s.selector("web"), `{"app":"deployment"}`)
}

func anotherController(s *site) {
	const pool = "{apiVersion: example.com/v1, kind: Pool, metadata: {name: one}, spec: {size: %d, members: [{name: a, zone: %s, load: 0}]}}"
	spec := func() string { return s.live("example.com/v1", "Pool", "one", "spec") }
	s.want(s.apply(fmt.Sprintf(pool, 1, "east")), deploy.Redeployed)
	s.k.PatchAs(s, "pool-operator", s.path("apis/example.com/v1", "pools", "one"), `{"spec":{"size":7,"members":[{"name":"a","zone":"east","load":5},{"name":"b"}]}}`)
	s.want(s.apply(fmt.Sprintf(pool, 1, "east")), deploy.UpToDate, "Pool one: .spec.size differs from the manifest, and stays as pool-operator set it")
	for _, outcome := range []deploy.Outcome{deploy.Redeployed, deploy.UpToDate} {
		s.want(s.apply(fmt.Sprintf(pool, 2, "west")), outcome)
		s.same("the spec", spec(), `{"members":[{"load":5,"name":"a","zone":"west"},{"name":"b"}],"size":2}`)
	}
}

func autoscalersCounts(s *site) {
	scale := func(manager string, replicas int) {
		s.k.PatchAs(s, manager, s.path("apis/apps/v1", "deployments", "deployment/scale"), fmt.Sprintf(`{"spec":{"replicas":%d}}`, replicas))
	}
	s.want(s.apply(app("Deployment", "web:1", "replicas: 2,")), deploy.Redeployed)
	scale("downscaler", 4)
	s.want(s.apply(app("Deployment", "web:2", "replicas: 2,")), deploy.Redeployed)
	s.same("the count that a controller set", s.replicas(), "4")
	s.want(s.apply(app("Deployment", "web:2", "replicas: 1,")), deploy.Redeployed)
	s.same("the count that the user changed", s.replicas(), "1")
	scale("kube-controller-manager", 3)
	s.want(s.apply(app("Deployment", "web:2", "replicas: 1,")), deploy.Redeployed)
	s.same("the count of an autoscaler that is gone", s.replicas(), "1")

	s.k.Apply(s, `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: keda, namespace: counts,
  ownerReferences: [{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, name: web, uid: a}]},
  spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: deployment}}}`)
	scale("keda", 0)
	s.want(s.apply(app("Deployment", "web:2", "replicas: 1,")), deploy.UpToDate)
	s.same("the count that KEDA set", s.replicas(), "0")
}

func restartOfOneReplica(s *site) {
	for replicas, warnings := range map[int]int{1: 1, 2: 0} {
		s.apply(app("Rollout", "web:1", fmt.Sprintf("replicas: %d, strategy: {canary: {}},", replicas)))
		target := &Target{Name: "app", Connect: s.connect, Restart: "db=main", Namespaces: []string{s.namespace}}
		services, _ := target.Find(s.Context())
		for dryRun, outcome := range map[bool]deploy.Outcome{true: deploy.WouldRedeploy, false: deploy.Redeployed} {
			r := target.Redeploy(s.Context(), services[0], deploy.Order{DryRun: dryRun})
			s.want(r, outcome)
			if strings.Count(fmt.Sprint(r.Warnings), "downtime") != warnings {
				s.Errorf("with %d replicas, it warned %q", replicas, r.Warnings)
			}
		}
	}
}
