package yamlnode

import (
	"fmt"
	"strings"
	"testing"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

var testFile = File{Path: "a.yaml", RootKey: "the file", SyntaxHint: "check the syntax", RefuseNulls: true}

// flatten reads all of a file, and writes each document on one line.
func flatten(text string) (string, error) {
	documents, err := testFile.Documents([]byte(text))
	if err != nil {
		return "", err
	}
	return flattenAll(documents, false)
}

func flattenAll(values []Value, withKeys bool) (string, error) {
	var parts []string
	for _, v := range values {
		text, err := flattenOne(v)
		if err != nil {
			return "", err
		}
		if withKeys {
			text = v.Key + "=" + text
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, " "), nil
}

func flattenOne(v Value) (string, error) {
	if text, ok := v.Scalar(); ok || v.IsNull() {
		return text, nil
	}
	read := v.Entries
	if v.IsList() {
		read = v.Items
	}
	values, err := read()
	if err != nil {
		return "", err
	}
	text, err := flattenAll(values, !v.IsList())
	return "(" + text + ")", err
}

func TestValuesAreReadAsWritten(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"numbers stay text":          {"a: 1.10\n010: [0x1F, 'b']", "(a=1.10 010=(0x1F b))"},
		"colons in braces":           {"a: {b: [{c: arn:aws:x/y, d: [e]}], f: web:1}", "(a=(b=((c=arn:aws:x/y d=(e))) f=web:1))"},
		"colons in a list in braces": {"a: {b: [db:5432, arn:aws:iam::1:x/y, c: d]}", "(a=(b=(db:5432 arn:aws:iam::1:x/y (c=d))))"},
		"a block":                    {"a: |\n  b\n", "(a=b)"},
		"a directive":                {"%YAML 1.2\n---\na: 1", "(a=1)"},
		"after empty documents":      {"---\n# note\n---\na: 1\n---\n---\nb: 2\n...\n---\nc: 3\n---\n", "(a=1) (b=2) (c=3)"},
		"dashes in a block":          {"a: |\n  ---\nb: 1", "(a=--- b=1)"},
		"own keys beat merged ones":  {"a: &a {x: 1, y: 1}\nb: {y: 2, <<: *a}", "(a=(x=1 y=1) b=(x=1 y=2))"},
		"the first merged one wins":  {"a: &a {x: 1}\nb: &b {x: 2, y: 2}\nc:\n  <<: [*a, *b]", "(a=(x=1) b=(x=2 y=2) c=(x=1 y=2))"},
		"an anchor defined again":    {"a: &x 1\nb: *x\nc: &x 2\nd: *x", "(a=1 b=1 c=2 d=2)"},
		"an earlier document's":      {"a: &x 1\n---\nb: *x", "(a=1) (b=1)"},
		"keys with marks":            {"? a\n: 1\n&k b: 2\nc: *k", "(a=1 b=2 c=b)"},
	} {
		if got, err := flatten(c.text); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestMistakesGetALineAndAHint(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\na: 2":                             "a.yaml:2: invalid YAML",
		"a: 1\nb: {c: 1, 'c': 2}":                "a.yaml:2: invalid YAML",
		"---\n---\na: 1\nb: 'c":                  "a.yaml:4: invalid YAML",
		"a: 1\nb: *c":                            "a.yaml:2: *c refers to no anchor",
		"a: &a\n  <<: [*a, *a]":                  "a.yaml:2: an alias refers to itself",
		"a:\n  <<: b":                            "a.yaml:2: << must hold keys and values",
		"a:\n  ~: b":                             "a.yaml:2: a key of a is null",
		"a: 1\nb: " + strings.Repeat("[", 50000): "a.yaml:2: invalid YAML: brackets are nested more than 1000 deep",
	} {
		if _, err := flatten(text); err == nil || !strings.HasPrefix(err.Error(), want) || fault.Hint(err) == "" {
			t.Errorf("%.40q: got %v, want %q and a hint", text, err, want)
		}
	}
}

func TestRepeatedMergesAreReadOnce(t *testing.T) {
	text := "m0: &m0 {a: 1}\n"
	for i := 1; i <= 50; i++ {
		text += fmt.Sprintf("m%d: &m%[1]d {<<: [*m%d, *m%[2]d]}\n", i, i-1)
	}
	if got, err := flatten(text); err != nil || !strings.HasSuffix(got, "m50=(a=1))") {
		t.Errorf("got %q, %v", got, err)
	}
}
