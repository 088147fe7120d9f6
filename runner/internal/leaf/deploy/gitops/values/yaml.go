package values

import (
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

type yamlFormat struct{}

// parseYAML returns the one document that is not empty, or nil.
func parseYAML(text string) (root *yaml.Node, err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, err
		}
		if len(document.Content) == 0 || omitted(document.Content[0]) {
			continue
		}
		if root != nil {
			return nil, lineError(document.Line, "a second document begins, so a key could belong to either")
		}
		root = document.Content[0]
	}
}

// omitted tells whether n is a null that has no text.
func omitted(n *yaml.Node) bool { return n.Tag == "!!null" && n.Value == "" }

func (yamlFormat) decode(text string) (document any, err error) {
	root, err := parseYAML(text)
	if root == nil {
		return nil, err
	}
	err = root.Decode(&document)
	return canonical(document), err
}

// A place is a node with what surrounds it.
type place struct {
	node, parent *yaml.Node
	// key is nil at the root and in a list.
	key *yaml.Node
}

func (p place) child(name string) (place, bool) {
	n := p.node
	if n.Kind == yaml.SequenceNode {
		if i, ok := index(name, len(n.Content)); ok {
			return place{node: n.Content[i], parent: n}, true
		}
		return p, false
	}
	for i := 0; i < len(n.Content); i += 2 {
		if n.Content[i].Value == name {
			return place{node: n.Content[i+1], parent: n, key: n.Content[i]}, true
		}
	}
	return p, false
}

func isFlow(n *yaml.Node) bool { return n != nil && n.Style&yaml.FlowStyle != 0 }

func isBlock(n *yaml.Node) bool { return len(n.Content) > 0 && !isFlow(n) }

func (yamlFormat) set(text string, path []string, value any) (string, error) {
	root, err := parseYAML(text)
	if err != nil {
		return "", err
	}
	f := yamlFile{text: text, step: indentStep(root)}
	if root == nil {
		lines := f.block(nest(path, value), 0)
		if text == "" || strings.HasSuffix(text, "\n") {
			lines = lines[1:]
		}
		return splice(text, len(text), len(text), lines+"\n"), nil
	}
	at := place{node: root}
	for ; len(path) > 0 && len(at.node.Content) > 0; path = path[1:] {
		next, ok := at.child(path[0])
		if !ok {
			return f.add(at.node, nest(path, value)), nil
		}
		at = next
	}
	return f.replace(at, nest(path, value)), nil
}

// indentStep returns how far the file indents a nested mapping.
func indentStep(root *yaml.Node) int {
	if root != nil && root.Kind == yaml.MappingNode && isBlock(root) {
		for _, n := range root.Content {
			if n.Kind == yaml.MappingNode && isBlock(n) {
				return max(n.Content[0].Column-root.Content[0].Column, 1)
			}
		}
	}
	return 2
}

// A yamlFile is text to be edited.
type yamlFile struct {
	text string
	step int
}

// add puts the one key of entry at the end of mapping.
func (f yamlFile) add(mapping *yaml.Node, entry any) string {
	n := len(mapping.Content)
	last := place{node: mapping.Content[n-1], parent: mapping, key: mapping.Content[max(n-2, 0)]}
	end := f.end(last)
	if isFlow(mapping) {
		gap := " "
		if last.key.Line > mapping.Line {
			gap = "\n" + margin(f.text, f.start(last.key))
		}
		pair := flow(entry)
		return splice(f.text, end, end, ","+gap+pair[1:len(pair)-1])
	}
	end = lineEnd(f.text, end)
	return splice(f.text, end, end, f.block(entry, last.key.Column-1))
}

