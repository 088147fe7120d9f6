package operate

import (
	"context"
	"fmt"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/internal/kube"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/rollout"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
)

// The actions on a Rollout.
const (
	Show    = "status"
	Promote = "promote"
	Abort   = "abort"
)

// A RolloutRequest names an Argo Rollout, and what to do with it.
type RolloutRequest struct {
	Action          string
	Namespace, Name string
	// Full promotes past all the steps that are left.
	Full bool
	// Target names the redeploy target whose cluster has the Rollout. It defaults to the only cluster.
	Target string
	// Kubeconfig and Context, if either is set, name the cluster instead.
	Kubeconfig, Context string
}

// Rollout shows, promotes or aborts a Rollout. It may return a result along with an error.
func (s *Services) Rollout(ctx context.Context, c Choice, req RolloutRequest) (*report.Rollout, error) {
	if !slices.Contains([]string{Show, Promote, Abort}, req.Action) || req.Name == "" || req.Namespace == "" {
		return nil, fault.Errorf("a rollout command needs its action, and the Rollout's namespace and name").
			Hintf("write it as in `tfrun rollout status --namespace shop web`")
	}
	client, target, err := s.connect(ctx, c, req)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.Config.Redeploy.Timeout)
	defer cancel()

	var status rollout.Status
	switch req.Action {
	case Promote:
		status, err = s.promote(ctx, client, req)
	case Abort:
		status, err = s.abort(ctx, client, req)
	default:
		if status, err = rollout.Read(ctx, client, req.Namespace, req.Name); err == nil {
			err = status.Err()
		}
	}
	if err != nil {
		err = fault.Opaque(fault.QuoteWithHint(err))
	}
	if status.Name == "" {
		return nil, err
	}
	return &report.Rollout{Status: status, Target: target}, err
}

func (s *Services) promote(ctx context.Context, client *kube.Client, req RolloutRequest) (rollout.Status, error) {
	promotion := rollout.Promotion{Full: req.Full}
	// The key keeps a retried job from passing a second step.
	if facts := s.Run.Facts(); facts.Pipeline != 0 {
		promotion.Key = fmt.Sprint(facts.Project, "/", facts.Pipeline, "/", facts.JobName)
	}
	acted, err := rollout.Promote(ctx, client, req.Namespace, req.Name, promotion)
	if err != nil {
		return rollout.Status{}, err
	}
	if !acted {
		s.Log.RolloutLeftAlone(Promote)
	}
	return rollout.Follow(ctx, client, req.Namespace, req.Name, s.Log.RollingOut)
}

func (s *Services) abort(ctx context.Context, client *kube.Client, req RolloutRequest) (rollout.Status, error) {
	acted, err := rollout.Abort(ctx, client, req.Namespace, req.Name)
	if err != nil {
		return rollout.Status{}, err
	}
	if !acted {
		s.Log.RolloutLeftAlone(Abort)
		if status, err := rollout.Read(ctx, client, req.Namespace, req.Name); err != nil || !status.Aborting() {
			return status, err
		}
	}
	status, err := rollout.Follow(ctx, client, req.Namespace, req.Name, s.Log.RollingOut)
	switch {
	case status.Aborted():
		return status, nil // Degraded is how an abort ends
	case err == nil:
		return status, fault.Errorf("a new revision or a retry overtook the abort: %s", status).
			Hintf("check which revision it has, and abort again if that is unwanted too")
	}
	return status, err
}
