package gate

import (
	"cmp"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
)

// counterparts finds the units of the source workspaces that stand for a stack.
type counterparts struct {
	byPath, byModule map[string][]*layout.Unit
	// named is the setting `counterpart`, by stack.
	named map[string]string
}

func newCounterparts(sources []*layout.Workspace, named map[string]string) counterparts {
	c := counterparts{byPath: map[string][]*layout.Unit{}, byModule: map[string][]*layout.Unit{}, named: named}
	for _, w := range sources {
		for _, u := range w.Units {
			c.byPath[u.Path()] = append(c.byPath[u.Path()], u)
			for _, module := range modulesOf(u) {
				c.byModule[module] = append(c.byModule[module], u)
			}
		}
	}
	return c
}

// modulesOf returns the local modules that u uses. The unit may be nil.
func modulesOf(u *layout.Unit) []string {
	if u == nil || u.Stack() == nil {
		return nil
	}
	return u.Stack().Modules
}

// paths returns the stack's own path, and the one that tfrun.yaml names.
func (c counterparts) paths(stack string) []string {
	return slices.Compact([]string{stack, cmp.Or(c.named[stack], stack)})
}

// of returns the units at the stack's paths or, failing that, those that share
// a local module with its unit. That unit is nil for a retired stack.
func (c counterparts) of(stack string, own *layout.Unit) (units []*layout.Unit) {
	for _, path := range c.paths(stack) {
		units = append(units, c.byPath[path]...)
	}
	if len(units) > 0 {
		return units
	}
	for _, module := range modulesOf(own) {
		units = append(units, c.byModule[module]...)
	}
	return units
}
