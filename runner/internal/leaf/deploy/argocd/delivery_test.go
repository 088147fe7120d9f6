//go:build delivery

package argocd_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gitlab.com/tfrun/tfrun/internal/kube"
	"gitlab.com/tfrun/tfrun/internal/testenv"
	"gitlab.com/tfrun/tfrun/internal/testenv/servers"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/argocd"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/gitops"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/rollout"
)

// A world is the servers, and one scenario's repository on them.
type world struct {
	*testing.T
	k     *servers.Kubernetes
	argo  *servers.ArgoCD
	gitea *servers.Gitea
	repo  *servers.Repository

	mu       sync.Mutex
	messages []string
}

// The gitops target's waiting is this package's code, so it is tested on the same servers.
func TestDeliveryArgoCD(t *testing.T) {
	k, gitea := servers.StartKubernetes(t, "1.34"), servers.StartGitea(t)
	k.RunRollouts(t)
	argo := servers.StartArgoCD(t, k)
	// The scenarios mostly wait, so they all run at once whatever -parallel says.
	var running sync.WaitGroup
	for name, scenario := range map[string]func(*world){
		"pinned": pinned, "automated": automated, "sources": severalSources, "family": family, "failures": failures, "degraded": degradedChild,
		"canary": canary, "waves": pauseBetweenWaves, "unreadable": unreadableCanary, "push": pushManual, "push-automated": pushAutomated,
		"unanswered": unanswered, "ignored": ignoredFields, "blue-green": blueGreen,
	} {
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				scenario(&world{T: t, k: k, argo: argo, gitea: gitea, repo: gitea.Create(t, name)})
			})
		})
	}
	running.Wait()
}

func (w *world) target(names ...string) *argocd.Target {
	return &argocd.Target{Name: "argo", Connect: w.k.Connect, Namespace: "argocd", Applications: names}
}

func (w *world) manifest(name string, automated bool) string {
	return w.argo.Application(name, w.repo.URL, name, automated)
}

func (w *world) run(target deploy.Target, o deploy.Order) map[string]deploy.Result {
	o.Progress = func(_ deploy.Service, text string) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.messages = append(w.messages, text)
	}
	found, failed := deploy.Find(w.Context(), []deploy.Target{target})
	results := map[string]deploy.Result{}
	done := func(r deploy.Result) { results[r.Environment] = r }
	for _, r := range failed {
		done(r)
	}
	deploy.Run(w.Context(), found, o, deploy.Limits{Concurrency: 8, Timeout: 90 * time.Second}, done)
	return results
}

func now() deploy.Order { return deploy.Order{Since: time.Now()} }

// earlier returns an order that is older than the next sync, by Argo CD's whole seconds.
func earlier() deploy.Order {
	o := now()
	time.Sleep(time.Second)
	return o
}

func (w *world) redeploy(name string, o deploy.Order) deploy.Result {
	return w.run(w.target(name), o)[name]
}

func (w *world) want(r deploy.Result, outcome deploy.Outcome, texts ...string) {
	w.Helper()
	all := fmt.Sprintf("%+v", r)
	if r.Outcome != outcome || outcome == deploy.Failed && r.Hint == "" || slices.ContainsFunc(texts, func(s string) bool { return !strings.Contains(all, s) }) {
		w.Fatalf("got %s\nwant %s with %q\nafter %s", all, outcome, texts, strings.Join(w.messages, "\n"))
	}
}

func (w *world) wantSetting(namespace, name, want string) {
	w.Helper()
	var settings struct{ Data struct{ Value string } }
	w.k.Get(w, kube.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: namespace, Name: name}, &settings)
	if settings.Data.Value != want {
		w.Fatalf("%s/%s has %q, want %q", namespace, name, settings.Data.Value, want)
	}
}

func applicationRef(name string) kube.Ref {
	return kube.Ref{APIVersion: "argoproj.io/v1alpha1", Kind: "Application", Namespace: "argocd", Name: name}
}

func (w *world) wantSyncs(name string, want int) {
	w.Helper()
	var app struct{ Status struct{ History []struct{} } }
	w.k.Get(w, applicationRef(name), &app)
	if len(app.Status.History) != want {
		w.Fatalf("%s was synced %d times, want %d", name, len(app.Status.History), want)
	}
}

func setting(name, value string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata:\n  value: %s\n", name, value)
}

