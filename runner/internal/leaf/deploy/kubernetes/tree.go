package kubernetes

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// A tree is an object of any kind, as JSON decodes it.
type tree = map[string]any

func at(value any, path ...string) any {
	for _, key := range path {
		parent, _ := value.(tree)
		value = parent[key]
	}
	return value
}

func text(value any, path ...string) string {
	s, _ := at(value, path...).(string)
	return s
}

func branch(value any, path ...string) tree {
	t, _ := at(value, path...).(tree)
	return t
}

// set creates the branches on the way.
func set(t tree, value any, path ...string) {
	for _, key := range path[:len(path)-1] {
		if branch(t, key) == nil {
			t[key] = tree{}
		}
		t = branch(t, key)
	}
	t[path[len(path)-1]] = value
}

// walk visits every key at any depth, in a fixed order.
func walk(value any, visit func(key string, value any)) {
	switch v := value.(type) {
	case tree:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			visit(key, v[key])
			walk(v[key], visit)
		}
	case []any:
		for _, item := range v {
			walk(item, visit)
		}
	}
}

// substitute replaces ${NAME} in string values. Done after parsing and in one
// pass, it lets no value change the structure or name another variable.
func substitute(value any, variables map[string]string) any {
	var pairs []string
	for name, replacement := range variables {
		pairs = append(pairs, "${"+name+"}", replacement)
	}
	return replaceStrings(value, strings.NewReplacer(pairs...))
}

func replaceStrings(value any, replacer *strings.Replacer) any {
	switch v := value.(type) {
	case string:
		return replacer.Replace(v)
	case tree:
		for key, item := range v {
			v[key] = replaceStrings(item, replacer)
		}
	case []any:
		for i, item := range v {
			v[i] = replaceStrings(item, replacer)
		}
	}
	return value
}

// encode returns a value's JSON, which is the same for a number however it was decoded.
func encode(value any) string {
	encoded, _ := json.Marshal(value) // it came from JSON
	return string(encoded)
}

func equal(a, b any) bool { return encode(a) == encode(b) }

func clone(t tree) tree {
	var copied tree
	_ = numberDecoder([]byte(encode(t))).Decode(&copied) // it is JSON
	return copied
}

// isMapOrList tells whether a value is a map or a list.
func isMapOrList(value any) bool {
	_, isList := value.([]any)
	return isList || branch(value) != nil
}

// blank tells whether a value only holds a place.
func blank(value any) bool { return value == nil || value == "" }
