package servers

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"gitlab.com/tfrun/tfrun/internal/kube"
)

type pauseCondition struct {
	Reason    string    `json:"reason"`
	StartTime time.Time `json:"startTime"`
}

type rollout struct {
	Metadata struct {
		Namespace, Name, UID, ResourceVersion string
		Generation                            int
		Annotations                           map[string]string
	}
	Spec struct {
		Paused      bool
		Replicas    *int
		RestartAt   *string
		Template    podTemplate
		WorkloadRef struct{ Name, ScaleDown string }
		Strategy    struct {
			Canary struct {
				StableService, CanaryService string
				TrafficRouting               *struct{ Istio *istioRouting }
				Steps                        []struct {
					SetWeight *int
					Pause     *struct{ Duration json.RawMessage }
				}
			}
			BlueGreen struct {
				ActiveService, PreviewService string
				AutoPromotionEnabled          *bool
			}
		}
	}
	Status struct {
		ObservedGeneration         string           `json:"observedGeneration"`
		WorkloadObservedGeneration string           `json:"workloadObservedGeneration"`
		Phase                      string           `json:"phase"`
		Message                    string           `json:"message"`
		StableRS                   string           `json:"stableRS"`
		CurrentPodHash             string           `json:"currentPodHash"`
		CurrentStepIndex           int              `json:"currentStepIndex"`
		Replicas                   int              `json:"replicas"`
		UpdatedReplicas            int              `json:"updatedReplicas"`
		PauseConditions            []pauseCondition `json:"pauseConditions"`
		ControllerPause            bool             `json:"controllerPause"`
		Abort                      bool             `json:"abort"`
		PromoteFull                bool             `json:"promoteFull"`
		RestartedAt                *string          `json:"restartedAt"`
		BlueGreen                  struct {
			ActiveSelector string `json:"activeSelector,omitempty"`
		} `json:"blueGreen"`
	}
}

func (r *rollout) path() string {
	return r.pathTo("apis/argoproj.io/v1alpha1", "rollouts", r.Metadata.Name)
}

func (r *rollout) pathTo(api, plural, name string) string {
	return "/" + api + "/namespaces/" + r.Metadata.Namespace + "/" + plural + "/" + name
}

func (r *rollout) refTo(apiVersion, kind, name string) kube.Ref {
	return kube.Ref{APIVersion: apiVersion, Kind: kind, Namespace: r.Metadata.Namespace, Name: name}
}

// advance makes one move. selected is the revision that each of its Services selects.
func (r *rollout) advance(selected map[string]string) {
	s, steps, blueGreen := &r.Status, r.Spec.Strategy.Canary.Steps, r.Spec.Strategy.BlueGreen
	moveTo := func(step int) { s.CurrentStepIndex, s.PauseConditions, s.ControllerPause = step, nil, false }
	pause := func(reason string) {
		if !s.ControllerPause {
			s.ControllerPause, s.PauseConditions = true, []pauseCondition{{reason, time.Now().UTC().Truncate(time.Second)}}
		}
		s.Phase, s.Message = "Paused", reason
	}
	hash := r.hash()
	resumed := s.ControllerPause && len(s.PauseConditions) == 0
	// An active Service that selects no revision counts as a first deployment, which skips the pause.
	active := selected[blueGreen.ActiveService]
	awaitsPromotion := active != "" && active != hash && blueGreen.AutoPromotionEnabled != nil && !*blueGreen.AutoPromotionEnabled

	s.RestartedAt = r.Spec.RestartAt
	s.Phase, s.Message = "Progressing", "more replicas need to be updated"
	switch {
	case hash != s.CurrentPodHash:
		s.CurrentPodHash, s.Abort, s.PromoteFull = hash, false, false
		moveTo(0)
		if s.StableRS == "" || s.StableRS == hash { // a first deployment or a rollback
			moveTo(len(steps))
		}
	case s.Abort:
		moveTo(0)
		s.Phase, s.Message = "Degraded", "RolloutAborted: Rollout aborted update"
	case r.Spec.Template.broken():
		s.Phase, s.Message = "Degraded", "ProgressDeadlineExceeded: ReplicaSet has timed out progressing."
	case r.Spec.Paused:
		s.Phase, s.Message = "Paused", "manually paused"
	case awaitsPromotion && !resumed && !s.PromoteFull:
		pause("BlueGreenPause")
	case s.PromoteFull || s.CurrentStepIndex >= len(steps):
		moveTo(len(steps))
		s.StableRS, s.PromoteFull, s.Phase, s.Message = hash, false, "Healthy", ""
	case s.UpdatedReplicas < r.newReplicas():
	case steps[s.CurrentStepIndex].Pause == nil, resumed:
		moveTo(s.CurrentStepIndex + 1)
	case s.ControllerPause && elapsed(s.PauseConditions[0].StartTime, steps[s.CurrentStepIndex].Pause.Duration):
		moveTo(s.CurrentStepIndex + 1)
	default:
		pause("CanaryPauseStep")
	}
	if blueGreen.ActiveService != "" {
		s.BlueGreen.ActiveSelector = s.StableRS
	}
}

// weight is the canary's share, which is 0 outside an update.
func (r *rollout) weight() int {
	weight := 0
	if r.Status.Abort || r.Status.StableRS == r.Status.CurrentPodHash {
		return 0
	}
	for i, step := range r.Spec.Strategy.Canary.Steps {
		if i <= r.Status.CurrentStepIndex && step.SetWeight != nil {
			weight = *step.SetWeight
		}
	}
	return weight
}

// elapsed takes a duration in seconds, or with a unit. An absent one never elapses.
func elapsed(start time.Time, duration json.RawMessage) bool {
	text := strings.Trim(string(duration), `"`)
	withUnit, _ := time.ParseDuration(text)
	seconds, _ := strconv.Atoi(text)
	return text != "" && time.Since(start) >= cmp.Or(withUnit, time.Duration(seconds)*time.Second)
}
