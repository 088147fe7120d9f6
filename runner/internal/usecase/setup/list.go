package setup

import (
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
)

// Workspaces is `tfrun workspaces`: those of a branch, in the order they are applied.
func Workspaces(layouts *layout.Loader, cfg *config.Config, branch string) (*report.Workspaces, error) {
	if err := layouts.Check(layouts.Root, cfg); err != nil {
		return nil, err
	}
	listed := &report.Workspaces{Stacks: map[string][]string{}}
	for _, w := range cfg.Owned(branch) {
		paths, err := layouts.Stacks(layouts.Root, w.Stacks)
		if err != nil {
			return nil, err
		}
		listed.Names, listed.Stacks[w.Name] = append(listed.Names, w.Name), paths
	}
	return listed, nil
}
