package servers

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
)

const (
	revisionAnnotation = "rollout.argoproj.io/revision"
	hashLabel          = "rollouts-pod-template-hash"
)

type podTemplate struct {
	Metadata struct {
		Labels      map[string]string `json:"labels,omitempty"`
		Annotations map[string]string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec map[string]json.RawMessage `json:"spec"`
}

func (t podTemplate) broken() bool {
	var spec podSpec
	_ = json.Unmarshal(t.Spec["containers"], &spec.Containers) // without containers, nothing is broken
	_, image := spec.broken()
	return image != ""
}

// respell gives each container the empty resources that the controller's Go types add.
func (t podTemplate) respell() error {
	var containers []map[string]json.RawMessage
	if err := json.Unmarshal(t.Spec["containers"], &containers); err != nil {
		return err
	}
	for _, container := range containers {
		if container["resources"] == nil {
			container["resources"] = json.RawMessage("{}")
		}
	}
	t.Spec["containers"] = json.RawMessage(encode(containers))
	return nil
}

func (r *rollout) hash() string {
	return fmt.Sprintf("%.5x", sha256.Sum256([]byte(r.Metadata.Name+encode(r.Spec.Template))))
}

// resolveTemplate fills in the template, and returns the generation of the Deployment that it is from, if any.
func (c *rolloutsController) resolveTemplate(ctx context.Context, r *rollout) (generation string, err error) {
	if name := r.Spec.WorkloadRef.Name; name != "" {
		var deployment struct {
			Metadata struct{ Generation int }
			Spec     struct{ Template podTemplate }
		}
		if err := c.k.Client.Get(ctx, r.refTo("apps/v1", "Deployment", name), &deployment); err != nil {
			return "", err
		}
		r.Spec.Template, generation = deployment.Spec.Template, strconv.Itoa(deployment.Metadata.Generation)
	}
	return generation, r.Spec.Template.respell()
}

type replicaSet struct {
	Metadata struct {
		Name                string
		Labels, Annotations map[string]string
	}
	Spec, Status struct{ Replicas int }
}

func (c *rolloutsController) replicaSets(ctx context.Context, r *rollout) (sets []replicaSet, err error) {
	err = c.k.Client.List(ctx, r.refTo("apps/v1", "ReplicaSet", ""), "rollout="+r.Metadata.Name, &sets)
	return sets, err
}

// revision is the number that the template has, or is to get: one more than any other's.
func (r *rollout) revision(sets []replicaSet) string {
	next := 1
	for _, set := range sets {
		number, _ := strconv.Atoi(set.Metadata.Annotations[revisionAnnotation]) // startRevision wrote it
		if set.Metadata.Labels[hashLabel] != r.hash() {
			number++
		}
		next = max(next, number)
	}
	return strconv.Itoa(next)
}

// startRevision numbers the template's ReplicaSet and then the Rollout, which it
// writes back whole. That makes the controller the manager of the containers.
func (c *rolloutsController) startRevision(ctx context.Context, r *rollout, revision string) error {
	hash, template := r.hash(), r.Spec.Template
	template.Metadata.Labels = map[string]string{hashLabel: hash}
	maps.Copy(template.Metadata.Labels, r.Spec.Template.Metadata.Labels)
	ref := r.refTo("apps/v1", "ReplicaSet", r.Metadata.Name+"-"+hash)
	set := fmt.Sprintf(`{"apiVersion":"apps/v1","kind":"ReplicaSet","metadata":{"name":%[1]q,"labels":{"rollout":%[2]q,%[3]q:%[4]q},"annotations":{%[5]q:%[6]q},
		"ownerReferences":[{"apiVersion":"argoproj.io/v1alpha1","kind":"Rollout","name":%[2]q,"uid":%[7]q,"controller":true}]},
		"spec":{"selector":{"matchLabels":{%[3]q:%[4]q}},"template":%[8]s}}`,
		ref.Name, r.Metadata.Name, hashLabel, hash, revisionAnnotation, revision, r.Metadata.UID, encode(template))
	if err := c.k.Client.Apply(ctx, ref, json.RawMessage(set), false, nil); err != nil {
		return err
	}
	spec := "{}"
	if r.Spec.WorkloadRef.Name == "" {
		spec = fmt.Sprintf(`{"template":{"spec":{"containers":%s}}}`, template.Spec["containers"])
	}
	patch := fmt.Sprintf(`{"metadata":{"resourceVersion":%q,"annotations":{%q:%q}},"spec":%s}`, r.Metadata.ResourceVersion, revisionAnnotation, revision, spec)
	if err := c.k.patchAs(rolloutsManager, r.path(), patch); err != nil {
		return err
	}
	var written rollout
	err := c.k.Client.Get(ctx, r.refTo("argoproj.io/v1alpha1", "Rollout", r.Metadata.Name), &written)
	r.Metadata = written.Metadata
	return err
}

func (r *rollout) count(sets []replicaSet) {
	r.Status.Replicas, r.Status.UpdatedReplicas = 0, 0
	for _, set := range sets {
		r.Status.Replicas += set.Status.Replicas
		if set.Metadata.Labels[hashLabel] == r.hash() {
			r.Status.UpdatedReplicas = set.Status.Replicas
		}
	}
}

func (r *rollout) replicas() int { return *cmp.Or(r.Spec.Replicas, new(1)) }

// newReplicas is how many Pods a revision has until it is stable.
func (r *rollout) newReplicas() int {
	if r.Spec.Strategy.BlueGreen.ActiveService != "" && !r.Status.Abort {
		return r.replicas()
	}
	return (r.replicas()*r.weight() + 99) / 100
}

// scale sizes the ReplicaSets, and the Deployment that the first revision has replaced.
func (c *rolloutsController) scale(r *rollout, sets []replicaSet) error {
	if r.Spec.Paused {
		return nil
	}
	resize := func(plural, name string, replicas int) error {
		return c.k.patchAs(rolloutsManager, r.pathTo("apis/apps/v1", plural, name), fmt.Sprintf(`{"spec":{"replicas":%d}}`, replicas))
	}
	for _, set := range sets {
		want := 0
		switch set.Metadata.Labels[hashLabel] {
		case r.Status.StableRS:
			want = r.replicas()
		case r.Status.CurrentPodHash:
			want = r.newReplicas()
		}
		if want == set.Spec.Replicas {
			continue
		}
		if err := resize("replicasets", set.Metadata.Name, want); err != nil {
			return err
		}
	}
	if ref := r.Spec.WorkloadRef; ref.ScaleDown == "onsuccess" && r.Status.Phase == "Healthy" && r.Metadata.Annotations[revisionAnnotation] == "1" {
		return resize("deployments", ref.Name, 0)
	}
	return nil
}
