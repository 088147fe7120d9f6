package runner

import (
	"context"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/stack"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
)

// InstallOptions are the options of [Runner.Install].
type InstallOptions struct {
	JSON bool
}

// Install makes sure that every stack has an engine to run on, and prints
// each one. The other commands do the same when they need to.
func (r *Runner) Install(ctx context.Context, o InstallOptions) error {
	engines, err := r.install(ctx)
	if err != nil {
		return r.masked(err)
	}
	if o.JSON {
		return r.printJSON(struct {
			Engines []terraform.Engine `json:"engines"`
		}{engines})
	}
	for _, e := range engines {
		r.console.Resultf("%s %s %s", e.Name, e.Version, e.Path)
	}
	return nil
}

func (r *Runner) install(ctx context.Context) ([]terraform.Engine, error) {
	cfg, err := r.config(r.repo.Root)
	if err != nil {
		return nil, err
	}
	if err := r.checkPatterns(r.repo.Root, cfg); err != nil {
		return nil, err
	}
	paths, _, err := r.findStacks(r.repo.Root, slices.Concat(cfg.Patterns()...))
	if err != nil {
		return nil, err
	}
	if len(paths) == 0 {
		paths = []string{"."} // a version file at the root may still ask for one
	}
	var engines []terraform.Engine
	for _, path := range paths {
		s, err := stack.Load(r.repo.Root, path, cfg.Engine == config.Tofu)
		if err != nil {
			return nil, err
		}
		engine, err := r.engine(ctx, cfg, s, "")
		if err != nil {
			return nil, err
		}
		if !slices.Contains(engines, engine) {
			engines = append(engines, engine)
		}
	}
	return engines, nil
}
