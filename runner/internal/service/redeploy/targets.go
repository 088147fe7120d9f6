package redeploy

import (
	"cmp"
	"context"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/argocd"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/ecs"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/gitops"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/kubernetes"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/git"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/model/ci"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

const argoNamespace = "argocd"

// Targets builds the redeploy targets that tfrun.yaml lists.
type Targets struct {
	Env   map[string]string
	Repo  *git.Repo
	Facts ci.Facts
	// Masks learns the secrets among the targets' settings.
	Masks *report.Masks
}

// stages returns w's redeploy list, filled in from the outputs as they are now.
// An entry that cannot be filled in fails alone.
func (ts *Targets) stages(ctx context.Context, access storage.Access, w *layout.Workspace) (stages []stage) {
	outputs := outputsOf(ctx, access, w)
	for _, t := range w.Redeploy {
		if t.GitLab != nil {
			if len(stages) == 0 || stages[len(stages)-1].name != "" {
				stages = append(stages, stage{})
			}
			last := &stages[len(stages)-1]
			last.targets = append(last.targets, ts.gitLabTarget(ctx, t.GitLab))
			continue
		}
		target, cleanUp := ts.build(ctx, ts.newResolver(w, outputs), access, t)
		stages = append(stages, stage{name: t.Name, targets: []deploy.Target{target}})
		if cleanUp != nil {
			stages = append(stages, stage{name: t.Name, targets: []deploy.Target{cleanUp}, cleansUp: true})
		}
	}
	return stages
}

// build returns any target but a gitlab one. CleanUp, if there is one, runs after it has succeeded.
func (ts *Targets) build(ctx context.Context, r *templateResolver, access storage.Access, t config.Target) (target, cleanUp deploy.Target) {
	connect := ts.cluster(ctx, r, access, t.Cluster)
	switch {
	case t.Kubernetes != nil:
		target = kubernetesTarget(r, t, connect)
	case t.ArgoCD != nil:
		target = argoCDTarget(r, t, connect)
	case t.GitOps != nil:
		target = ts.gitOpsTarget(r, t, connect)
	default:
		target, cleanUp = ts.ecsTarget(r, t)
	}
	if r.err != nil {
		return deploy.Unusable{Name: t.Name, Err: r.err}, nil
	}
	return target, cleanUp
}

func kubernetesTarget(r *templateResolver, t config.Target, connect connector) deploy.Target {
	k := t.Kubernetes
	target := &kubernetes.Target{
		Name: t.Name, Connect: connect, Namespace: r.text(k.Namespace), Manifests: r.path(k.Manifests),
		Variables: r.variables(k.Variables), Restart: r.text(k.Restart), Namespaces: r.texts(k.Namespaces), AllowMutableTags: k.AllowMutableTags,
	}
	if target.Restart != "" && target.Namespace != "" {
		target.Namespaces = append(target.Namespaces, target.Namespace)
	}
	return target
}

func argoCDTarget(r *templateResolver, t config.Target, connect connector) deploy.Target {
	a := t.ArgoCD
	return &argocd.Target{
		Name: t.Name, Connect: connect, Namespace: cmp.Or(r.text(a.Namespace), argoNamespace),
		Applications: r.texts(a.Applications), Selector: r.text(a.Selector),
	}
}

func (ts *Targets) gitOpsTarget(r *templateResolver, t config.Target, connect connector) deploy.Target {
	g := t.GitOps
	if g.TokenVariable != "" && ts.Env[g.TokenVariable] == "" {
		err := fault.Errorf("%s is not set", g.TokenVariable).Hintf("set it, as a protected variable, to a token that may push to the repository")
		return deploy.Unusable{Name: t.Name, Err: err}
	}
	return &gitops.Target{
		Name: t.Name, Repository: r.text(g.Repository), Branch: r.text(g.Branch), File: r.text(g.File), Values: r.committed(g.Values),
		Username: r.text(g.Username), Token: ts.Env[g.TokenVariable], Env: ts.Env,
		Application: r.text(g.Application), Namespace: cmp.Or(r.text(g.Namespace), argoNamespace), Connect: connect,
	}
}

func (ts *Targets) ecsTarget(r *templateResolver, t config.Target) (target, cleanUp deploy.Target) {
	e := t.ECS
	target, cleanUp = ecs.New(ecs.Settings{
		Name: t.Name, Services: r.path(e.Services), Cluster: r.text(e.Cluster), Region: r.text(e.Region), Variables: r.variables(e.Variables), Env: ts.Env,
	})
	if !e.DeleteUndeclared {
		return target, nil
	}
	return target, cleanUp
}
