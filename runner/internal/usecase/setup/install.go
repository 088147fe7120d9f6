package setup

import (
	"context"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/stack"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/service/unitrun"
)

// Install is `tfrun install`: it makes sure that every stack has an engine to run on.
func Install(ctx context.Context, layouts *layout.Loader, finder *terraform.Finder) (*report.Engines, error) {
	cfg, err := layouts.LoadConfig(layouts.Root)
	if err != nil {
		return nil, err
	}
	if err := layouts.Check(layouts.Root, cfg); err != nil {
		return nil, err
	}
	paths, err := layouts.Stacks(layouts.Root, slices.Concat(cfg.Patterns()...))
	if err != nil {
		return nil, err
	}
	if len(paths) == 0 {
		paths = []string{"."} // a version file at the root may still ask for one
	}

	engines := &report.Engines{}
	for _, path := range paths {
		s, err := stack.Load(layouts.Root, path, cfg.Engine == config.Tofu)
		if err != nil {
			return nil, err
		}
		engine, err := unitrun.FindEngine(ctx, finder, cfg, s, "")
		if err != nil {
			return nil, err
		}
		if !slices.Contains(engines.All, engine) {
			engines.All = append(engines.All, engine)
		}
	}
	return engines, nil
}