// replace puts value where p is, and keeps a comment on the key's line.
func (f yamlFile) replace(p place, value any) string {
	from, to := f.start(p.node), f.end(p)
	asBlock := !isFlow(p.parent) && (!isFlow(p.node) || len(p.node.Content) == 0) && filled(value)
	switch {
	case p.key != nil && (asBlock || isBlock(p.node)):
		colon := f.afterColon(p.key)
		end := lineEnd(f.text, colon)
		comment := f.text[min(to, end):end]
		if p.node.Line > p.key.Line || isBlock(p.node) {
			comment = strings.Replace(f.text[colon:end], " &"+p.node.Anchor, "", 1)
		}
		spelled := " " + flow(value) + comment
		if asBlock {
			spelled = comment + f.block(value, p.key.Column-1+f.step)
		}
		return splice(f.text, colon, lineEnd(f.text, to), spelled)
	case asBlock && !omitted(p.node):
		return splice(f.text, from, to, strings.TrimLeft(f.block(value, p.node.Column-1), "\n "))
	case omitted(p.node) && f.text[from-1] != ' ':
		return splice(f.text, from, to, " "+flow(value))
	}
	if s, ok := value.(string); ok {
		return splice(f.text, from, to, quote(s, p.node.Style, isFlow(p.parent)))
	}
	return splice(f.text, from, to, flow(value))
}

// start returns where n begins, with its anchor and tag.
func (f yamlFile) start(n *yaml.Node) int {
	at := 0
	for range n.Line - 1 {
		at += strings.IndexByte(f.text[at:], '\n') + 1
	}
	for range n.Column - 1 {
		_, size := utf8.DecodeRuneInString(f.text[at:])
		at += size
	}
	return at
}

func (f yamlFile) afterColon(key *yaml.Node) int {
	at := f.end(place{node: key})
	return at + strings.IndexByte(f.text[at:], ':') + 1
}

// end returns where the text of a node ends, which the parser does not tell.
func (f yamlFile) end(p place) int {
	n, at := p.node, f.start(p.node)
	// An anchor or a tag may come first.
	for !isBlock(n) && at < len(f.text) && (f.text[at] == '&' || f.text[at] == '!') {
		at = f.skip(at, func(c byte) bool { return c > ' ' })
		if !omitted(n) {
			at = f.skip(at, func(c byte) bool { return c <= ' ' })
		}
	}
	switch {
	case len(n.Content) > 0:
		last := place{node: n.Content[len(n.Content)-1], parent: n}
		if n.Kind == yaml.MappingNode {
			last.key = n.Content[len(n.Content)-2]
		}
		at = f.end(last)
		if isFlow(n) {
			return f.afterBracket(at)
		}
		return at
	case isFlow(n):
		return f.afterBracket(at)
	case n.Kind == yaml.AliasNode:
		return min(at+len("*")+len(n.Value), len(f.text))
	case n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		return f.afterQuote(at)
	case n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		at = lineEnd(f.text, at)
	}
	// Folding changes only the white space between the words of a scalar.
	for word := range strings.FieldsSeq(n.Value) {
		if i := strings.Index(f.text[at:], word); i >= 0 {
			at += i + len(word)
		}
	}
	return at
}

func (f yamlFile) skip(at int, while func(byte) bool) int {
	for at < len(f.text) && while(f.text[at]) {
		at++
	}
	return at
}

// afterBracket finds the next closing bracket that is not in a comment.
func (f yamlFile) afterBracket(at int) int {
	for ; at < len(f.text); at++ {
		switch f.text[at] {
		case '#':
			at = lineEnd(f.text, at)
		case ']', '}':
			return at + 1
		}
	}
	return len(f.text)
}

// afterQuote finds the end of the quoted scalar that opens at open.
func (f yamlFile) afterQuote(open int) int {
	for at := open + 1; at < len(f.text); at++ {
		switch mark := f.text[open]; {
		case mark == '"' && f.text[at] == '\\', mark == '\'' && strings.HasPrefix(f.text[at:], "''"):
			at++
		case f.text[at] == mark:
			return at + 1
		}
	}
	return len(f.text)
}
