package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/internal/kube"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
)

// An application is a run that applies manifests.
type application struct {
	*run
	manifests []*manifest
	scalers
	// uids are those of the objects as last seen in the cluster.
	uids map[*manifest]string
}

func (r *run) applyManifests(ctx context.Context) error {
	a, err := r.prepare(ctx)
	if err != nil {
		return err
	}
	changes, unchecked, err := a.dryRun(ctx, a.manifests)
	if err != nil {
		return err
	}
	if r.order.DryRun {
		r.result.Outcome, r.result.Changes = deploy.WouldRedeploy, changes
		if len(changes) == 0 {
			r.result.Reason = "the cluster matches the manifests, so a run would only wait until all is healthy"
		} else if len(unchecked) > 0 {
			r.result.Reason = fmt.Sprintf("the server cannot check %d of the objects until their namespace, CRD or other prerequisite is applied", len(unchecked))
		}
		return nil
	}

	firstStage := slices.DeleteFunc(slices.Clone(a.manifests), func(m *manifest) bool { return stage(m) > namespacesAndCRDs })
	if err := a.applyAll(ctx, firstStage); err != nil {
		return err
	}
	if err := a.awaitDefinitions(ctx); err != nil {
		return err
	}
	if _, _, err := a.dryRun(ctx, unchecked); err != nil {
		return err
	}
	if err := a.applyAll(ctx, a.manifests[len(firstStage):]); err != nil {
		return err
	}
	r.result.Outcome = deploy.Redeployed
	if len(r.result.Changes) == 0 {
		r.result.Outcome, r.result.Reason = deploy.UpToDate, "the cluster matches the manifests"
	}
	var workloads []kube.Ref
	for _, m := range a.manifests {
		if longRunning(m.Ref) || m.is("batch", "Job") {
			workloads = append(workloads, m.Ref)
		}
	}
	return r.await(ctx, workloads)
}

