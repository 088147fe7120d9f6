package rollout

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"gitlab.com/tfrun/tfrun/internal/kube"
)

// Ref names a Rollout.
func Ref(namespace, name string) kube.Ref {
	return kube.Ref{APIVersion: "argoproj.io/v1alpha1", Kind: "Rollout", Namespace: namespace, Name: name}
}

type step struct {
	SetWeight *int
	// A pause's Duration is seconds, or text such as "10m".
	Pause *struct{ Duration json.RawMessage }
}

type object struct {
	Metadata struct {
		Namespace, Name, ResourceVersion string
		Generation                       int64
		Annotations                      map[string]string
	}
	Spec struct {
		Paused      bool
		RestartAt   time.Time
		WorkloadRef *kube.Ref
		Strategy    struct {
			Canary struct {
				Steps          []step
				TrafficRouting *struct{}
			}
			BlueGreen struct {
				AutoPromotionEnabled *bool
				AutoPromotionSeconds int
			}
		}
	}
	Status struct {
		ObservedGeneration, WorkloadObservedGeneration string
		Phase, Message, StableRS, CurrentPodHash       string
		Abort, PromoteFull, ControllerPause            bool
		CurrentStepIndex, Replicas, UpdatedReplicas    int
		BlueGreen                                      struct{ ActiveSelector string }
		RestartedAt                                    time.Time
		PauseConditions                                []struct{ Reason, StartTime string }
		Canary                                         struct {
			Weights                      *struct{ Canary struct{ Weight int } }
			CurrentStepAnalysisRunStatus struct{ Status string }
		}
	}

	workloadGeneration string
	// statusRevision is the number of the revision that the status describes, or "" if that is unknown.
	statusRevision string
}

const revisionAnnotation = "rollout.argoproj.io/revision"

func get(ctx context.Context, c *kube.Client, namespace, name string) (*object, error) {
	o := &object{}
	if err := c.Get(ctx, Ref(namespace, name), o); err != nil {
		return nil, fmt.Errorf("reading %s: %w", Ref(namespace, name), err)
	}
	if err := o.readStatusRevision(ctx, c); err != nil {
		return nil, fmt.Errorf("reading the ReplicaSet of %s: %w", Ref(namespace, name), err)
	}
	if o.Spec.WorkloadRef == nil {
		return o, nil
	}
	// The controller's note of the workload's generation lags too, so it is only the second choice.
	var workload struct{ Metadata struct{ Generation int64 } }
	ref := *o.Spec.WorkloadRef
	ref.Namespace = namespace
	switch err := c.Get(ctx, ref, &workload); {
	case err == nil:
		o.workloadGeneration = strconv.FormatInt(workload.Metadata.Generation, 10)
	case errors.Is(err, kube.ErrForbidden):
		o.workloadGeneration = o.Metadata.Annotations["rollout.argoproj.io/workload-generation"]
	default:
		return nil, fmt.Errorf("reading the workload of %s: %w", Ref(namespace, name), err)
	}
	return o, nil
}

// readStatusRevision looks at the ReplicaSet that the status names. The
// controller numbers a new revision first, then publishes observedGeneration
// beside the old phase, and only then replaces the rest.
func (o *object) readStatusRevision(ctx context.Context, c *kube.Client) error {
	if o.Status.CurrentPodHash == "" || o.Metadata.Annotations[revisionAnnotation] == "" || o.invalid() {
		return nil
	}
	var set struct {
		Metadata struct{ Annotations map[string]string }
	}
	ref := kube.Ref{APIVersion: "apps/v1", Kind: "ReplicaSet", Namespace: o.Metadata.Namespace, Name: o.Metadata.Name + "-" + o.Status.CurrentPodHash}
	err := c.Get(ctx, ref, &set)
	if errors.Is(err, kube.ErrForbidden) || errors.Is(err, kube.ErrNotFound) {
		return nil
	}
	o.statusRevision = set.Metadata.Annotations[revisionAnnotation]
	return err
}

func (o *object) revision() string {
	return o.Metadata.Annotations[revisionAnnotation] + "/" + o.Status.CurrentPodHash
}

func (o *object) invalid() bool {
	return o.Status.Phase == Degraded && strings.HasPrefix(o.Status.Message, "InvalidSpec")
}

const unobserved = "the Rollouts controller has not seen the latest change"

