package yamlnode

import (
	"sort"

	"github.com/goccy/go-yaml/ast"
)

// maxAliases bounds chains of aliases and merge keys, which can be circular.
const maxAliases = 64

func (t *tree) addAnchors(document ast.Node) {
	for _, n := range ast.Filter(ast.AnchorType, document) {
		if anchor, ok := n.(*ast.AnchorNode); ok {
			name := anchor.Name.GetToken().Value
			t.anchors[name] = append(t.anchors[name], anchor)
		}
	}
}

// anchored returns what an alias stands for, or nil. That is the nearest
// definition above it, or else the file's last.
func (t *tree) anchored(alias *ast.AliasNode) ast.Node {
	definitions := t.anchors[alias.Value.GetToken().Value]
	if len(definitions) == 0 {
		return nil
	}
	above := sort.Search(len(definitions), func(i int) bool {
		return definitions[i].GetToken().Position.Offset >= alias.GetToken().Position.Offset
	})
	if above == 0 {
		return definitions[len(definitions)-1].Value
	}
	return definitions[above-1].Value
}

// value wraps n, following an anchor, alias, tag or ? to the value itself.
func (t *tree) value(key string, line int, n ast.Node) (Value, error) {
	for range maxAliases {
		switch wrapper := n.(type) {
		case *ast.AnchorNode:
			n = wrapper.Value
		case *ast.TagNode:
			n = wrapper.Value
		case *ast.MappingKeyNode:
			n = wrapper.Value
		case *ast.AliasNode:
			n = t.anchored(wrapper)
			if n == nil {
				name := wrapper.Value.GetToken().Value
				return Value{}, t.ErrorAt(line, "*%s refers to no anchor", name).
					Hintf("quote a value that starts with *, as in \"*%s\"", name)
			}
		default:
			return Value{Key: key, Line: line, node: n, tree: t}, nil
		}
	}
	return Value{}, t.selfReference(line)
}

func (t *tree) selfReference(line int) error {
	return t.ErrorAt(line, "an alias refers to itself").Hintf("write the value out")
}
