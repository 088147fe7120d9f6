// Package yamlnode reads the YAML files that people write for tfrun, and
// reports each mistake with its file, its line and a hint.
//
// It walks the syntax tree and does not decode into structs. That keeps every
// line number, and keeps a branch called 1.10 from becoming the number 1.1.
//
// [File.Documents] gives a [Value] for each document. A caller describes what
// it expects with a [Reader], such as [Fields] or [Each].
package yamlnode

import (
	"bytes"
	"errors"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// A File says how to read one file, and how to word its mistakes.
type File struct {
	Path string
	// RootKey is what errors call a whole document.
	RootKey string
	// SyntaxHint is the remedy for text that is not YAML.
	SyntaxHint string
	// RefuseNulls makes a null an error where a mapping or a key belongs.
	// Otherwise it is an empty mapping, or a key like any other.
	RefuseNulls bool
}

// A tree is a parsed file.
type tree struct {
	File
	// anchors hold each name's definitions, in the order of the file.
	anchors map[string][]*ast.AnchorNode
	// entries hold the mappings already read, since merge keys can name one many times.
	entries map[ast.Node][]Value
	// valuesRead and textRead count what callers have been given.
	valuesRead, textRead int
}

// ErrorAt returns an error that names the file and the line.
func (f File) ErrorAt(line int, format string, args ...any) *fault.Error {
	return fault.Errorf("%s:%d: "+format, append([]any{f.Path, line}, args...)...)
}

// Documents returns the documents in data that are not empty.
func (f File) Documents(data []byte) ([]Value, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fault.Errorf("%s: %w", f.Path, err).Hintf("save the file as UTF-8")
	}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	tokens, err := f.tokenize(string(data))
	if err != nil {
		return nil, err
	}

	t := &tree{File: f, anchors: map[string][]*ast.AnchorNode{}, entries: map[ast.Node][]Value{}}
	var documents []Value
	for _, part := range splitDocuments(joinColonsInLists(tokens)) {
		parsed, err := parser.Parse(part, 0)
		if err != nil {
			return nil, f.syntaxError(err)
		}
		for _, document := range parsed.Docs {
			if document.Body == nil || document.Body.Type() == ast.DirectiveType {
				continue
			}
			t.addAnchors(document.Body)
			root, err := t.value(f.RootKey, lineOf(document.Body), document.Body)
			if err != nil {
				return nil, err
			}
			documents = append(documents, root)
		}
	}
	return documents, nil
}

// splitDocuments cuts after each ---, because the parser silently drops all
// that follows an empty document.
func splitDocuments(tokens token.Tokens) []token.Tokens {
	var parts []token.Tokens
	start := 0
	for i, t := range tokens {
		if t.Type == token.DocumentHeaderType {
			parts = append(parts, tokens[start:i+1])
			start = i
		}
	}
	return append(parts, tokens[start:])
}

func (f File) syntaxError(err error) error {
	line, message := 1, err.Error()
	var syntax yaml.Error
	if errors.As(err, &syntax) && syntax.GetToken() != nil {
		line, message = syntax.GetToken().Position.Line, syntax.GetMessage()
	}
	return f.ErrorAt(line, "invalid YAML: %s", message).Hintf("%s", f.SyntaxHint)
}

func lineOf(n ast.Node) int { return n.GetToken().Position.Line }
