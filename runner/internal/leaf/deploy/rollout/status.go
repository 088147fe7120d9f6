// Package rollout follows, promotes and aborts Argo Rollouts.
//
// A Rollout's status lags behind what was asked of it. A [Watch] reports such a
// Rollout as progressing, so nobody mistakes the last revision's phase for the next one's.
package rollout

import (
	"fmt"
	"regexp"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// The phases of a Rollout.
const (
	Progressing = "Progressing"
	Paused      = "Paused"
	Healthy     = "Healthy"
	Degraded    = "Degraded"
)

// Status is how far a Rollout has come.
type Status struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Phase     string `json:"phase"`
	// Step is how many of the canary's Steps are done, as Argo's own tools count.
	Step  int `json:"step"`
	Steps int `json:"steps"`
	// Weight is the new revision's share of the traffic, in per cent.
	Weight  int    `json:"weight"`
	Message string `json:"message"`
	// Waiting means that it is paused until a person acts.
	Waiting bool `json:"waiting"`

	abort abortStage
	// unconfirmed means that the controller's status may be a leftover.
	unconfirmed bool
	// unanswered means that the controller has yet to answer a request.
	unanswered bool
	// needsFull means that a plain promotion would lead back to the same pause.
	needsFull bool
}

// final tells whether s would end a wait.
func (s Status) final() bool { return s.Phase == Healthy || s.Phase == Degraded || s.Waiting }

// Aborting tells whether the Rollout is aborted, and its new revision may still have traffic.
func (s Status) Aborting() bool { return s.abort == abortUnderWay || s.abort == abortHeld }

// Aborted tells whether the Rollout is aborted, and all traffic is back on the stable revision.
func (s Status) Aborted() bool { return s.abort == abortDone && s.Phase == Degraded }

func (s Status) String() string {
	text := fmt.Sprintf("Rollout %s/%s is %s", s.Namespace, s.Name, s.Phase)
	if s.Steps > 0 {
		text += fmt.Sprintf(" at step %d/%d, weight %d%%", s.Step, s.Steps, s.Weight)
	}
	if s.Message != "" {
		text += ": " + s.Message
	}
	return text
}

// Err returns the failure that a Degraded Rollout is, and otherwise nil.
func (s Status) Err() error {
	if s.Phase != Degraded {
		return nil
	}
	return fault.Errorf("%s", s).
		Hintf("deploy a corrected revision or the previous one; the same one stays Degraded until `kubectl argo rollouts retry rollout -n %s %s`", quote(s.Namespace), quote(s.Name))
}

// Command returns the shell command that promotes the Rollout through a target's cluster.
func (s Status) Command(target string) string {
	action := "promote"
	if s.needsFull {
		action = "promote --full"
	}
	return fmt.Sprintf("tfrun rollout %s --target %s --namespace %s %s", action, quote(target), quote(s.Namespace), quote(s.Name))
}

func quote(word string) string {
	if regexp.MustCompile(`^[\w./:@-]+$`).MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
