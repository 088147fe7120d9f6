package runner

import (
	"context"
	"errors"
	"strings"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/ecs"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/kubernetes"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/setting"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// checkTargets checks what it can of w's targets without their outputs.
func (r *Runner) checkTargets(w *workspace, found *findings) {
	units := w.unitsByPath()
	for _, t := range w.Redeploy {
		for _, read := range t.Reads {
			if units[read.Stack] == nil {
				found.passes(config.ErrorAt(read.Line, "%s is not a stack of this workspace", read.Stack).Hintf("name a stack by its path from the repository root"))
			}
		}
		f := &filler{Runner: r, workspace: w}
		f.scope = setting.Scope{Workspace: w.Name, Outputs: func(string) (map[string]tfstate.Output, error) { return nil, errNoOutputs }}
		var err error
		if k := t.Kubernetes; k != nil && k.Manifests.Text != "" {
			err = (&kubernetes.Target{
				Namespace: f.text(k.Namespace), Manifests: f.path(k.Manifests), Variables: placeholders(k.Variables), AllowMutableTags: k.AllowMutableTags,
			}).Check()
		} else if t.ECS != nil {
			err = ecs.Check(ecs.Settings{Services: f.path(t.ECS.Services), Cluster: f.text(t.ECS.Cluster), Variables: placeholders(t.ECS.Variables)})
		}
		if f.err == nil {
			found.passes(err)
		} else if !errors.Is(f.err, errNoOutputs) {
			found.passes(f.err)
		}
	}
}

// placeholders pass for a name, an image, or an image's tag.
func placeholders(variables []config.Setting) map[string]string {
	values := map[string]string{}
	for _, variable := range variables {
		values[variable.Key] = "placeholder@sha256:" + strings.Repeat("0", 64)
	}
	return values
}

// examineTargets makes a dry run of w's targets other than GitLab's.
func (r *Runner) examineTargets(ctx context.Context, work *workdir.Dir, w *workspace, found *findings) {
	for _, s := range r.stages(ctx, work, w) {
		if s.name == "" || s.cleansUp {
			continue
		}
		services, failures := deploy.Find(ctx, s.targets)
		deploy.Run(ctx, services, deploy.Order{DryRun: true}, deploy.Limits(w.config.Redeploy), func(result deploy.Result) {
			if result.Outcome == deploy.Failed {
				failures = append(failures, result)
			}
		})
		level := report.Error
		if unusable, is := s.targets[0].(deploy.Unusable); is && errors.Is(unusable.Err, errNoOutputs) {
			level = report.Warning // as before the first apply
		}
		for _, failure := range failures {
			failure = r.maskResult(failure)
			found.add(level, failure.Hint, "the target %s of %s: %s", s.name, w.Name, failure.Reason)
		}
		if len(failures) == 0 {
			found.ok("the target %s of %s passes a dry run (services: %d)", s.name, w.Name, len(services))
		}
	}
}
