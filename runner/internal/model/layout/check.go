package layout

import (
	"cmp"
	"slices"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/stack"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
)

// Check looks at every branch's part of the configuration, so that a typo meant
// for production is caught in the merge request that makes it.
func (l *Loader) Check(root string, cfg *config.Config) error {
	if err := l.checkPatterns(root, cfg); err != nil {
		return err
	}
	return cmp.Or(l.checkOneOwner(root, cfg), checkDependencies(root, cfg))
}

// checkPatterns requires each written pattern to match a stack. A default one need not.
func (l *Loader) checkPatterns(root string, cfg *config.Config) error {
	written := slices.DeleteFunc(slices.Concat(cfg.Patterns()...), func(p config.Pattern) bool { return p.Line == 0 })
	slices.SortStableFunc(written, func(a, b config.Pattern) int { return a.Line - b.Line })
	for _, pattern := range written {
		found, err := l.Stacks(root, []config.Pattern{pattern})
		if err != nil {
			return err
		}
		if len(found) == 0 {
			return config.ErrorAt(pattern.Line, "the pattern %q matches no stack", pattern.Glob).Hintf("%s", stackHint(root))
		}
	}
	return nil
}

// checkOneOwner stops state_workspace from giving two workspaces one state.
func (l *Loader) checkOneOwner(root string, cfg *config.Config) error {
	type state struct{ bucket, path, name string }
	owners := map[state]string{}
	for _, w := range cfg.Workspaces {
		paths, err := l.Stacks(root, w.Stacks)
		if err != nil {
			return err
		}
		for _, path := range paths {
			at := state{w.Bucket, path, cmp.Or(w.StateWorkspace, w.Name)}
			if other, taken := owners[at]; taken {
				return config.ErrorAt(w.Stacks[0].Line, "the workspaces %s and %s would share the %s state of %s", other, w.Name, at.name, path).
					Hintf("list the stack under one of them, or change state_workspace")
			}
			owners[at] = w.Name
		}
	}
	return nil
}

// checkDependencies catches a misspelt path, which would silently order nothing.
func checkDependencies(root string, cfg *config.Config) error {
	for _, named := range cfg.NamedStacks() {
		if !stack.Exists(root, named.Stack) {
			return config.ErrorAt(named.Line, "%q is not a stack", named.Stack).Hintf("%s", stackHint(root))
		}
	}
	return nil
}

func stackHint(root string) string {
	const hint = "a stack is a folder with .tf files, named from the repository root"
	found, _ := stack.Find(root, "{*,*/*,*/*/*}") // they are only examples
	if len(found) == 0 {
		return hint
	}
	return hint + "; here, such as " + strings.Join(found[:min(len(found), 5)], ", ")
}

// checkSeparateStates refuses two stacks with one state: each would destroy the other's resources.
func checkSeparateStates(units []*Unit) error {
	taken := map[tfstate.Backend]*Unit{}
	for _, u := range units {
		if other := taken[u.StateAddress()]; other != nil && u.err == nil {
			return fault.Errorf("%s and %s both keep their state in %s", other.path, u.path, u.backend).
				Hintf("give each its own prefix, or leave the prefix out to use the stack's path")
		}
		taken[u.StateAddress()] = u
	}
	return nil
}
