package runner

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/argocd"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/ecs"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/gitops"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/kubernetes"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/replay"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

const argoNamespace = "argocd"

// A stage is targets whose services are redeployed together. A workspace's
// stages run in the order of its list, since one may install what the next needs.
type stage struct {
	// name is the target's, or "" for a run of GitLab ones.
	name    string
	targets []deploy.Target
	// cleansUp marks a stage that runs only if the one before it went well.
	cleansUp bool
}

// stages returns w's redeploy list, filled in from the outputs as they are now.
// An entry that cannot be filled in fails alone.
func (r *Runner) stages(ctx context.Context, work *workdir.Dir, w *workspace) (stages []stage) {
	f := r.newFiller(ctx, work, w)
	for _, t := range w.Redeploy {
		if t.GitLab != nil {
			if len(stages) == 0 || stages[len(stages)-1].name != "" {
				stages = append(stages, stage{})
			}
			last := &stages[len(stages)-1]
			last.targets = append(last.targets, r.gitLabTarget(ctx, t.GitLab))
			continue
		}
		f.err = nil
		target, cleanUp := f.target(ctx, t)
		if f.err != nil {
			target, cleanUp = deploy.Unusable{Name: t.Name, Err: f.err}, nil
		}
		if stages = append(stages, stage{name: t.Name, targets: []deploy.Target{target}}); cleanUp != nil {
			stages = append(stages, stage{name: t.Name, targets: []deploy.Target{cleanUp}, cleansUp: true})
		}
	}
	return stages
}

func (f *filler) target(ctx context.Context, t config.Target) (target, cleanUp deploy.Target) {
	switch {
	case t.Kubernetes != nil:
		k := t.Kubernetes
		filled := &kubernetes.Target{
			Name: t.Name, Connect: f.cluster(ctx, t.Cluster), Namespace: f.text(k.Namespace), Manifests: f.path(k.Manifests),
			Variables: f.variables(k.Variables), Restart: f.text(k.Restart), Namespaces: f.texts(k.Namespaces), AllowMutableTags: k.AllowMutableTags,
		}
		if filled.Restart != "" && filled.Namespace != "" {
			filled.Namespaces = append(filled.Namespaces, filled.Namespace)
		}
		return filled, nil
	case t.ArgoCD != nil:
		a := t.ArgoCD
		return &argocd.Target{
			Name: t.Name, Connect: f.cluster(ctx, t.Cluster), Namespace: cmp.Or(f.text(a.Namespace), argoNamespace),
			Applications: f.texts(a.Applications), Selector: f.text(a.Selector),
		}, nil
	case t.GitOps != nil:
		g := t.GitOps
		if g.TokenVariable != "" && f.env[g.TokenVariable] == "" {
			f.err = fault.Errorf("%s is not set", g.TokenVariable).Hintf("set it, as a protected variable, to a token that may push to the repository")
		}
		return &gitops.Target{
			Name: t.Name, Repository: f.text(g.Repository), Branch: f.text(g.Branch), File: f.text(g.File), Values: f.committed(g.Values),
			Username: f.text(g.Username), Token: f.env[g.TokenVariable], Env: f.env,
			Application: f.text(g.Application), Namespace: cmp.Or(f.text(g.Namespace), argoNamespace), Connect: f.cluster(ctx, t.Cluster),
		}, nil
	}
	if target, cleanUp = ecs.New(f.ecsSettings(t)); !t.ECS.DeleteUndeclared {
		return target, nil
	}
	return target, cleanUp
}

func (f *filler) ecsSettings(t config.Target) ecs.Settings {
	e := t.ECS
	return ecs.Settings{
		Name: t.Name, Services: f.path(e.Services), Cluster: f.text(e.Cluster), Region: f.text(e.Region), Variables: f.variables(e.Variables), Env: f.env,
	}
}

func (r *Runner) redeployClient() (*gitlab.Client, error) {
	// Feature pipelines can read GITLAB_TOKEN, so the right to deploy is best kept from it.
	token := "TFRUN_REDEPLOY_TOKEN"
	if r.env[token] == "" && r.env["GITLAB_TOKEN"] != "" {
		token = "GITLAB_TOKEN"
	}
	return gitlab.NewClient(r.env["CI_API_V4_URL"], token, r.env)
}

func (r *Runner) gitLabTarget(ctx context.Context, t *config.GitLabTarget) deploy.Target {
	client, err := r.redeployClient()
	if err != nil {
		return deploy.Unusable{Name: t.Project, Err: err}
	}
	job := cmp.Or(r.job, &gitlab.Job{})
	ownPath := r.repo.RemotePath(ctx)
	isOwn := func(p gitlab.Project) bool {
		return strconv.Itoa(p.ID) == job.Project || strings.EqualFold(p.Path, ownPath)
	}
	return &replay.Target{API: client, Path: t.Project, Environments: t.Environments, IsOwn: isOwn, OwnJob: job.ID}
}

// gitLabTargets returns those of w's targets that a plan can look at: the
// others' clusters may not exist until the apply.
func (r *Runner) gitLabTargets(ctx context.Context, w config.Workspace) (targets []deploy.Target) {
	for _, t := range w.Redeploy {
		if t.GitLab != nil {
			targets = append(targets, r.gitLabTarget(ctx, t.GitLab))
		}
	}
	return targets
}
