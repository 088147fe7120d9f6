package redeploy

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/ecs"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/kubernetes"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// CheckFiles checks what it can of w's targets with no network, and so without any outputs.
func (ts *Targets) CheckFiles(w *layout.Workspace) (faults []error) {
	noOutputs := func(string) (map[string]tfstate.Output, error) { return nil, ErrNoOutputs }
	for _, t := range w.Redeploy {
		for _, read := range t.Reads {
			if w.Unit(read.Stack) == nil {
				faults = append(faults, config.ErrorAt(read.Line, "%s is not a stack of this workspace", read.Stack).
					Hintf("name a stack by its path from the repository root"))
			}
		}
		r := ts.newResolver(w, noOutputs)
		err := checkFiles(r, t)
		if err = cmp.Or(r.err, err); err != nil && !errors.Is(err, ErrNoOutputs) {
			faults = append(faults, err)
		}
	}
	return faults
}

func checkFiles(r *templateResolver, t config.Target) error {
	if k := t.Kubernetes; k != nil && k.Manifests.Text != "" {
		target := kubernetes.Target{
			Namespace: r.text(k.Namespace), Manifests: r.path(k.Manifests), Variables: placeholders(k.Variables), AllowMutableTags: k.AllowMutableTags,
		}
		return target.Check()
	}
	if e := t.ECS; e != nil {
		return ecs.Check(ecs.Settings{Services: r.path(e.Services), Cluster: r.text(e.Cluster), Variables: placeholders(e.Variables)})
	}
	return nil
}

// placeholders pass for a name, an image, or an image's tag.
func placeholders(variables []config.Setting) map[string]string {
	values := map[string]string{}
	for _, variable := range variables {
		values[variable.Key] = "placeholder@sha256:" + strings.Repeat("0", 64)
	}
	return values
}

// A DryRun is what trying one target found.
type DryRun struct {
	Target   string
	Services int
	// Failures are masked.
	Failures []deploy.Result
	// LacksOutputs is set if it failed only because its stack has not been applied yet.
	LacksOutputs bool
}

// DryRuns tries each of w's targets but the gitlab ones, changing nothing.
func (ts *Targets) DryRuns(ctx context.Context, access storage.Access, w *layout.Workspace) (runs []DryRun) {
	for _, s := range ts.stages(ctx, access, w) {
		if s.name == "" || s.cleansUp {
			continue
		}
		services, results := deploy.Find(ctx, s.targets)
		deploy.Run(ctx, services, deploy.Order{DryRun: true}, deploy.Limits(w.Config.Redeploy), func(result deploy.Result) {
			results = append(results, result)
		})
		unusable, _ := s.targets[0].(deploy.Unusable)
		run := DryRun{Target: s.name, Services: len(services), LacksOutputs: errors.Is(unusable.Err, ErrNoOutputs)}
		for _, failure := range failures(results) {
			run.Failures = append(run.Failures, ts.Masks.Result(failure))
		}
		runs = append(runs, run)
	}
	return runs
}
