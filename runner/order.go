package runner

import (
	"slices"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/stack"
)

// reads tells whether u reads other's state.
func (u *unit) reads(other *unit) bool {
	return u != other && u.stack != nil && slices.ContainsFunc(u.stack.Upstreams, func(up stack.Upstream) bool {
		return up.Matches(u.backend.Name(u.workspace), other.backend, other.backend.Name(other.workspace))
	})
}

// order gives each unit its upstreams, and returns the units with each after its own.
func order(units []*unit) ([]*unit, error) {
	byWorkspace, byPath, byPrefix := map[string][]int{}, map[string][]int{}, map[string][]int{}
	for i, u := range units {
		byWorkspace[u.workspace] = append(byWorkspace[u.workspace], i)
		byPath[u.path] = append(byPath[u.path], i)
		byPrefix[u.backend.Prefix] = append(byPrefix[u.backend.Prefix], i)
	}
	sorted, cycle := flow.OrderBy(units, func(i int) (found []int) {
		u := units[i]
		for workspace, members := range byWorkspace {
			if u.config.Follows(u.workspace, workspace) {
				found = append(found, members...)
			}
		}
		for _, dependency := range u.config.DependsOn[u.path] {
			// The stack in the unit's own workspace, or failing that in the branch's others.
			all := byPath[dependency.Stack]
			if at := slices.IndexFunc(all, func(j int) bool { return units[j].workspace == u.workspace }); at >= 0 {
				all = all[at : at+1]
			}
			found = append(found, all...)
		}
		if u.stack != nil {
			for _, up := range u.stack.Upstreams {
				found = append(found, slices.DeleteFunc(slices.Clone(byPrefix[up.Backend.Prefix]), func(j int) bool { return !u.reads(units[j]) })...)
			}
		}
		slices.Sort(found)
		found, u.upstreams = slices.Compact(found), nil
		for _, j := range found {
			u.upstreams = append(u.upstreams, units[j])
		}
		return found
	})
	if cycle == nil {
		return sorted, nil
	}
	names := make([]string, len(cycle))
	for i, u := range cycle {
		names[i] = u.String()
	}
	return nil, fault.Errorf("the stacks wait for each other: %s", strings.Join(names, " -> ")).
		Hintf("remove one of their terraform_remote_state reads, or change `after` or `depends_on` in %s", config.File)
}

// turnsOf says when each of units, which are in order, may run. One that is
// last waits for all before it, as a stack is destroyed only once all else has
// moved off it.
func turnsOf(units []*unit, last, idle func(i int) bool) []flow.Turn {
	turns, position := make([]flow.Turn, len(units)), map[*unit]int{}
	for i, u := range units {
		position[u] = i
		before := u.upstreams
		if last(i) {
			before = units[:i]
		}
		for _, up := range before {
			if j, running := position[up]; running {
				turns[i].After = append(turns[i].After, j)
			}
		}
		if !idle(i) {
			turns[i].Holds = u.holds()
		}
	}
	return turns
}

// checkDependencies catches a misspelt path, which would silently order nothing.
func checkDependencies(root string, cfg *config.Config) error {
	for _, d := range cfg.NamedStacks() {
		if !stack.Exists(root, d.Stack) {
			return config.ErrorAt(d.Line, "%q is not a stack", d.Stack).
				Hintf("a stack is a folder with .tf files, named from the repository root%s", stackExamples(root))
		}
	}
	return nil
}
