package yamlnode

import (
	"maps"
	"slices"

	"github.com/goccy/go-yaml/ast"
)

// Entries returns a mapping's values in order, after those that its merge key brings.
func (v Value) Entries() ([]Value, error) {
	entries, err := v.entries(0)
	return slices.Clone(entries), err
}

func (v Value) entries(depth int) ([]Value, error) {
	if v.IsNull() && !v.tree.RefuseNulls {
		return nil, nil
	}
	if depth > maxAliases {
		return nil, v.tree.selfReference(v.Line)
	}
	mapping, ok := v.node.(ast.MapNode)
	if !ok {
		return nil, v.Errorf("%s must hold keys and values", v.Key).Hintf("write `key: value` lines, indented beneath it")
	}
	if entries, ok := v.tree.entries[v.node]; ok {
		return entries, v.countRead(entries)
	}

	var own, merged []Value
	for pairs := mapping.MapRange(); pairs.Next(); {
		entry, err := v.entry(pairs.Key(), pairs.Value())
		if err != nil {
			return nil, err
		}
		if !pairs.Key().IsMergeKey() {
			own = append(own, entry)
			continue
		}
		merged, err = entry.merged(depth + 1)
		if err != nil {
			return nil, err
		}
	}
	entries := append(without(merged, keysOf(own)), own...)
	v.tree.entries[v.node] = entries
	return entries, v.countRead(entries)
}

func (v Value) entry(keyNode, valueNode ast.Node) (Value, error) {
	key, err := v.tree.value(v.Key, lineOf(keyNode), keyNode)
	if err != nil {
		return Value{}, err
	}
	if key.IsNull() && v.tree.RefuseNulls {
		return Value{}, key.Errorf("a key of %s is null", v.Key).Hintf("put the key in quotes")
	}
	return v.tree.value(key.text(), key.Line, valueNode)
}

// merged returns what a merge key brings. Of several mappings, the first wins.
func (v Value) merged(depth int) ([]Value, error) {
	if !v.IsList() {
		return v.entries(depth)
	}
	mappings, err := v.Items()
	if err != nil {
		return nil, err
	}
	var merged []Value
	taken := map[string]bool{}
	for _, mapping := range mappings {
		entries, err := mapping.entries(depth)
		if err != nil {
			return nil, err
		}
		merged = append(merged, without(entries, taken)...)
		maps.Copy(taken, keysOf(entries))
	}
	return merged, nil
}

func keysOf(entries []Value) map[string]bool {
	keys := make(map[string]bool, len(entries))
	for _, entry := range entries {
		keys[entry.Key] = true
	}
	return keys
}

func without(entries []Value, keys map[string]bool) []Value {
	return slices.DeleteFunc(slices.Clone(entries), func(entry Value) bool { return keys[entry.Key] })
}
