package yamlnode

import (
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

// The parser's time and memory grow with the square of these, so they are
// checked before it runs.
const (
	// maxDepth bounds the nesting of lists and mappings.
	maxDepth = 1000
	// maxKeys bounds the keys of one mapping.
	maxKeys = 10_000
	// maxEntries bounds the keys and list items of a file.
	maxEntries = 50_000
	// maxKeyPath bounds the bytes of all the keys that lead to a value.
	maxKeyPath = 4096
)

// A few lines of aliases can stand for billions of values, so these bound what
// a caller is given from one file.
const (
	maxValuesRead = 500_000
	maxTextRead   = 16 << 20
)

// A level is a list or a mapping that is still open.
type level struct {
	// column is where its entries start, or 0 if it is in brackets.
	column int
	keys   int
	// path is the length of the keys that lead to it, and key that of its latest.
	path, key int
}

// A shape follows the nesting of a file, token by token.
type shape struct {
	levels            []level
	brackets, entries int
	// start is the first token of what may be a key, with its anchor and tag.
	start *token.Token
	// marks counts the anchors and tags in a row, each of which wraps the next.
	marks int
}

// tokenize returns the tokens of a text that is within the limits. A token
// takes hundreds of bytes, so it tries the start of a large file first.
func (f File) tokenize(text string) (token.Tokens, error) {
	for size := 64 << 10; ; size *= 4 {
		tokens := lexer.Tokenize(text[:min(size, len(text))])
		if err := f.checkLimits(tokens); err != nil || size >= len(text) {
			return tokens, err
		}
	}
}

func (f File) checkLimits(tokens token.Tokens) error {
	s := shape{levels: []level{{}}}
	for _, t := range tokens {
		s.add(t)
		line, top := t.Position.Line, s.top()
		switch {
		case s.brackets > maxDepth:
			return f.ErrorAt(line, "invalid YAML: brackets are nested more than %d deep", maxDepth).Hintf("close each [ and {")
		case len(s.levels)-1-s.brackets+s.marks > maxDepth:
			return f.ErrorAt(line, "lists and mappings are nested more than %d deep", maxDepth).Hintf("check the indentation")
		case top.keys > maxKeys:
			return f.ErrorAt(line, "a mapping has more than %d keys", maxKeys).Hintf("remove the keys that are not needed")
		case s.entries > maxEntries:
			return f.ErrorAt(line, "the file has more than %d keys and list items", maxEntries).Hintf("remove those that are not needed")
		case top.path+top.key > maxKeyPath:
			return f.ErrorAt(line, "the keys that lead here are longer than %d bytes together", maxKeyPath).
				Hintf("shorten them, or quote a value that holds a colon")
		}
	}
	return nil
}

func (s *shape) top() *level { return &s.levels[len(s.levels)-1] }

func (s *shape) add(t *token.Token) {
	if s.start == nil || s.start.Position.Line != t.Position.Line {
		s.start = t
	}
	switch t.Type {
	case token.AnchorType, token.TagType:
		s.marks++
		return
	case token.DocumentHeaderType, token.DocumentEndType:
		s.entries++
	case token.SequenceStartType, token.MappingStartType:
		s.entries++
		s.brackets++
		s.open(0)
	case token.SequenceEndType, token.MappingEndType:
		if s.brackets > 0 {
			s.brackets--
			s.levels = s.levels[:len(s.levels)-1]
		}
	case token.CollectEntryType:
		s.entries++
	case token.SequenceEntryType, token.MappingKeyType:
		s.entries++
		s.indent(t.Position.Column)
	case token.MappingValueType:
		s.addKey(t)
	default:
		return
	}
	s.start, s.marks = nil, 0
}

func (s *shape) addKey(colon *token.Token) {
	if s.brackets == 0 { // in brackets, the commas are counted
		s.entries++
	}
	s.indent(s.start.Position.Column)
	s.top().keys++
	if colon.Prev != nil {
		s.top().key = len(colon.Prev.Value)
	}
}

func (s *shape) open(column int) {
	s.levels = append(s.levels, level{column: column, path: s.top().path + s.top().key})
}

// indent moves to the level whose entries start at column.
func (s *shape) indent(column int) {
	if s.brackets > 0 {
		return
	}
	for len(s.levels) > 1 && s.top().column > column {
		s.levels = s.levels[:len(s.levels)-1]
	}
	if s.top().column < column {
		s.open(column)
	}
}

// countRead refuses values once the file has given too many.
func (v Value) countRead(values []Value) error {
	t := v.tree
	t.valuesRead += len(values)
	for _, value := range values {
		t.textRead += len(value.Key) + len(value.text())
	}
	if t.valuesRead > maxValuesRead || t.textRead > maxTextRead {
		return v.Errorf("with its aliases written out, the file has more than %d values, or %d MiB of text", maxValuesRead, maxTextRead>>20).
			Hintf("use fewer aliases of values that hold aliases themselves")
	}
	return nil
}