func (t *Target) read() ([]*manifest, error) {
	if !regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`).MatchString(t.Namespace) {
		return nil, fault.Errorf("%q cannot be a namespace", t.Namespace).Hintf("use up to 63 lower-case letters, digits and inner hyphens")
	}
	return readManifests(t.Manifests, t.Variables)
}

// prepare reads and checks the folder, and puts it in order. It changes nothing.
func (r *run) prepare(ctx context.Context) (*application, error) {
	manifests, err := r.read()
	if err != nil {
		return nil, err
	}
	if _, err := r.connect(); err != nil {
		return nil, err
	}
	if err := r.check(ctx, manifests); err != nil {
		return nil, err
	}
	a := &application{run: r, manifests: manifests, uids: map[*manifest]string{}}
	if err := a.addNamespace(ctx); err != nil {
		return nil, err
	}
	slices.SortStableFunc(a.manifests, func(x, y *manifest) int { return cmp.Compare(stage(x), stage(y)) })
	return a, a.findScalers(ctx)
}

// The stages in which objects are applied, each before those that may need it.
const (
	namespacesAndCRDs = iota
	prerequisite
	ordinary
	workload
	interceptor
)

func stage(m *manifest) int {
	switch {
	case m.isCRD() || m.is("", "Namespace"):
		return namespacesAndCRDs
	case slices.Contains([]string{"ServiceAccount", "Secret", "ConfigMap", "Role", "ClusterRole", "PriorityClass", "StorageClass", "LimitRange", "ResourceQuota"}, m.Kind):
		return prerequisite
	case longRunning(m.Ref) || m.Group() == "batch" || m.is("", "Pod"):
		return workload
	case m.Group() == "admissionregistration.k8s.io":
		return interceptor
	}
	return ordinary
}

// addNamespace adds a manifest for the namespace if neither the cluster nor the folder has it.
func (a *application) addNamespace(ctx context.Context) error {
	ref := kube.Ref{APIVersion: "v1", Kind: "Namespace", Name: a.Namespace}
	var live struct{ Status struct{ Phase string } }
	switch err := a.client.Get(ctx, ref, &live); {
	case live.Status.Phase == "Terminating":
		return fault.Errorf("namespace %s is being deleted", a.Namespace).Hintf("redeploy once it is gone")
	case errors.Is(err, kube.ErrForbidden): // a role confined to the namespace implies that it exists
		return nil
	case !errors.Is(err, kube.ErrNotFound):
		return err
	}
	if !slices.ContainsFunc(a.manifests, func(m *manifest) bool { return m.Ref == ref }) {
		body := tree{"apiVersion": ref.APIVersion, "kind": ref.Kind, "metadata": tree{"name": ref.Name}}
		a.manifests = slices.Insert(a.manifests, 0, &manifest{Ref: ref, source: "namespace", body: body})
	}
	return nil
}

// dryRun has the server try the manifests without storing them. It returns
// what would change, and those that the server cannot judge yet.
func (a *application) dryRun(ctx context.Context, manifests []*manifest) (changes []string, unchecked []*manifest, err error) {
	var problems []error
	changing := map[*manifest]bool{}
	for _, m := range manifests {
		verb, err := a.apply(ctx, m, true)
		var refused *kube.StatusError
		switch {
		case err == nil:
		case errors.Is(err, kube.ErrNoAPI) || mayNeedEarlierStage(err) || changing[definition(a.manifests, m)]:
			unchecked = append(unchecked, m)
		case errors.As(err, &refused):
			problems = append(problems, a.explain(m, err))
		default:
			return nil, nil, a.explain(m, err)
		}
		if verb != "" {
			changes, changing[m] = append(changes, verb+" "+m.Kind+" "+m.Name), true
		}
	}
	return changes, unchecked, join(problems)
}

func (a *application) applyAll(ctx context.Context, manifests []*manifest) error {
	for _, m := range manifests {
		verb, err := a.apply(ctx, m, false)
		if err != nil {
			return a.explain(m, err)
		}
		if verb != "" {
			change := verb + " " + m.Kind + " " + m.Name
			a.result.Changes = append(a.result.Changes, change)
			a.reportProgress(change)
		}
	}
	return nil
}

// applyAttempts bounds how often an object is read again because another writer came between.
const applyAttempts = 20

// apply returns "create", "update", or "" if m changes nothing. With an error, it is what was tried.
func (a *application) apply(ctx context.Context, m *manifest, dryRun bool) (verb string, err error) {
	for range applyAttempts {
		verb, err = a.applyOnce(ctx, m, dryRun)
		if !errors.Is(err, kube.ErrConflict) {
			break
		}
	}
	return verb, err
}

func (a *application) applyOnce(ctx context.Context, m *manifest, dryRun bool) (verb string, err error) {
	var before, after tree
	verb = "update"
	if err := a.client.Get(ctx, m.Ref, &before); errors.Is(err, kube.ErrNotFound) || errors.Is(err, kube.ErrNoAPI) {
		verb = "create"
	} else if err != nil {
		return verb, err
	}
	if at(before, "metadata", "deletionTimestamp") != nil {
		return verb, fault.Errorf("it is being deleted").Hintf("redeploy once it is gone; a finalizer may be holding it")
	}
	encodeSecret(m)
	a.stampSettings(m)
	body, err := a.bodyFor(m, before)
	if err != nil {
		return verb, err
	}
	if err := a.client.Apply(ctx, m.Ref, body, dryRun, &after); err != nil {
		return verb, err
	}
	a.uids[m] = text(after, "metadata", "uid")
	if before != nil && reflect.DeepEqual(withoutVolatileFields(before), withoutVolatileFields(after)) {
		return "", nil
	}
	return verb, nil
}

// withoutVolatileFields strips what changes without anybody changing the object.
func withoutVolatileFields(object tree) tree {
	delete(object, "status")
	for _, key := range []string{"resourceVersion", "generation", "managedFields"} {
		delete(branch(object, "metadata"), key)
	}
	annotations := branch(object, "metadata", "annotations")
	delete(annotations, recordAnnotation)
	if len(annotations) == 0 {
		delete(branch(object, "metadata"), "annotations")
	}
	return object
}

// awaitDefinitions waits until the server takes objects of the folder's CRDs.
func (a *application) awaitDefinitions(ctx context.Context) error {
	return kube.Await(ctx, nil, func() (string, error) {
		for _, m := range a.manifests {
			if m.isCRD() {
				var crd struct {
					Status struct{ Conditions conditions }
				}
				if err := a.client.Get(ctx, m.Ref, &crd); err != nil {
					return "", err
				}
				if names := crd.Status.Conditions.find("NamesAccepted"); names.Status == "False" {
					return "", m.errorf("its names are not accepted: %s", names.Message).Hintf("choose names that no other CRD of the group has")
				}
				if crd.Status.Conditions.find("Established").Status != "True" {
					return m.String() + " is not established", nil
				}
			} else if _, err := a.client.Namespaced(ctx, m.Ref); errors.Is(err, kube.ErrNoAPI) {
				return err.Error(), nil
			} else if err != nil {
				return "", err
			}
		}
		return "", nil
	})
}
