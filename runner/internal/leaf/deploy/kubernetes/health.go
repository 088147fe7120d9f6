package kubernetes

import (
	"fmt"
	"slices"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/internal/kube"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/rollout"
)

// longRunningKinds are the workloads that replace their Pods when their template changes.
func longRunningKinds() []kube.Ref {
	return []kube.Ref{
		{APIVersion: "apps/v1", Kind: "Deployment"}, {APIVersion: "apps/v1", Kind: "StatefulSet"},
		{APIVersion: "apps/v1", Kind: "DaemonSet"}, rollout.Ref("", ""),
	}
}

func longRunning(ref kube.Ref) bool {
	return slices.Contains(longRunningKinds(), kube.Ref{APIVersion: ref.APIVersion, Kind: ref.Kind})
}

type condition struct{ Type, Status, Reason, Message string }

type conditions []condition

func (all conditions) find(kind string) condition {
	for _, c := range all {
		if c.Type == kind {
			return c
		}
	}
	return condition{}
}

// workloadSpec has the fields of every kind of workload.
type workloadSpec struct {
	Replicas        *int
	Paused, Suspend bool
	Selector        selector
	UpdateStrategy  struct {
		Type          string
		RollingUpdate struct{ Partition int }
	}
	Template struct {
		Metadata struct{ Annotations map[string]string }
		Spec     tree
	}
	RestartAt   time.Time
	WorkloadRef *kube.Ref
}

func (s workloadSpec) replicas() int {
	if s.Replicas == nil {
		return 1
	}
	return *s.Replicas
}

// A state is a Deployment, StatefulSet, DaemonSet or Job as the cluster has it.
type state struct {
	Kind     string
	Metadata struct{ Generation int64 }
	Spec     workloadSpec
	Status   struct {
		ObservedGeneration                                              int64
		Conditions                                                      conditions
		Replicas, UpdatedReplicas, ReadyReplicas                        int
		AvailableReplicas                                               *int
		DesiredNumberScheduled, UpdatedNumberScheduled, NumberAvailable int
		Active, Failed                                                  int
	}
}

// progress says what the workload still lacks, or "" once it has finished.
// With an error, it will not finish by itself.
func (w *state) progress() (string, error) {
	if w.Kind == "Job" {
		return w.jobProgress()
	}
	s := w.Status
	if s.ObservedGeneration < w.Metadata.Generation {
		return "its controller has not seen the change", nil
	}
	want, total, updated, available := w.Spec.replicas(), s.Replicas, s.UpdatedReplicas, 0
	switch {
	case w.Kind == "DaemonSet":
		want, total, updated, available = s.DesiredNumberScheduled, s.DesiredNumberScheduled, s.UpdatedNumberScheduled, s.NumberAvailable
	case s.AvailableReplicas != nil:
		available = *s.AvailableReplicas
	case w.Kind == "StatefulSet": // before Kubernetes 1.22
		available = s.ReadyReplicas
	}
	toUpdate := max(0, want-w.Spec.UpdateStrategy.RollingUpdate.Partition)
	// The Available condition is no guide: old Pods keep it true.
	if updated >= toUpdate && total == want && available == want {
		return "", nil
	}
	pending := fmt.Sprintf("%d of %d Pods updated, %d available, %d in all", updated, toUpdate, available, total)
	if c := s.Conditions.find("ReplicaFailure"); c.Status == "True" {
		pending += ", " + c.Message
	}
	if err := w.Spec.held(); err != nil && updated < total {
		return pending, err
	}
	if s.Conditions.find("Progressing").Reason == "ProgressDeadlineExceeded" {
		return pending, fault.Errorf("exceeded its progress deadline").Hintf("remove what keeps its Pods from becoming ready, then redeploy")
	}
	return pending, nil
}

// held returns why a new template would not replace the Pods.
func (s workloadSpec) held() error {
	switch {
	case s.Paused:
		return fault.Errorf("is paused, so its Pods are not replaced").Hintf("resume it with `kubectl rollout resume`, then redeploy")
	case s.UpdateStrategy.Type == "OnDelete":
		return fault.Errorf("has the update strategy OnDelete, so its Pods are not replaced").Hintf("delete its Pods yourself, or use RollingUpdate")
	}
	return nil
}

func (w *state) jobProgress() (string, error) {
	if c := w.Status.Conditions.find("Failed"); c.Status == "True" {
		return c.Reason, fault.Errorf("failed").Hintf("read its Pods' logs; to run it again, delete the Job and redeploy")
	}
	if w.Status.Conditions.find("Complete").Status == "True" || w.Spec.Suspend {
		return "", nil
	}
	return fmt.Sprintf("not complete, %d Pods active, %d failed", w.Status.Active, w.Status.Failed), nil
}
