package ecs

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// A source is a file being read.
type source struct {
	path     string
	variable func(name string) (string, bool)
}

// A value is a YAML node, with the key and the line that an error should name.
type value struct {
	*source
	key  string
	line int
	node *yaml.Node
}

// A reader checks a value and stores it.
type reader func(value) error

// documents returns those of the file's documents that are not empty.
func (s *source) documents(data []byte) ([]value, error) {
	var documents []value
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, value{source: s, line: 1}.invalid(err)
		}
		body := document.Content[0]
		if v := s.value("the file", body.Line, body); !v.isNull() {
			documents = append(documents, v)
		}
	}
}

func (s *source) value(key string, line int, n *yaml.Node) value {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	return value{source: s, key: key, line: line, node: n}
}

func (v value) isNull() bool { return v.node.ShortTag() == "!!null" }

func (v value) place() string { return v.path + ":" + strconv.Itoa(v.line) }

func (v value) errorf(format string, args ...any) *fault.Error {
	return fault.Errorf("%s: "+format, append([]any{v.place()}, args...)...)
}

// invalid reports the parser's error, which gives its line only as text.
func (v value) invalid(err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if m := regexp.MustCompile(`line (\d+): (.*)`).FindStringSubmatch(message); m != nil {
		v.line, _ = strconv.Atoi(m[1])
		message = m[2]
	}
	return v.errorf("invalid YAML: %s", message).
		Hintf("save it as UTF-8, indent with spaces, give each key once, and quote ${NAME} inside [ ] or { }")
}

// entries returns a mapping's values by order of key, with merge keys expanded.
func (v value) entries() ([]value, error) {
	if v.node.Kind != yaml.MappingNode {
		return nil, v.errorf("%s must hold keys and values", v.key).Hintf("write `key: value` lines, indented beneath it")
	}
	var nodes map[string]yaml.Node
	if err := v.node.Decode(&nodes); err != nil {
		return nil, v.invalid(err)
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := v.value(v.key, pair[0].Line, pair[0])
		if key.isNull() {
			// Decode drops such a key without a word.
			return nil, key.errorf("a key of %s is null", v.key).Hintf("put the key in quotes")
		}
		lines[key.node.Value] = key.line
	}
	var entries []value
	for _, key := range slices.Sorted(maps.Keys(nodes)) {
		node := nodes[key]
		line, own := lines[key]
		if !own {
			line = node.Line
		}
		entries = append(entries, v.value(key, line, &node))
	}
	return entries, nil
}

// fields reads a mapping whose keys are all known.
func (v value) fields(known map[string]reader) error {
	entries, err := v.entries()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		read, ok := known[entry.key]
		if !ok {
			return entry.errorf("unknown key %q in %s", entry.key, v.key).
				Hintf("use one of: %s", strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
		if err := read(entry); err != nil {
			return err
		}
	}
	return nil
}

// list reads a sequence. An empty one gives an empty slice that is not nil.
func list[T any](into *[]T, item func(*T) reader) reader {
	return func(v value) error {
		if v.node.Kind != yaml.SequenceNode {
			return v.errorf("%s must be a list", v.key).Hintf("start each item with `- `, or write [] for none")
		}
		*into = make([]T, len(v.node.Content))
		for i, n := range v.node.Content {
			if err := item(&(*into)[i])(v.value(v.key, n.Line, n)); err != nil {
				return err
			}
		}
		return nil
	}
}

// text reads a string and fills in its variables. That comes after parsing, so
// no value can add keys, and in one pass, so no value is searched for more.
func text(into *string) reader {
	return func(v value) error {
		if v.node.Kind != yaml.ScalarNode || v.isNull() {
			return v.errorf("%s must be one piece of text", v.key).Hintf("give it one value, or remove the key")
		}
		var filled strings.Builder
		for rest := v.node.Value; rest != ""; {
			before, after, found := strings.Cut(rest, "${")
			filled.WriteString(before)
			if !found {
				break
			}
			name, after, closed := strings.Cut(after, "}")
			if !closed {
				return v.errorf("%s has a ${ without its }", v.key).Hintf("write a variable as ${NAME}")
			}
			replacement, ok := v.variable(name)
			if !ok {
				return v.errorf("${%s} is not one of the target's variables", name).Hintf("add it under `variables:` in tfrun.yaml")
			}
			filled.WriteString(replacement)
			rest = after
		}
		// To ECS an empty cluster means the default one.
		if *into = strings.TrimSpace(filled.String()); *into == "" {
			return v.errorf("%s is empty", v.key).Hintf("give it a value, and check the variables that it uses")
		}
		return nil
	}
}

func number(into **int32, least, most int64) reader {
	return func(v value) error {
		n, err := strconv.ParseInt(v.node.Value, 10, 32)
		if err != nil || n < least || n > most {
			return v.errorf("%s must be a whole number from %d to %d", v.key, least, most).Hintf("write it in digits; variables are for text only")
		}
		*into = new(int32(n))
		return nil
	}
}

func boolean(into **bool) reader {
	return func(v value) error {
		if v.isNull() || v.node.Decode(into) != nil {
			return v.errorf("%s must be true or false", v.key).Hintf("write `%s: true`, or remove the key", v.key)
		}
		return nil
	}
}
