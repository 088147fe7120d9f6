package operate

import (
	"context"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/internal/kube"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/model/ci"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
)

// A clusterTarget is a redeploy target that has a Kubernetes cluster.
type clusterTarget struct {
	config.Target
	workspace *layout.Workspace
}

// connect returns a client for the Rollout's cluster, and the name of the target that has it, if one does.
func (s *Services) connect(ctx context.Context, c Choice, req RolloutRequest) (_ *kube.Client, target string, err error) {
	byFile, branch := req.Kubeconfig != "" || req.Context != "", c.Branch
	if !byFile && c.Config.Redeploys() {
		if branch, err = s.redeployingBranch(c); err != nil {
			return nil, "", err
		}
	}
	if req.Action != Show {
		if err := ci.CheckOwns(s.Run, c.Config, branch, req.Action+" its Rollouts", "run it in that branch's pipeline"); err != nil {
			return nil, "", err
		}
	}
	loaded, err := s.Layouts.Branch(s.Layouts.Root, c.Config, branch)
	if err != nil {
		return nil, "", err
	}

	targets := clusterTargets(loaded)
	if byFile || len(targets) == 0 && req.Target == "" {
		client, err := kube.Connect(kube.Access{Kubeconfig: req.Kubeconfig, Context: req.Context, Env: s.Storage.Env})
		return client, req.Target, err
	}
	chosen, err := chooseTarget(targets, branch, req.Target)
	if err != nil {
		return nil, "", err
	}
	access := s.Storage.As(s.purpose(c.Config, branch), c.Config, chosen.workspace.Name)
	client, err := s.Redeployer.Targets.Connect(ctx, access, chosen.workspace, chosen.Cluster)
	return client, chosen.Name, err
}

func clusterTargets(b layout.Branch) (targets []clusterTarget) {
	for _, w := range b.Workspaces {
		for _, t := range w.Redeploy {
			if t.Kubernetes != nil || t.ArgoCD != nil || t.GitOps != nil && t.GitOps.Application.Text != "" {
				targets = append(targets, clusterTarget{t, w})
			}
		}
	}
	return targets
}

// chooseTarget returns the target of that name or, with no name, any of them if they all have one cluster.
func chooseTarget(targets []clusterTarget, branch, name string) (clusterTarget, error) {
	var names []string
	var matching []clusterTarget
	for _, t := range targets {
		names = append(names, t.Name)
		if name == "" || name == t.Name {
			matching = append(matching, t)
		}
	}
	if len(matching) == 0 {
		return clusterTarget{}, fault.Errorf("%s has no redeploy target %q with a cluster", branch, name).
			Hintf("pass --kubeconfig, or %s", config.Suggest(name, names))
	}
	chosen := matching[len(matching)-1]
	for _, t := range matching {
		if t.workspace != chosen.workspace || !t.Cluster.Same(chosen.Cluster) {
			return clusterTarget{}, fault.Errorf("the targets of %s have more than one cluster", branch).
				Hintf("pass --target, with a name that only one of these has: %s", strings.Join(names, ", "))
		}
	}
	return chosen, nil
}