func workload(apiVersion, kind, image, more string) string {
	return fmt.Sprintf(`apiVersion: %s
kind: %s
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: %q}]}}
  %s
`, apiVersion, kind, image, more)
}

func canaryOf(image string) string {
	return workload("argoproj.io/v1alpha1", "Rollout", image, "strategy: {canary: {steps: [{setWeight: 20}, {pause: {duration: 12}}, {setWeight: 50}, {pause: {}}]}}")
}

func pinned(w *world) {
	first := w.repo.Push(w, map[string]string{"pinned/a.yaml": setting("a", "one"), "pinned/web.yaml": workload("apps/v1", "Deployment", "web:1", "")})
	w.k.Apply(w, w.manifest("pinned", false))
	w.want(w.redeploy("pinned", now()), deploy.Redeployed, first, "never synced")

	// The later commit has a resource and a child that the pinned one lacks.
	w.repo.Push(w, map[string]string{"pinned/a.yaml": setting("a", "two"), "pinned/b.yaml": setting("b", "two"), "pinned/child.yaml": w.manifest("unborn", false)})
	w.k.Delete(w, "/api/v1/namespaces/pinned/configmaps/a")
	o := earlier()
	w.want(w.redeploy("pinned", deploy.Order{Since: o.Since, DryRun: true}), deploy.WouldRedeploy, "sync pinned at "+first[:7])
	w.wantSyncs("pinned", 1)
	w.want(w.redeploy("pinned", o), deploy.Redeployed, first)
	w.wantSetting("pinned", "a", "one")
	w.want(w.redeploy("pinned", o), deploy.UpToDate, first)
	w.wantSyncs("pinned", 2)

	w.repo.Push(w, map[string]string{"pinned/b.yaml": "apiVersion: v1\nkind: [\n"})
	w.want(w.redeploy("pinned", now()), deploy.Redeployed, first)
}

func automated(w *world) {
	first := w.repo.Push(w, map[string]string{"automated/a.yaml": setting("a", "one")})
	w.k.Apply(w, w.manifest("automated", true))
	w.want(w.redeploy("automated", deploy.Order{Since: time.Now().Add(time.Hour)}), deploy.Redeployed, first)
	second := w.repo.Push(w, map[string]string{"automated/a.yaml": setting("a", "two")})
	r := w.redeploy("automated", now())
	w.want(r, deploy.Redeployed, second, "automated sync, which would undo a sync at "+first[:7])
	w.wantSetting("automated", "a", "two")
}

func severalSources(w *world) {
	other := w.gitea.Create(w, "sources-other")
	first := w.repo.Push(w, map[string]string{"sources/a.yaml": setting("a", "one")})
	second := other.Push(w, map[string]string{"b.yaml": setting("b", "one")})
	w.k.Apply(w, strings.NewReplacer("source: {", fmt.Sprintf("sources: [{repoURL: %q, path: .}, {", other.URL), `path: "sources"}`, `path: "sources"}]`).
		Replace(w.manifest("sources", false)))
	w.want(w.redeploy("sources", now()), deploy.Redeployed)
	w.repo.Push(w, map[string]string{"sources/a.yaml": setting("a", "two")})
	other.Push(w, map[string]string{"b.yaml": setting("b", "two")})
	w.want(w.redeploy("sources", now()), deploy.Redeployed, "at "+second[:7]+", "+first[:7])
	w.wantSetting("sources", "a", "one")

	// A push moves only the source that follows it.
	w.want(w.push("sources", "three", now()), deploy.Redeployed)
	w.wantSetting("sources", "a", "three")
	w.wantSetting("sources", "b", "one")
}

func family(w *world) {
	label := strings.NewReplacer("namespace: argocd}", "namespace: argocd, labels: {tree: family}}")
	root := label.Replace(w.manifest("root", false))
	w.repo.Push(w, map[string]string{
		"root/child.yaml":   label.Replace(w.manifest("child", false)),
		"child/leaf.yaml":   w.manifest("leaf", false),
		"child/cycle.yaml":  root,
		"leaf/setting.yaml": setting("a", "one"),
	})
	w.k.Apply(w, root)
	target := w.target()
	target.Selector = "tree=family"
	target.Applications = []string{"leaf"} // which does not exist yet
	results := w.run(target, now())
	w.want(results["root"], deploy.Redeployed, "sync root", "sync child", "sync leaf")
	w.want(results["leaf"], deploy.Redeployed)
	w.wantSetting("leaf", "a", "one")

	w.k.Delete(w, "/api/v1/namespaces/leaf/configmaps/a")
	results = w.run(target, now())
	w.want(results["root"], deploy.Redeployed, "sync leaf")
	w.want(results["child"], deploy.Redeployed, "sync leaf")
	w.wantSetting("leaf", "a", "one")
	for _, name := range []string{"root", "child", "leaf"} {
		w.wantSyncs(name, 2)
	}
}

