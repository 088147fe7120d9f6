package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/internal/kube"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/rollout"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// A RolloutAction is what [Runner.Rollout] does.
type RolloutAction string

// The actions.
const (
	RolloutStatus  RolloutAction = "status"
	RolloutPromote RolloutAction = "promote"
	RolloutAbort   RolloutAction = "abort"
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
func (r *Runner) Rollout(ctx context.Context, o RolloutOptions) (err error) {
	ctx, end := r.begin(ctx)
	defer end(&err)
	if !slices.Contains([]RolloutAction{RolloutStatus, RolloutPromote, RolloutAbort}, o.Action) || o.Name == "" || o.Namespace == "" {
		return fault.Errorf("a rollout command needs its action, and the Rollout's namespace and name").Hintf("write it as in `tfrun rollout status --namespace shop web`")
	}
	work, err := r.openWork()
	if err != nil {
		return err
	}
	defer r.close(work)
	client, cfg, err := r.rolloutCluster(ctx, work, &o)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, cfg.Redeploy.Timeout)
	defer cancel()
	status, err := r.actOnRollout(ctx, client, o)
	if err != nil {
		err = fault.Errorf("%s", r.secrets.Message(err.Error())).Hintf("%s", r.secrets.Message(fault.Hint(err)))
	}
	status.Message = r.secrets.Message(status.Message)
	if status.Name == "" {
		return err
	}
	if o.JSON {
		return gravest(err, r.printJSON(status))
	}
	r.console.Resultf("%s", status)
	if status.Waiting && o.Target != "" {
		r.console.Resultf("To go on: %s", status.Command(o.Target))
	}
	return err
}

func (r *Runner) actOnRollout(ctx context.Context, client *kube.Client, o RolloutOptions) (status rollout.Status, err error) {
	acted := true
	switch o.Action {
	case RolloutPromote:
		promotion := rollout.Promotion{Full: o.Full}
		if r.job != nil {
			promotion.Key = fmt.Sprint(r.job.Project, "/", r.job.Pipeline, "/", r.env["CI_JOB_NAME"])
		}
		acted, err = rollout.Promote(ctx, client, o.Namespace, o.Name, promotion)
	case RolloutAbort:
		acted, err = rollout.Abort(ctx, client, o.Namespace, o.Name)
	}
	if err != nil {
		return status, err
	} else if !acted {
		r.console.Progressf("There is nothing to %s, or this job has done so already.", o.Action)
	}
	if o.Action == RolloutStatus || o.Action == RolloutAbort && !acted {
		status, err = rollout.Read(ctx, client, o.Namespace, o.Name)
		switch {
		case err != nil:
			return status, err
		case o.Action == RolloutStatus:
			return status, status.Err()
		case !status.Aborting():
			return status, nil
		}
	}
	status, err = rollout.Follow(ctx, client, o.Namespace, o.Name, func(text string) { r.console.Progressf("  %s", r.secrets.Message(text)) })
	switch {
	case o.Action != RolloutAbort:
	case status.Aborted():
		return status, nil // Degraded is how an abort ends
	case err == nil:
		return status, fault.Errorf("a new revision or a retry overtook the abort: %s", status).Hintf("check which revision it has, and abort again if that is unwanted too")
	}
	return status, err
}

// rolloutCluster also fills in o's target.
func (r *Runner) rolloutCluster(ctx context.Context, work *workdir.Dir, o *RolloutOptions) (*kube.Client, *config.Config, error) {
	byFile := o.Kubeconfig != "" || o.Context != ""
	branch, cfg, err := r.mapping(ctx, o.Branch)
	if err == nil && !byFile && cfg.Redeploys() {
		branch, cfg, err = r.redeployingBranch(ctx, o.Branch)
	}
	if err != nil {
		return nil, nil, err
	}
	p := toChange
	if r.job != nil && !r.pipelineOwns(cfg, branch) {
		p = toPreview
		if o.Action != RolloutStatus {
			return nil, nil, fault.Refusef("this is %s, and only a pipeline of this project's branch %s may %s its Rollouts", r.job.Describe(), branch, o.Action).
				Hintf("run it in that branch's pipeline")
		}
	}
	workspaces, _, err := r.loadWorkspaces(r.repo.Root, cfg, branch, p)
	if err != nil {
		return nil, nil, err
	}
	var names []string
	var owner *workspace
	var found config.Target
	several := false
	for _, w := range workspaces {
		for _, t := range w.Redeploy {
			if t.GitLab != nil || t.ECS != nil || t.GitOps != nil && t.GitOps.Application.Text == "" {
				continue
			}
			names = append(names, t.Name)
			if o.Target == "" || o.Target == t.Name {
				several = several || owner != nil && (owner != w || !found.Cluster.Same(t.Cluster))
				owner, found = w, t
			}
		}
	}
	switch {
	case byFile || len(names) == 0 && o.Target == "":
		client, err := kube.Connect(kube.Access{Kubeconfig: o.Kubeconfig, Context: o.Context, Env: r.env})
		return client, cfg, err
	case owner == nil:
		return nil, nil, fault.Errorf("%s has no redeploy target %q with a cluster", branch, o.Target).Hintf("pass --kubeconfig, or %s", config.Suggest(o.Target, names))
	case several:
		return nil, nil, fault.Errorf("the targets of %s have more than one cluster", branch).
			Hintf("pass --target, with a name that only one of these has: %s", strings.Join(names, ", "))
	}
	f := r.newFiller(ctx, work, owner)
	connect := f.cluster(ctx, found.Cluster)
	o.Target = found.Name
	if f.err != nil {
		return nil, nil, f.err
	}
	client, err := connect()
	return client, cfg, err
}