func (o *object) observed() bool {
	return o.Status.ObservedGeneration == strconv.FormatInt(o.Metadata.Generation, 10) &&
		(o.statusRevision == "" || o.statusRevision == o.Metadata.Annotations[revisionAnnotation]) &&
		(o.Spec.WorkloadRef == nil || o.Status.WorkloadObservedGeneration == o.workloadGeneration)
}

func (o *object) fullyPromoted() bool {
	return o.Status.StableRS != "" && o.Status.StableRS == o.Status.CurrentPodHash
}

func (o *object) status() Status {
	steps := o.Spec.Strategy.Canary.Steps
	s := Status{
		Namespace: o.Metadata.Namespace, Name: o.Metadata.Name, Phase: Progressing,
		Step: min(o.Status.CurrentStepIndex, len(steps)), Steps: len(steps), Weight: o.weight(),
		abort: o.abortStage(), unanswered: o.unanswered(),
	}
	switch held := len(o.Status.PauseConditions) > 0; {
	case !o.observed():
		s.Message = unobserved
	case o.Status.Abort && o.Status.Phase != Degraded:
		s.Message = "aborting"
	case o.Status.ControllerPause && !held && !o.Spec.Paused && !o.Status.Abort:
		s.Message = "resuming"
	case o.Status.Phase == Degraded:
		s.Phase, s.Message = Degraded, o.Status.Message
		if s.Aborting() {
			s.Message += "; the new revision still has traffic"
		}
	case o.Spec.RestartAt.Unix() > o.Status.RestartedAt.Unix():
		s.Message = "restarting its Pods"
	case o.Spec.Paused:
		s.Phase, s.Message, s.Waiting = Paused, "paused by hand, waiting for a person", true
	case o.Status.PromoteFull && !o.fullyPromoted():
		s.Message = "promoting fully"
	case held:
		s.Phase = Paused
		s.Message, s.Waiting = o.pause()
		s.needsFull = o.Status.PauseConditions[0].Reason == "InconclusiveExperiment"
		if s.needsFull {
			s.Message += "; a plain promote does not pass the experiment, so promote with --full or abort"
		}
	case o.Status.Phase == Paused:
		s.Message = "resuming"
	case o.Status.Phase == Healthy && o.fullyPromoted():
		s.Phase = Healthy
	default:
		s.Message = o.Status.Message
	}
	return s
}

// pause describes the pause conditions, and tells whether only a person can end them.
func (o *object) pause() (text string, indefinite bool) {
	steps, blueGreen := o.Spec.Strategy.Canary.Steps, o.Spec.Strategy.BlueGreen
	for _, condition := range o.Status.PauseConditions {
		duration := ""
		i := o.Status.CurrentStepIndex
		switch condition.Reason {
		case "CanaryPauseStep":
			if i < len(steps) && steps[i].Pause != nil && string(steps[i].Pause.Duration) != "null" {
				duration = strings.Trim(string(steps[i].Pause.Duration), `"`)
			}
		case "BlueGreenPause":
			if blueGreen.AutoPromotionEnabled == nil || *blueGreen.AutoPromotionEnabled {
				duration = strconv.Itoa(blueGreen.AutoPromotionSeconds)
			}
		}
		if duration == "" {
			return fmt.Sprintf("waiting for a person (%s)", cmp.Or(condition.Reason, "paused")), true
		}
		if _, err := strconv.Atoi(duration); err == nil {
			duration += "s"
		}
		text = "pausing for " + duration
	}
	return text, false
}

// splitsByPods tells whether every Pod gets traffic, as in a canary without a traffic router.
func (o *object) splitsByPods() bool {
	return o.Spec.Strategy.Canary.TrafficRouting == nil && o.Status.BlueGreen.ActiveSelector == ""
}

func (o *object) weight() int {
	steps := o.Spec.Strategy.Canary.Steps
	switch {
	case o.fullyPromoted():
		return 100
	case o.Status.Canary.Weights != nil:
		return o.Status.Canary.Weights.Canary.Weight
	case o.Status.Abort && o.splitsByPods() && o.Status.UpdatedReplicas > 0:
		return max(1, 100*o.Status.UpdatedReplicas/max(o.Status.Replicas, o.Status.UpdatedReplicas))
	case o.Status.Abort || len(steps) == 0:
		return 0
	case o.Status.CurrentStepIndex >= len(steps):
		return 100
	}
	for i := o.Status.CurrentStepIndex; i >= 0; i-- {
		if steps[i].SetWeight != nil {
			return *steps[i].SetWeight
		}
	}
	return 0
}