func failures(w *world) {
	w.repo.Push(w, map[string]string{
		"good/a.yaml": setting("a", "one"), "bad/a.yaml": setting("Not_A_Name", "one"), "slow/web.yaml": workload("apps/v1", "Deployment", "broken:1", ""),
	})
	for _, name := range []string{"good", "bad", "pathless", "slow"} {
		w.k.Apply(w, w.manifest(name, false))
	}
	w.k.Apply(w, strings.Replace(w.manifest("invalid", false), "project: default", "project: absent", 1))
	target := w.target("good", "bad", "pathless", "invalid", "absent")
	target.Selector = "no=match"
	results := w.run(target, now())
	w.want(results["good"], deploy.Redeployed)
	w.want(results["bad"], deploy.Failed, "Not_A_Name")
	w.want(results["pathless"], deploy.Failed, "app path does not exist")
	w.want(results["invalid"], deploy.Failed, "project absent")
	w.want(results["absent"], deploy.Failed, "Application argocd/absent was not found")
	w.want(results[""], deploy.Failed, "matches no=match")

	// A repeat does not take the old failure for its own.
	o := now()
	w.want(w.push("bad", "one", o), deploy.Redeployed)
	w.repo.Push(w, map[string]string{"bad/b.yaml": setting("Not_A_Name", "one")})
	w.want(w.push("bad", "two", o), deploy.Failed, "Not_A_Name", "change data.value")
	w.repo.Push(w, map[string]string{"bad/b.yaml": setting("b", "one")})
	w.want(w.push("bad", "two", o), deploy.Redeployed)

	ctx, cancel := context.WithTimeout(w.Context(), time.Minute)
	defer cancel()
	o.Progress = func(_ deploy.Service, text string) {
		if text == "slow: Progressing" {
			cancel()
		}
	}
	w.want(target.Redeploy(ctx, deploy.Service{Environment: "slow"}, o), deploy.Failed, "interrupted", "slow: Progressing")
}

// No controller watches this namespace.
func unanswered(w *world) {
	w.k.Apply(w, strings.Replace(w.manifest("unanswered", false), "namespace: argocd", "namespace: default", 1))
	target, ref := w.target(), applicationRef("unanswered")
	target.Namespace, ref.Namespace = "default", "default"
	ctx, cancel := context.WithCancel(w.Context())
	defer cancel()
	result := make(chan deploy.Result, 1)
	go func() { result <- target.Redeploy(ctx, deploy.Service{Environment: ref.Name}, now()) }()
	servers.Eventually(w, func() error {
		var app struct {
			Metadata struct{ Annotations map[string]string }
		}
		w.k.Get(w, ref, &app)
		if app.Metadata.Annotations["tfrun/reminded"] == "" {
			return fmt.Errorf("no reminder among %v", app.Metadata.Annotations)
		}
		return nil
	})
	cancel()
	w.want(<-result, deploy.Failed, "controller has yet to refresh it")
}

func degradedChild(w *world) {
	w.repo.Push(w, map[string]string{
		"parent/sick.yaml": w.manifest("sick", false), "sick/web.yaml": workload("apps/v1", "Deployment", "broken:1", "progressDeadlineSeconds: 1"),
	})
	w.k.Apply(w, w.manifest("parent", false))
	w.want(w.redeploy("parent", now()), deploy.Failed, "argocd/sick is Degraded")
}

// startCanary deploys a Rollout, and pushes its second revision.
func (w *world) startCanary(name string) {
	w.repo.Push(w, map[string]string{name + "/web.yaml": canaryOf("web:1")})
	w.k.Apply(w, w.manifest(name, false))
	w.want(w.redeploy(name, now()), deploy.Redeployed)
	w.repo.Push(w, map[string]string{name + "/web.yaml": canaryOf("web:2")})
}

