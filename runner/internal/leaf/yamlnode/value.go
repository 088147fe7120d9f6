package yamlnode

import (
	"fmt"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// A Value is one YAML node, with the key and the line that an error should name.
type Value struct {
	Key  string
	Line int
	node ast.Node
	tree *tree
}

// Place returns the file and the line, as in prod.yaml:4.
func (v Value) Place() string { return fmt.Sprintf("%s:%d", v.tree.Path, v.Line) }

// Errorf returns an error that starts with v's place.
func (v Value) Errorf(format string, args ...any) *fault.Error {
	return v.tree.ErrorAt(v.Line, format, args...)
}

// IsNull tells whether the value is null or left out.
func (v Value) IsNull() bool { return v.node == nil || v.node.Type() == ast.NullType }

// IsList tells whether the value is a sequence.
func (v Value) IsList() bool { return !v.IsNull() && v.node.Type() == ast.SequenceType }

// IsNumberOrBoolean tells 5 and true from "5" and "true".
func (v Value) IsNumberOrBoolean() bool {
	switch v.node.(type) {
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		return true
	}
	return false
}

// Scalar returns a single value as it is written, without its quotes. A list,
// a mapping and a null are not single values.
func (v Value) Scalar() (text string, ok bool) {
	if _, scalar := v.node.(ast.ScalarNode); !scalar || v.IsNull() {
		return "", false
	}
	return v.text(), true
}

func (v Value) text() string {
	switch n := v.node.(type) {
	case nil:
		return ""
	case *ast.LiteralNode:
		return strings.TrimSpace(n.Value.Value)
	default:
		return n.GetToken().Value
	}
}

// Items returns a list's values in order.
func (v Value) Items() ([]Value, error) {
	list, ok := v.node.(*ast.SequenceNode)
	if !ok {
		return nil, v.Errorf("%s must be a list", v.Key).Hintf("write it in brackets, as in `%s: [a, b]`", v.Key)
	}
	items := make([]Value, len(list.Values))
	for i, n := range list.Values {
		item, err := v.tree.value(v.Key, lineOf(n), n)
		if err != nil {
			return nil, err
		}
		items[i] = item
	}
	return items, v.countRead(items)
}
