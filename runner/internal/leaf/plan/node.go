package plan

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/mask"
)

const unknownText = "(known after apply)"

// isIdentifier tells whether name needs no quotes in HCL.
func isIdentifier(name string) bool {
	for i, r := range name {
		starts := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || r == '_'
		follows := '0' <= r && r <= '9' || r == '-'
		if !starts && (i == 0 || !follows) {
			return false
		}
	}
	return name != ""
}

// A node is a value made ready to show. Its text is masked, while its identity
// comes from the real value, so a changed secret still shows as a change.
// A null value is a nil node.
type node struct {
	identity string
	// text is a scalar, or what opens a collection.
	text string
	// closing is empty for a scalar.
	closing string
	// name and label are set on an object's children: the key, and "key = ".
	name, label string
	children    []*node
	object      bool
	sensitive   bool
}

// side is one side of a change at one path.
type side struct {
	value, sensitive, unknown any
}

func (s side) field(key string) side {
	return side{field(s.value, key), field(s.sensitive, key), field(s.unknown, key)}
}

func (s side) element(i int) side {
	return side{element(s.value, i), element(s.sensitive, i), element(s.unknown, i)}
}

func digest(parts ...string) string {
	text := make([]byte, 0, 1024)
	for _, part := range parts {
		text = append(append(strconv.AppendInt(text, int64(len(part)), 10), ':'), part...)
	}
	sum := sha256.Sum256(text)
	return string(sum[:])
}

// A builder makes the nodes of one change.
type builder struct {
	*mask.Masker
	// collections are the identities of the plan's sensitive collections. An
	// unmarked copy of one is hidden whole, keys and all.
	collections map[string]bool
	// marked are the plan's sensitive values, sorted. An ordinary word among
	// them is no secret to the masker, so this plan hides its own copies.
	marked []string
	// own are the change's own secrets. A short number is hidden only beside
	// its marked twin, or every count of 2 would be.
	own map[string]bool
}

// build makes the node for s. Names are masked too, except those of a
// resource's own attributes, which come from its schema.
func (b builder) build(s side, isResource bool) *node {
	if s.unknown == true {
		return &node{identity: unknownText, text: unknownText}
	}
	var n *node
	switch value := s.value.(type) {
	case nil:
		return nil
	case map[string]any:
		n = b.buildObject(s, value, isResource)
	case []any:
		n = &node{text: "[", closing: "]"}
		for i := range value {
			child := b.build(s.element(i), false)
			if child == nil {
				child = &node{identity: "null", text: "null"}
			}
			n.children = append(n.children, child)
		}
		n.identify()
	case string:
		n = b.buildString(value)
	default:
		text := fmt.Sprint(value)
		n = &node{identity: digest("literal", text), text: text}
		if _, isNumber := value.(json.Number); isNumber && (b.own[text] || b.Text(text) != text) {
			n.text = mask.Placeholder
		}
	}
	if s.sensitive == true || b.collections[n.identity] {
		return &node{identity: digest("sensitive", n.identity), text: mask.Placeholder, sensitive: true}
	}
	return n
}

func (b builder) buildObject(s side, value map[string]any, isResource bool) *node {
	// An unknown attribute is absent from the value, and named only by its mark.
	unknown, _ := s.unknown.(map[string]any)
	names := make([]string, 0, len(value)+len(unknown))
	names = slices.AppendSeq(slices.AppendSeq(names, maps.Keys(value)), maps.Keys(unknown))
	slices.Sort(names)

	n := &node{text: "{", closing: "}", object: true}
	for _, name := range slices.Compact(names) {
		child := b.build(s.field(name), false)
		if child == nil {
			continue
		}
		shown := name
		if !isResource {
			shown = b.Text(name)
		}
		if !isIdentifier(shown) {
			shown = strconv.Quote(shown)
		}
		child.name, child.label = name, shown+" = "
		n.children = append(n.children, child)
	}
	n.identify()
	return n
}

func (n *node) identify() {
	parts := append(make([]string, 0, 1+2*len(n.children)), n.text)
	for _, child := range n.children {
		parts = append(parts, child.name, child.identity)
	}
	n.identity = digest(parts...)
}

// buildString opens JSON and many-lined strings up, so that a change inside
// one shows as that change.
func (b builder) buildString(value string) *node {
	masked := b.Text(value)
	n := &node{text: strconv.Quote(masked)}
	if b.IsSecret(value) || b.isMarked(value) {
		n.text = mask.Placeholder
	} else if decoded, ok := mask.DecodeCollection(value); ok && masked == value {
		n = b.build(side{value: decoded}, false)
		n.text, n.closing = "jsonencode("+n.text, n.closing+")"
	} else if strings.Contains(strings.TrimSuffix(value, "\n"), "\n") {
		n = &node{text: "<<EOT", closing: "EOT"}
		shown := strings.Split(masked, "\n")
		for i, line := range strings.Split(strings.TrimSuffix(value, "\n"), "\n") {
			n.children = append(n.children, &node{identity: line, text: shown[i]})
		}
	}
	n.identity = digest("string", value)
	return n
}

func (b builder) isMarked(value string) bool {
	_, found := slices.BinarySearch(b.marked, value)
	return found && strings.TrimSpace(value) != ""
}

func (n *node) isEmptyCollection() bool { return n.closing != "" && len(n.children) == 0 }

// byName indexes an object's children. A null object has none.
func (n *node) byName() map[string]*node {
	children := map[string]*node{}
	if n != nil {
		for _, child := range n.children {
			children[child.name] = child
		}
	}
	return children
}