func (w *world) promote(namespace string) {
	if acted, err := rollout.Promote(w.Context(), w.k.Client, namespace, "web", rollout.Promotion{}); !acted {
		w.Fatalf("not promoted: %v", err)
	}
}

func canary(w *world) {
	w.startCanary("canary")
	o := earlier()
	w.want(w.push("canary", "one", o), deploy.Waiting, "step 3/4, weight 50%", "tfrun rollout promote --target values --namespace canary web")
	if messages := strings.Join(w.messages, "\n"); !strings.Contains(messages, "step 1/4, weight 20%") {
		w.Errorf("the timed pause was not shown in\n%s", messages)
	}
	w.want(w.redeploy("canary", o), deploy.Waiting, "--target argo")
	w.promote("canary")
	w.want(w.redeploy("canary", o), deploy.UpToDate)

	w.repo.Push(w, map[string]string{"canary/web.yaml": canaryOf("broken:3")})
	w.want(w.push("canary", "two", now()), deploy.Failed, "Rollout canary/web is Degraded")
}

// An autoscaler's count outlasts a sync, and the image that is pushed beside it arrives.
func ignoredFields(w *world) {
	release := func(image string) {
		w.repo.Push(w, map[string]string{"ignored/web.yaml": workload("apps/v1", "Deployment", image, "replicas: 1")})
	}
	want := func(image string) {
		var live struct {
			Spec struct {
				Replicas int
				Template struct {
					Spec struct{ Containers []struct{ Image string } }
				}
			}
		}
		w.k.Get(w, kube.Ref{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "ignored", Name: "web"}, &live)
		if live.Spec.Replicas != 3 || live.Spec.Template.Spec.Containers[0].Image != image {
			w.Errorf("the Deployment has %+v", live.Spec)
		}
	}
	release("web:1")
	w.k.Apply(w, w.manifest("ignored", false)+"  ignoreDifferences: [{group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}]")
	w.want(w.redeploy("ignored", now()), deploy.Redeployed)
	w.k.PatchAs(w, "kube-controller-manager", "/apis/apps/v1/namespaces/ignored/deployments/web/scale", `{"spec":{"replicas":3}}`)
	w.want(w.redeploy("ignored", now()), deploy.Redeployed)
	want("web:1")
	release("web:2")
	w.want(w.push("ignored", "one", now()), deploy.Redeployed)
	want("web:2")
}

// A sync sends nothing live, and the pause of one revision is not taken for the next one's.
func blueGreen(w *world) {
	release := func(image string) deploy.Result {
		w.repo.Push(w, map[string]string{
			"blue-green/active.yaml": "{apiVersion: v1, kind: Service, metadata: {name: active}, spec: {ports: [{port: 80}], selector: {app: web}}}",
			"blue-green/web.yaml": workload("argoproj.io/v1alpha1", "Rollout", image,
				"progressDeadlineSeconds: 20\n  strategy: {blueGreen: {activeService: active, autoPromotionEnabled: false}}"),
		})
		return w.push("blue-green", strings.ReplaceAll(image, ":", "-"), now())
	}
	active := func() string {
		var service struct {
			Spec struct{ Selector map[string]string }
		}
		w.k.Get(w, kube.Ref{APIVersion: "v1", Kind: "Service", Namespace: "blue-green", Name: "active"}, &service)
		return service.Spec.Selector["rollouts-pod-template-hash"]
	}
	w.k.Apply(w, w.manifest("blue-green", false))
	w.want(release("web:1"), deploy.Redeployed)
	first := active()
	w.want(release("web:2"), deploy.Waiting, "BlueGreenPause")
	w.want(release("broken:3"), deploy.Failed, "Degraded")
	if first == "" || active() != first {
		w.Errorf("the active Service went from %q to %q", first, active())
	}
}

// The operation itself stays running while a later wave waits for the Rollout.
func pauseBetweenWaves(w *world) {
	w.startCanary("waves")
	w.repo.Push(w, map[string]string{"waves/a.yaml": strings.Replace(setting("a", "one"), "name: a", `name: a, annotations: {argocd.argoproj.io/sync-wave: "1"}`, 1)})
	o := earlier()
	w.want(w.push("waves", "two", o), deploy.Waiting, "step 3/4")
	w.promote("waves")
	// Which of the two it is depends on whether it sees the operation end.
	if r := w.push("waves", "two", o); r.Outcome != deploy.UpToDate {
		w.want(r, deploy.Redeployed)
	}
	w.wantSyncs("waves", 2)
	w.wantSetting("waves", "a", "two")
}

