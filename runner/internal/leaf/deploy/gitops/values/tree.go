package values

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// index reads part as a position in a list of the given length.
func index(part string, length int) (int, bool) {
	i, err := strconv.Atoi(part)
	return i, err == nil && i >= 0 && i < length
}

func lookup(document any, path []string) (any, bool) {
	if len(path) == 0 {
		return document, true
	}
	switch d := document.(type) {
	case map[string]any:
		if child, ok := d[path[0]]; ok {
			return lookup(child, path[1:])
		}
	case []any:
		if i, ok := index(path[0], len(d)); ok {
			return lookup(d[i], path[1:])
		}
	}
	return nil, false
}

// with returns a copy of document that has value at path.
func with(document any, path []string, value any) (any, error) {
	if len(path) == 0 {
		return value, nil
	}
	var err error
	switch d := document.(type) {
	case nil:
		return nest(path, value), nil
	case map[string]any:
		d = maps.Clone(d)
		d[path[0]], err = with(d[path[0]], path[1:], value)
		return d, err
	case []any:
		i, ok := index(path[0], len(d))
		if !ok {
			return nil, fmt.Errorf("%q is no position in the list of %d that is there", path[0], len(d))
		}
		d = slices.Clone(d)
		d[i], err = with(d[i], path[1:], value)
		return d, err
	}
	return nil, fmt.Errorf("what should hold %q is a single value", path[0])
}

// nest wraps value in a mapping for each part of path.
func nest(path []string, value any) any {
	for _, part := range slices.Backward(path) {
		value = map[string]any{part: value}
	}
	return value
}

// canonical returns v with every key as text and every number in one spelling.
func canonical(v any) any {
	switch v := v.(type) {
	case map[string]any:
		return canonicalMap(v)
	case map[any]any:
		return canonicalMap(v)
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = canonical(item)
		}
		return list
	case int, int64, uint64, float64, json.Number:
		text := fmt.Sprint(v)
		_, signed := strconv.ParseInt(text, 10, 64)
		_, unsigned := strconv.ParseUint(text, 10, 64)
		if f, err := strconv.ParseFloat(text, 64); err == nil && signed != nil && unsigned != nil {
			text = strconv.FormatFloat(f, 'f', -1, 64)
		}
		if text == "-0" {
			text = "0"
		}
		return json.Number(text)
	}
	return v
}

// ambiguous is the value of a key that a mapping spells in two ways, such as 00 and "0".
type ambiguous struct{}

func canonicalMap[K comparable](m map[K]any) map[string]any {
	result := make(map[string]any, len(m))
	for key, value := range m {
		name := fmt.Sprint(key)
		if _, twice := result[name]; twice {
			value = ambiguous{}
		}
		result[name] = canonical(value)
	}
	return result
}
