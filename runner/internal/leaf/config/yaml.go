package config

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agext/levenshtein"
	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// A value is one YAML node and the key that it stands under. Reading the
// syntax tree, not decoding into structs, keeps every line number and keeps a
// branch called 1.10 from becoming the number 1.1.
type value struct {
	key     string
	line    int
	node    ast.Node
	anchors map[string]ast.Node
}

// A reader checks a value and stores it.
type reader func(value) error

// parseYAML returns the file's one document. An empty file has a nil node.
func parseYAML(data []byte) (value, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return value{}, fault.Errorf("%s: %w", File, err).Hintf("save the file as UTF-8")
	}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))

	file, err := parser.ParseBytes(data, 0)
	if err != nil {
		line, message := 1, err.Error()
		var syntax yaml.Error
		if errors.As(err, &syntax) && syntax.GetToken() != nil {
			line, message = syntax.GetToken().Position.Line, syntax.GetMessage()
		}
		return value{}, ErrorAt(line, "invalid YAML: %s", message).
			Hintf("indent with spaces, give each key once, and quote values that start with * or hold a colon")
	}

	root := value{key: File, line: 1, anchors: map[string]ast.Node{}}
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if root.node != nil {
			return value{}, ErrorAt(lineOf(doc.Body), "a second YAML document").Hintf("remove the --- line above it")
		}
		root.node = doc.Body
		for _, n := range ast.Filter(ast.AnchorType, doc.Body) {
			if anchor, ok := n.(*ast.AnchorNode); ok {
				root.anchors[anchor.Name.GetToken().Value] = anchor.Value
			}
		}
	}
	return root, nil
}

func lineOf(n ast.Node) int { return n.GetToken().Position.Line }

// child wraps n, following an anchor, alias or tag to the value itself.
func (v value) child(key string, line int, n ast.Node) (value, error) {
	for range maxNesting {
		switch t := n.(type) {
		case *ast.AnchorNode:
			n = t.Value
		case *ast.TagNode:
			n = t.Value
		case *ast.AliasNode:
			name := t.Value.GetToken().Value
			if n = v.anchors[name]; n == nil {
				return value{}, ErrorAt(line, "*%s refers to no anchor", name).
					Hintf("quote a value that starts with *, as in \"*%s\"", name)
			}
		default:
			return value{key: key, line: line, node: n, anchors: v.anchors}, nil
		}
	}
	return value{}, selfReference(line)
}

// maxNesting bounds chains of aliases and merge keys, which can be circular.
const maxNesting = 8

func selfReference(line int) error {
	return ErrorAt(line, "an alias refers to itself").Hintf("write the value out")
}

func (v value) isNull() bool { return v.node == nil || v.node.Type() == ast.NullType }

// entries returns a mapping's values in order, with merge keys expanded.
func (v value) entries(depth int) ([]value, error) {
	if v.isNull() {
		return nil, nil
	}
	if depth > maxNesting {
		return nil, selfReference(v.line)
	}
	mapping, ok := v.node.(ast.MapNode)
	if !ok {
		return nil, ErrorAt(v.line, "%s must hold keys and values", v.key).
			Hintf("write `key: value` lines, indented beneath it")
	}
	var own, merged []value
	for pairs := mapping.MapRange(); pairs.Next(); {
		entry, err := v.child(scalarText(pairs.Key()), lineOf(pairs.Key()), pairs.Value())
		if err != nil {
			return nil, err
		}
		if !pairs.Key().IsMergeKey() {
			own = append(own, entry)
		} else if merged, err = entry.entries(depth + 1); err != nil {
			return nil, err
		}
	}
	merged = slices.DeleteFunc(merged, func(m value) bool {
		return slices.ContainsFunc(own, func(o value) bool { return o.key == m.key })
	})
	return append(merged, own...), nil
}

func scalarText(n ast.Node) string {
	if literal, ok := n.(*ast.LiteralNode); ok {
		return strings.TrimSpace(literal.Value.Value)
	}
	return n.GetToken().Value
}

// fields reads a mapping whose keys are all known.
func fields(known map[string]reader) reader {
	return func(v value) error {
		entries, err := v.entries(0)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			read, ok := known[entry.key]
			if !ok {
				return ErrorAt(entry.line, "unknown key %q in %s", entry.key, v.key).
					Hintf("%s", Suggest(entry.key, slices.Sorted(maps.Keys(known))))
			}
			if err := read(entry); err != nil {
				return err
			}
		}
		return nil
	}
}

// each reads every item of a list.
func each(read reader) reader {
	return func(v value) error {
		list, ok := v.node.(*ast.SequenceNode)
		if !ok {
			return ErrorAt(v.line, "%s must be a list", v.key).Hintf("write it in brackets, as in `%s: [a, b]`", v.key)
		}
		for _, n := range list.Values {
			item, err := v.child(v.key, lineOf(n), n)
			if err != nil {
				return err
			}
			if err := read(item); err != nil {
				return err
			}
		}
		return nil
	}
}

func text(into *string) reader {
	return func(v value) error {
		if _, scalar := v.node.(ast.ScalarNode); !scalar || v.isNull() || scalarText(v.node) == "" {
			return ErrorAt(v.line, "%s must be one piece of text", v.key).Hintf("give it one value, or remove the key")
		}
		*into = scalarText(v.node)
		return nil
	}
}

// parsed reads text and hands it to store, which may reject it.
func parsed(store func(v value, s string) error) reader {
	return func(v value) error {
		var s string
		if err := text(&s)(v); err != nil {
			return err
		}
		return store(v, s)
	}
}

func texts(into *[]string) reader {
	return each(parsed(func(_ value, s string) error {
		*into = append(*into, s)
		return nil
	}))
}

func oneOf(into *string, allowed ...string) reader {
	return parsed(func(v value, s string) error {
		if !slices.Contains(allowed, s) {
			return ErrorAt(v.line, "%s cannot be %q", v.key, s).Hintf("%s", Suggest(s, allowed))
		}
		*into = s
		return nil
	})
}

func boolean(into *bool) reader {
	return func(v value) error {
		var word string
		err := oneOf(&word, "true", "false")(v)
		*into = word == "true"
		return err
	}
}

func count(into *int, least int) reader {
	return parsed(func(v value, s string) (err error) {
		if *into, err = strconv.Atoi(s); err != nil || *into < least {
			return ErrorAt(v.line, "%s must be a whole number from %d up, not %q", v.key, least, s).Hintf("write it as in `%s: 2`", v.key)
		}
		return nil
	})
}

func duration(into *time.Duration) reader {
	return parsed(func(v value, s string) (err error) {
		if *into, err = time.ParseDuration(s); err != nil || *into <= 0 {
			return ErrorAt(v.line, "%s must be a length of time, not %q", v.key, s).
				Hintf("use hours, minutes or seconds, as in `%s: 72h`", v.key)
		}
		return nil
	})
}

// Suggest names the choice that got is a likely typo of, or else lists them.
func Suggest(got string, choices []string) string {
	best, distance := "", len(got)/3+2
	for _, choice := range choices {
		if d := levenshtein.Distance(strings.ToLower(got), choice, nil); d < distance {
			best, distance = choice, d
		}
	}
	if best != "" {
		return "did you mean " + strconv.Quote(best) + "?"
	}
	return "use one of: " + strings.Join(choices, ", ")
}
