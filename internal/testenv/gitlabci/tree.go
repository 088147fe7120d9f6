package gitlabci

import (
	"fmt"
	"iter"
	"slices"

	"go.yaml.in/yaml/v3"
)

// entries yields the keys and values of a mapping.
func entries(mapping *yaml.Node) iter.Seq2[string, *yaml.Node] {
	return func(yield func(string, *yaml.Node) bool) {
		for i := 0; mapping != nil && mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
			if !yield(mapping.Content[i].Value, mapping.Content[i+1]) {
				return
			}
		}
	}
}

// lookUp returns nil if the mapping lacks the key.
func lookUp(mapping *yaml.Node, key string) *yaml.Node {
	for name, value := range entries(mapping) {
		if name == key {
			return value
		}
	}
	return nil
}

func emptyMapping() *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode} }

func put(mapping *yaml.Node, key string, value *yaml.Node) {
	mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, value)
}

// merge lays over on base, as `include` and `extends` do. Mappings are merged
// at every depth, and anything else is replaced.
func merge(base, over *yaml.Node) *yaml.Node {
	if base == nil || base.Kind != yaml.MappingNode || over.Kind != yaml.MappingNode {
		return over
	}
	merged := emptyMapping()
	for key, value := range entries(base) {
		if lookUp(over, key) == nil {
			put(merged, key, value)
		}
	}
	for key, value := range entries(over) {
		put(merged, key, merge(lookUp(base, key), value))
	}
	return merged
}

// withDefaults gives a job each keyword of `default` that it lacks altogether.
func withDefaults(job, defaults *yaml.Node) *yaml.Node {
	filled := merge(emptyMapping(), job)
	for key, value := range entries(defaults) {
		if lookUp(job, key) == nil {
			put(filled, key, value)
		}
	}
	return filled
}

func resolveExtends(root *yaml.Node) (*yaml.Node, error) {
	resolved := emptyMapping()
	for name := range entries(root) {
		job, err := extended(root, name, nil)
		if err != nil {
			return nil, err
		}
		put(resolved, name, job)
	}
	return resolved, nil
}

// extended returns the named job merged over its bases. Children are the jobs that led to it.
func extended(root *yaml.Node, name string, children []string) (*yaml.Node, error) {
	const mostLevels = 10
	job := lookUp(root, name)
	switch {
	case job == nil:
		return nil, fmt.Errorf("%s: unknown keys in `extends` (%s)", children[len(children)-1], name)
	case slices.Contains(children, name) || len(children) > mostLevels:
		return nil, fmt.Errorf("%s: `extends` is circular or too deep", children[0])
	case lookUp(job, "extends") == nil:
		return job, nil
	}
	var names oneOrMore[string]
	if err := lookUp(job, "extends").Decode(&names); err != nil {
		return nil, err
	}
	var bases *yaml.Node
	for _, baseName := range names {
		base, err := extended(root, baseName, append(children, name))
		if err != nil {
			return nil, err
		}
		bases = merge(bases, base)
	}
	return merge(bases, job), nil
}

// resolveReferences replaces each `!reference` under node. A list within a list is flattened.
func resolveReferences(root, node *yaml.Node) error {
	var content []*yaml.Node
	for _, child := range node.Content {
		if child.Tag != "!reference" {
			if err := resolveReferences(root, child); err != nil {
				return err
			}
			content = append(content, child)
			continue
		}
		target := root
		for _, key := range child.Content {
			target = lookUp(target, key.Value)
			if target == nil {
				return fmt.Errorf("!reference to %s could not be found", key.Value)
			}
		}
		content = appendOrSplice(content, node, target)
	}
	node.Content = content
	return nil
}

// appendOrSplice adds child to the content of parent. If both are lists, it adds the child's items.
func appendOrSplice(content []*yaml.Node, parent, child *yaml.Node) []*yaml.Node {
	if parent.Kind == yaml.SequenceNode && child.Kind == yaml.SequenceNode {
		return append(content, child.Content...)
	}
	return append(content, child)
}
