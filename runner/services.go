package runner

import (
	"context"

	"gitlab.com/tfrun/tfrun/runner/internal/service/redeploy"
	"gitlab.com/tfrun/tfrun/runner/internal/usecase/operate"
)

// RedeployOptions are the options of [Runner.Redeploy].
type RedeployOptions struct {
	// Branch defaults to the pipeline's, or else the checked-out one. Outside
	// CI, a feature branch gives way to the only branch that redeploys.
	Branch string
	// DryRun shows what would be redeployed, and changes nothing.
	DryRun bool
	// All redeploys the services whether or not a redeploy is pending.
	All bool
	// Project, if set, is the only project, group or named target to redeploy.
	Project string
	// Environment, if set, is a pattern for the only environments to redeploy.
	Environment string
	JSON        bool
}

// Redeploy deploys a branch's services again, each at the commit that it last
// ran. It does what an apply left pending, and nothing if nothing is.
func (r *Runner) Redeploy(ctx context.Context, o RedeployOptions) error {
	return r.do(ctx, func(ctx context.Context, w *wiring) error {
		branch, cfg, err := r.chooseBranch(ctx, w.layouts, o.Branch)
		if err != nil {
			return err
		}
		req := redeploy.Request{Filter: redeploy.Filter{Project: o.Project, Environment: o.Environment}, DryRun: o.DryRun, All: o.All}
		result, err := w.services().Redeploy(ctx, operate.Choice{Branch: branch, Config: cfg, Named: o.Branch != ""}, req)
		return show(r.console, result, o.JSON, err)
	})
}

// A RolloutAction is what [Runner.Rollout] does.
type RolloutAction string

// The actions.
const (
	RolloutStatus  RolloutAction = operate.Show
	RolloutPromote RolloutAction = operate.Promote
	RolloutAbort   RolloutAction = operate.Abort
)

// RolloutOptions are the options of [Runner.Rollout].
type RolloutOptions struct {
	Action          RolloutAction
	Namespace, Name string
	// Full promotes past all the steps that are left.
	Full bool
	// Branch and Target name the redeploy target whose cluster has the Rollout.
	// Branch defaults as in [RedeployOptions], and Target to the only cluster.
	Branch, Target string
	// Kubeconfig and Context, if either is set, name the cluster instead.
	Kubeconfig, Context string
	JSON                bool
}

// Rollout shows, promotes or aborts an Argo Rollout. A promotion is followed to
// the next pause that needs a person, or to the end. Retrying its job in the
// same pipeline never passes a second step.
func (r *Runner) Rollout(ctx context.Context, o RolloutOptions) error {
	return r.do(ctx, func(ctx context.Context, w *wiring) error {
		branch, cfg, err := r.chooseBranch(ctx, w.layouts, o.Branch)
		if err != nil {
			return err
		}
		result, err := w.services().Rollout(ctx, operate.Choice{Branch: branch, Config: cfg, Named: o.Branch != ""}, operate.RolloutRequest{
			Action: string(o.Action), Namespace: o.Namespace, Name: o.Name, Full: o.Full, Target: o.Target, Kubeconfig: o.Kubeconfig, Context: o.Context,
		})
		return show(r.console, result, o.JSON, err)
	})
}
