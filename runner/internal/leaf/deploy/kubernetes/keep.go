package kubernetes

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// bodyFor returns what to apply over live, which is nil for a new object. It is
// the manifest, with the values that controllers have set in place of those that
// the user has not changed since the last apply.
func (a *application) bodyFor(m *manifest, live tree) (tree, error) {
	last, next := readRecord(live), newRecord(m.body)
	fields, err := ownedFields(live, last.Merged)
	if err != nil {
		return nil, err
	}
	body := clone(m.body)
	next.Merged = map[string]manager{}
	var scaledBy manager
	for _, f := range fields {
		if f.path.String() == ".spec.replicas" && longRunning(m.Ref) {
			scaledBy = f.controller
			continue
		}
		parent, key, where := f.find(body)
		liveParent, _, _ := f.find(live)
		want, wanted := parent[key]
		if !wanted || liveParent[key] == nil || strings.HasPrefix(f.path.String(), ".status") {
			continue // the server leaves it alone
		}
		kept := keptValue(m, merger{last, f.controller}, where, want, liveParent[key])
		if equal(kept, want) {
			continue
		}
		parent[key] = kept
		if f.controller != "" && isMapOrList(kept) {
			next.Merged[f.path.String()] = f.controller
		}
		if f.controller != "" && !f.controller.isRollouts() {
			a.warn(fmt.Sprintf("%s %s: %s differs from the manifest, and stays as %s set it", m.Kind, m.Name, f.path, f.controller))
		}
	}
	if longRunning(m.Ref) && a.keepsReplicas(m, live, last, scaledBy) {
		// Leaving the field out would not do: the server resets it to 1 when its only manager lets go of it.
		set(body, at(live, "spec", "replicas"), "spec", "replicas")
	}
	set(body, encode(next), "metadata", "annotations", recordAnnotation)
	if live != nil {
		// The values that were kept must still be the live ones.
		set(body, text(live, "metadata", "resourceVersion"), "metadata", "resourceVersion")
	}
	return body, nil
}

// keptValue decides one field that both the manifest and the cluster have.
func keptValue(m *manifest, inside merger, where place, want, live any) any {
	controller, last := inside.controller, inside.last
	switch {
	case m.is("argoproj.io", "Rollout") && (controller.isRollouts() || controller == ""):
		// Its controller becomes the manager of whole lists only by writing them back in its own spelling.
		if !last.changed(where, want) && sameAfterRoundTrip("", want, live) {
			return live
		}
	case isMapOrList(live) && want != nil:
		return inside.merge(where, "", want, live)
	case controller == "" || last.changed(where, want):
	case last.exists() || controller.isRollouts() || blank(want):
		// Without a record, another manager may be whatever deployed an older manifest.
		return live
	}
	return want
}

// sameAfterRoundTrip tells whether live is want after a trip through Go types, which add
// and drop blank values, fill in a port's protocol, and write 0.5 as "500m".
func sameAfterRoundTrip(key string, want, live any) bool {
	switch want := want.(type) {
	case tree:
		keys := slices.Concat(slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(branch(live))))
		return !slices.ContainsFunc(keys, func(inner string) bool {
			if key == "requests" || key == "limits" || inner == "sizeLimit" {
				return !sameQuantity(want[inner], at(live, inner))
			}
			return !sameAfterRoundTrip(inner, want[inner], at(live, inner))
		})
	case []any:
		items, _ := live.([]any)
		return slices.EqualFunc(want, items, func(x, y any) bool { return sameAfterRoundTrip("", x, y) })
	case nil:
		return live == nil || equal(live, tree{}) || live == "" || key == "protocol" && live == "TCP" || key == "divisor" && live == "0" ||
			key == "metadata" && sameAfterRoundTrip(key, tree{}, live)
	}
	return equal(want, live) || live == nil && (want == "" || key == "readOnly" && want == false)
}

// hugeExponent finds a quantity such as 5e8172635, which a comparison would write out in full.
var hugeExponent = regexp.MustCompile(`[eE][-+]?0*[1-9]\d{3}`)

func sameQuantity(a, b any) bool {
	if hugeExponent.MatchString(encode(a)) || hugeExponent.MatchString(encode(b)) {
		return encode(a) == encode(b)
	}
	x, errX := resource.ParseQuantity(strings.Trim(encode(a), `"`))
	y, errY := resource.ParseQuantity(strings.Trim(encode(b), `"`))
	return errX == nil && errY == nil && x.Cmp(y) == 0
}
