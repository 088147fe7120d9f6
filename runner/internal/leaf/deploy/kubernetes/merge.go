package kubernetes

import (
	"maps"
	"slices"
	"strings"
)

// revisionLabel is how Argo Rollouts points a Service or an Istio subset at one revision.
const revisionLabel = "rollouts-pod-template-hash"

// A merger puts what a controller has set into a field of the manifest. The
// server replaces some maps and lists whole, such as a Service's selector, so
// it has to look inside them.
type merger struct {
	last record
	// controller is "" if the field's last writer was none.
	controller manager
}

// merge returns the value to apply, given the manifest's and the live one. An absent value is nil.
func (m merger) merge(where place, key string, want, live any) any {
	liveMap, liveIsMap := live.(tree)
	liveList, liveIsList := live.([]any)
	wantList, wantIsList := want.([]any)
	changed := m.last.changed(where, want)
	switch {
	case liveIsMap && branch(want) != nil:
		return m.mergeMaps(where, branch(want), liveMap)
	case liveIsList && wantIsList:
		return m.mergeLists(where, wantList, liveList)
	case !changed && m.maySet(key):
		return live
	case liveIsMap && want == nil:
		if kept := m.mergeMaps(where, tree{}, liveMap); len(kept) > 0 && (!changed || kept[revisionLabel] != nil) {
			return kept
		}
	}
	return want
}

// maySet tells whether a difference under key is taken for the controller's work.
func (m merger) maySet(key string) bool {
	switch {
	case key == revisionLabel: // also in a selector that a person has edited since
		return true
	case m.controller == "":
		return false
	case key == "weight":
		return true
	}
	// Argo Rollouts sets nothing else in place, so any other difference is an earlier edit.
	return m.last.exists() && !m.controller.isRollouts()
}

func (m merger) mergeMaps(where place, want, live tree) tree {
	merged := maps.Clone(want)
	for _, key := range slices.Concat(slices.Collect(maps.Keys(live)), slices.Collect(maps.Keys(want))) {
		value := m.merge(where.child(key), key, want[key], live[key])
		if value != nil {
			merged[key] = value
		} else if want[key] != nil {
			delete(merged, key)
		}
	}
	return merged
}

// mergeLists keeps the manifest's order. An item that a controller has added,
// such as a route for a header, stays behind the item that it follows now.
func (m merger) mergeLists(where place, want, live []any) []any {
	liveNames := itemNames(live)
	liveIndexes := pair(want, live)
	added, preceding := map[int][]any{}, -1
	for j, item := range live {
		if i := slices.Index(liveIndexes, j); i >= 0 {
			preceding = i
		} else if m.controller != "" && m.last.exists() && !m.last.changed(where.child(liveNames[j]), nil) {
			added[preceding] = append(added[preceding], item)
		}
	}
	merged := append([]any{}, added[-1]...)
	for i, item := range want {
		if j := liveIndexes[i]; j >= 0 {
			item = m.merge(where.child(liveNames[j]), "", item, live[j])
		}
		merged = append(append(merged, item), added[i]...)
	}
	return merged
}

// pair returns the position in live of each wanted item, or -1. It goes by
// content first, since an item without a name may have moved.
func pair(want, live []any) []int {
	wantNames, liveNames := itemNames(want), itemNames(live)
	liveIndexes := slices.Repeat([]int{-1}, len(want))
	for _, alike := range []func(i, j int) bool{
		func(i, j int) bool { return wantNames[i] == liveNames[j] && contains(live[j], want[i]) },
		func(i, j int) bool { return strings.HasPrefix(liveNames[j], "#") && contains(live[j], want[i]) },
		func(i, j int) bool { return wantNames[i] == liveNames[j] },
	} {
		for i := range want {
			for j := range live {
				if liveIndexes[i] < 0 && !slices.Contains(liveIndexes, j) && alike(i, j) {
					liveIndexes[i] = j
				}
			}
		}
	}
	return liveIndexes
}

// contains tells whether live has all that want has, apart from weights.
func contains(live, want any) bool {
	switch want := want.(type) {
	case tree:
		for key, value := range want {
			if key != "weight" && !contains(at(live, key), value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := live.([]any)
		for _, value := range want {
			if !slices.ContainsFunc(items, func(item any) bool { return contains(item, value) }) {
				return false
			}
		}
		return true
	}
	return equal(live, want)
}
