package kubernetes

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/kube"
)

const shownReasons = 3

type selector struct {
	MatchLabels      map[string]string
	MatchExpressions []struct {
		Key, Operator string
		Values        []string
	}
}

func (s selector) String() string {
	var terms []string
	for _, key := range slices.Sorted(maps.Keys(s.MatchLabels)) {
		terms = append(terms, key+"="+s.MatchLabels[key])
	}
	for _, e := range s.MatchExpressions {
		switch e.Operator {
		case "Exists":
			terms = append(terms, e.Key)
		case "DoesNotExist":
			terms = append(terms, "!"+e.Key)
		default:
			terms = append(terms, fmt.Sprintf("%s %s (%s)", e.Key, strings.ToLower(e.Operator), strings.Join(e.Values, ",")))
		}
	}
	return strings.Join(terms, ",")
}

// A containerState leaves out the termination message, which is the program's own output.
type containerState struct {
	Waiting    struct{ Reason, Message string }
	Terminated struct {
		Reason   string
		ExitCode int
	}
}

type pod struct {
	Metadata struct{ Name, DeletionTimestamp string }
	Status   struct {
		Phase, Reason                            string
		Conditions                               conditions
		InitContainerStatuses, ContainerStatuses []struct {
			Name             string
			State, LastState containerState
		}
	}
}

// problem says why a Pod is not ready, or "" if it is or has only just begun.
func (p pod) problem() string {
	s := p.Status
	if p.Metadata.DeletionTimestamp != "" || s.Phase == "Succeeded" {
		return ""
	}
	if c := s.Conditions.find("PodScheduled"); c.Status == "False" {
		return c.Reason + ": " + c.Message
	}
	for _, c := range slices.Concat(s.InitContainerStatuses, s.ContainerStatuses) {
		switch waiting, ended, before := c.State.Waiting, c.State.Terminated, c.LastState.Terminated; {
		case ended.ExitCode != 0:
			return fmt.Sprintf("container %s: %s, exit code %d", c.Name, ended.Reason, ended.ExitCode)
		case waiting.Reason == "CrashLoopBackOff":
			return fmt.Sprintf("container %s: CrashLoopBackOff after %s, exit code %d", c.Name, before.Reason, before.ExitCode)
		case waiting.Reason != "" && waiting.Reason != "PodInitializing":
			return strings.TrimSuffix(fmt.Sprintf("container %s: %s: %s", c.Name, waiting.Reason, waiting.Message), ": ")
		}
	}
	if c := s.Conditions.find("Ready"); c.Status == "False" && s.Reason == "" {
		return c.Message
	}
	return s.Reason
}

// podProblems returns a few distinct reasons, in brackets after a space, or "".
// They are an extra, so being unable to list Pods is no failure.
func podProblems(ctx context.Context, c *kube.Client, namespace string, s selector) string {
	var pods []pod
	if s.String() == "" || c.List(ctx, kube.Ref{APIVersion: "v1", Kind: "Pod", Namespace: namespace}, s.String(), &pods) != nil {
		return ""
	}
	var reasons []string
	seen := map[string]bool{"": true}
	for _, p := range pods {
		if problem := p.problem(); !seen[problem] && len(reasons) < shownReasons {
			reasons, seen[problem] = append(reasons, "Pod "+p.Metadata.Name+": "+problem), true
		}
	}
	if len(reasons) == 0 {
		return ""
	}
	return " (" + strings.Join(reasons, "; ") + ")"
}
