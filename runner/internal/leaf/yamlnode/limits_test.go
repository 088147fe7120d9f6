package yamlnode

import (
	"fmt"
	"strings"
	"testing"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// numbered repeats format, which is given the numbers from 1 to n, and the one before each.
func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i+1, i)
	}
	return text.String()
}

func TestFilesBeyondALimitAreRefused(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"dashes":           {strings.Repeat("- ", 50_000) + "a", "a.yaml:1: lists and mappings are nested more than 1000 deep"},
		"question marks":   {strings.Repeat("? ", 50_000) + "a", "nested more than 1000 deep"},
		"indentation":      {numbered(1100, "%[1]*[2]d:\n"), "nested more than 1000 deep"},
		"tags":             {strings.Repeat("!a ", 50_000) + "a", "nested more than 1000 deep"},
		"keys":             {numbered(90_000, "k%[1]d: 1\n"), "a.yaml:10001: a mapping has more than 10000 keys"},
		"keys with values": {numbered(10_001, "&a%[1]d k%[1]d:\n- a: [b]\n"), "a mapping has more than 10000 keys"},
		"keys in braces":   {"{" + numbered(10_001, "k%[1]d: 1, ") + "}", "a mapping has more than 10000 keys"},
		"items":            {strings.Repeat("- a\n", 50_001), "more than 50000 keys and list items"},
		"items in a row":   {"[" + strings.Repeat("a,", 50_001) + "]", "more than 50000 keys and list items"},
		"a long key":       {strings.Repeat("k", 5000) + ": [a]", "longer than 4096 bytes together"},
		"aliases":          {"a0: &a0 [x]\n" + numbered(40, "a%[1]d: &a%[1]d [*a%[2]d, *a%[2]d]\n"), "with its aliases written out"},
		"aliases of text":  {"a: &a " + strings.Repeat("x", 100_000) + "\nb:\n" + strings.Repeat("- *a\n", 200), "with its aliases written out"},
		"merges":           {"a: &a\n" + numbered(1000, "  k%[1]d: 1\n") + "b:\n  <<: [" + strings.Repeat("*a, ", 1000) + "]", "with its aliases written out"},
	} {
		if _, err := flatten(c.text); err == nil || !strings.Contains(err.Error(), c.want) || fault.Hint(err) == "" {
			t.Errorf("%s: got %.200v, want %q and a hint", name, err, c.want)
		}
	}
}

func TestFilesAtALimitAreRead(t *testing.T) {
	for name, text := range map[string]string{
		"dashes":   strings.Repeat("- ", 1000) + "a",
		"brackets": "a: " + strings.Repeat("[", 1000) + strings.Repeat("]", 1000),
		"stacks":   "stacks:\n" + numbered(10_000, "  s/%[1]d:\n    depends_on: [s/%[2]d, base]\n"),
		"items":    numbered(11_000, "- a: %[1]d\n  b: &b%[1]d x\n"),
	} {
		if _, err := flatten(text); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