// The user here has the permissions that the documentation lists for Applications, and no more.
func unreadableCanary(w *world) {
	w.k.Apply(w, `apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: tfrun, namespace: argocd}
rules: [{apiGroups: [argoproj.io], resources: [applications], verbs: [get, list, patch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: tfrun, namespace: argocd}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tfrun}
subjects: [{kind: User, name: limited}]`)
	w.startCanary("unreadable")
	target := w.pusher("unreadable", "one")
	target.Connect = func() (*kube.Client, error) {
		return kube.Connect(kube.Access{Endpoint: w.k.Endpoint, CA: w.k.CA, Token: func(context.Context) (string, error) { return w.k.LimitedToken, nil }})
	}
	w.want(w.run(target, now())[target.File], deploy.Waiting, "Suspended", "argocd app actions run argocd/unreadable resume --kind Rollout")
}

// pusher returns a target that sets the ConfigMap a in an Application's folder.
func (w *world) pusher(application, value string) *gitops.Target {
	env := map[string]string{}
	for _, entry := range testenv.OfflineEnv(w) {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	return &gitops.Target{
		Name: "values", Repository: w.repo.URL, File: application + "/a.yaml", Token: w.gitea.Token, Env: env,
		Values:      map[string]string{"apiVersion": `"v1"`, "kind": `"ConfigMap"`, "metadata.name": `"a"`, "data.value": `"` + value + `"`},
		Application: application, Namespace: "argocd", Connect: w.k.Connect,
	}
}

func (w *world) push(application, value string, o deploy.Order) deploy.Result {
	return w.run(w.pusher(application, value), o)[application+"/a.yaml"]
}

func pushManual(w *world) {
	first := w.repo.Push(w, map[string]string{"manual/child.yaml": w.manifest("manual-child", false), "manual-child/a.yaml": setting("a", "one")})
	w.repo.Git(w, "push", "origin", "main:other")
	w.k.Apply(w, w.manifest("manual", false))
	w.want(w.redeploy("manual", now()), deploy.Redeployed)

	target := w.pusher("manual", "two")
	target.File, target.Branch = "manual-child/a.yaml", "other"
	w.want(w.run(target, now())[target.File], deploy.Failed, "nothing was pushed", "follows main of", "not other of")
	if tips := w.repo.Git(w, "ls-remote", "origin", "other"); !strings.HasPrefix(tips, first) {
		w.Fatalf("the wrong branch moved: %s", tips)
	}

	target.Branch = ""
	o := earlier()
	r := w.run(target, o)[target.File]
	w.want(r, deploy.Redeployed, w.repo.Tip(w), "change data.value", "sync manual-child at "+w.repo.Tip(w)[:7])
	w.wantSetting("manual-child", "a", "two")
	w.want(w.run(target, o)[target.File], deploy.UpToDate)

	// After another apply, the file is the same and the cluster may not be.
	w.k.Delete(w, "/api/v1/namespaces/manual-child/configmaps/a")
	w.want(w.run(target, now())[target.File], deploy.Redeployed, r.Commit)
	w.wantSetting("manual-child", "a", "two")
}

func pushAutomated(w *world) {
	w.repo.Push(w, map[string]string{"follower/a.yaml": setting("a", "one")})
	w.k.Apply(w, w.manifest("follower", true))
	w.want(w.redeploy("follower", deploy.Order{Since: time.Now().Add(time.Hour)}), deploy.Redeployed)

	// Someone else pushes before Argo CD looks, so it never sees our commit as the tip.
	later, target, o := "", w.pusher("follower", "two"), now()
	o.Progress = func(_ deploy.Service, text string) {
		if strings.HasPrefix(text, "pushed") {
			later = w.repo.Push(w, map[string]string{"follower/b.yaml": setting("b", "theirs")})
		}
	}
	ctx, cancel := context.WithTimeout(w.Context(), 90*time.Second)
	defer cancel()
	r := target.Redeploy(ctx, deploy.Service{}, o)
	w.want(r, deploy.Redeployed, "sync follower at "+later[:7])
	w.wantSetting("follower", "a", "two")
	w.wantSetting("follower", "b", "theirs")
}
