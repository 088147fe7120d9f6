package layout

import (
	"slices"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
)

// Order returns copies of units from several sources, each after its upstreams among them.
func Order(units []*Unit) ([]*Unit, error) {
	copies := make([]*Unit, len(units))
	for i, u := range units {
		copies[i] = new(*u)
	}
	return link(copies)
}

// A Group is units that others wait for together.
type Group struct{ units []*Unit }

// Units returns none for a nil group.
func (g *Group) Units() []*Unit {
	if g == nil {
		return nil
	}
	return slices.Clip(g.units)
}

// An UpstreamSet collects the upstreams of many units. The zero value is empty.
type UpstreamSet struct {
	groups map[*Group]bool
	units  map[*Unit]bool
}

// Add adds the upstreams of u, and returns those that were not in the set yet.
func (s *UpstreamSet) Add(u *Unit) (added []*Unit) {
	if s.units == nil {
		s.groups, s.units = map[*Group]bool{}, map[*Unit]bool{}
	}
	upstreams := u.needs
	if !s.groups[u.earlier] {
		s.groups[u.earlier] = true
		upstreams = u.Upstreams()
	}
	for _, upstream := range upstreams {
		if !s.units[upstream] {
			s.units[upstream] = true
			added = append(added, upstream)
		}
	}
	return added
}

// Has tells whether u is an upstream of a unit that was added.
func (s *UpstreamSet) Has(u *Unit) bool { return s.units[u] }

// link gives units that nobody else has seen their upstreams, and sorts them.
func link(units []*Unit) ([]*Unit, error) {
	index := newIndex(units)
	// Each group is a nil node of its own. Otherwise two workspaces would have an edge for every pair of units.
	nodes, edges := slices.Clone(units), make([][]int, len(units))
	type workspace struct {
		config *config.Config
		name   string
	}
	nodeOf, groups := map[workspace]int{}, map[int]*Group{}
	for i, u := range units {
		own := workspace{u.config, u.workspace}
		if _, known := nodeOf[own]; !known {
			members := index.earlierWorkspaces(u)
			nodeOf[own] = len(nodes)
			if len(members) > 0 {
				groups[len(nodes)] = &Group{index.at(members)}
			}
			nodes, edges = append(nodes, nil), append(edges, members)
		}
		needs := index.needsOf(u)
		u.earlier, u.needs = groups[nodeOf[own]], index.at(needs)
		edges[i] = append([]int{nodeOf[own]}, needs...)
	}

	sorted, cycle := flow.OrderBy(nodes, func(i int) []int { return edges[i] })
	isGroup := func(u *Unit) bool { return u == nil }
	if cycle != nil {
		return nil, cycleError(slices.DeleteFunc(cycle[:len(cycle)-1], isGroup))
	}
	return slices.DeleteFunc(sorted, isGroup), nil
}

// cycleError is for units that each wait for the next, and the last for the first.
func cycleError(cycle []*Unit) error {
	var names []string
	for _, u := range append(cycle, cycle[0]) {
		names = append(names, u.String())
	}
	return fault.Errorf("the stacks wait for each other: %s", strings.Join(names, " -> ")).
		Hintf("remove one of their terraform_remote_state reads, or change `after` or `depends_on` in %s", config.File)
}

// An index finds units by position, so that ordering thousands does not compare every pair.
type index struct {
	units                         []*Unit
	byWorkspace, byPath, byPrefix map[string][]int
}

func newIndex(units []*Unit) index {
	x := index{units, map[string][]int{}, map[string][]int{}, map[string][]int{}}
	for i, u := range units {
		x.byWorkspace[u.workspace] = append(x.byWorkspace[u.workspace], i)
		x.byPath[u.path] = append(x.byPath[u.path], i)
		prefix := u.StateAddress().Prefix
		x.byPrefix[prefix] = append(x.byPrefix[prefix], i)
	}
	return x
}

func (x index) at(positions []int) (units []*Unit) {
	for _, i := range positions {
		units = append(units, x.units[i])
	}
	return units
}

// needsOf returns u's upstreams outside the earlier workspaces.
func (x index) needsOf(u *Unit) []int {
	found := slices.Concat(x.dependencies(u), x.statesRead(u))
	found = slices.DeleteFunc(found, func(j int) bool { return u.config.Follows(u.workspace, x.units[j].workspace) })
	slices.Sort(found)
	return slices.Compact(found)
}

func (x index) earlierWorkspaces(u *Unit) (found []int) {
	for workspace, members := range x.byWorkspace {
		if u.config.Follows(u.workspace, workspace) {
			found = append(found, members...)
		}
	}
	slices.Sort(found)
	return found
}

// dependencies finds each stack of depends_on in the unit's own workspace, or failing that in the others.
func (x index) dependencies(u *Unit) (found []int) {
	for _, dependency := range u.config.DependsOn[u.path] {
		all := x.byPath[dependency.Stack]
		if at := slices.IndexFunc(all, func(j int) bool { return x.units[j].workspace == u.workspace }); at >= 0 {
			all = all[at : at+1]
		}
		found = append(found, all...)
	}
	return found
}

func (x index) statesRead(u *Unit) (found []int) {
	if u.stack == nil {
		return nil
	}
	for _, read := range u.stack.Upstreams {
		for _, j := range x.byPrefix[read.Address(u.backend.Name(u.workspace)).Prefix] {
			if u.Reads(x.units[j]) {
				found = append(found, j)
			}
		}
	}
	return found
}
