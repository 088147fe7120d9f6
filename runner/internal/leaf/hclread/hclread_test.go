package hclread

import (
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
)

func nested(n int, before, middle, after string) string {
	return strings.Repeat(before, n) + middle + strings.Repeat(after, n)
}

func TestDeepNestingIsRefused(t *testing.T) {
	const n = 300_000
	for name, c := range map[string]struct{ text, want string }{
		"lists":         {"a = " + nested(n, "[", "", "]"), tooDeep},
		"unclosed":      {"a = " + nested(n, "[)", "", ""), tooDeep},
		"objects":       {"a = " + nested(n, "{a=", "1", "}"), tooDeep},
		"calls":         {"a = " + nested(n, "f(", "", ")"), tooDeep},
		"blocks":        {nested(n, "a {\n", "", "}\n"), tooDeep},
		"quotes":        {"a = " + nested(n, `"${`, "1", `}"`), tooDeep},
		"directives":    {`a = "` + nested(n, "%{ if a }", "", "%{ endif }") + `"`, tooDeep},
		"after a start": {nested(20_000, "a { b = 1 }\n", "a = "+nested(MaxDepth+1, "[", "", "]"), ""), tooDeep},
		"negations":     {"a = " + nested(n, "!", "true", ""), tooLong},
		"sums":          {"a = (" + nested(n, "1 +\n", "1)", ""), tooLong},
		"conditions":    {"a = { for k in b : k => " + nested(n, "a ? b :\n", "c }", ""), tooLong},
		"indexes":       {"a = b" + nested(n, "[c]", "", ""), tooLong},
	} {
		if _, diags := Config([]byte(c.text+"\n"), "main.tf"); !Refused(diags) || diags[0].Summary != c.want {
			t.Errorf("%s: got %.200v, want %q", name, diags, c.want)
		}
	}
	deep := nested(n, "[", "", "]")
	for name, parse := range map[string]func() (any, hcl.Diagnostics){
		"JSON":               func() (any, hcl.Diagnostics) { return JSON([]byte(`{"a\"": `+deep+"}"), "a") },
		"a template in JSON": func() (any, hcl.Diagnostics) { return JSON([]byte(`{"a": "${`+deep+`}"}`), "a") },
		"an expression":      func() (any, hcl.Diagnostics) { return Expression(deep, "a") },
		"a template":         func() (any, hcl.Diagnostics) { return Template("${"+deep+"}", "a", hcl.InitialPos) },
	} {
		if _, diags := parse(); !Refused(diags) {
			t.Errorf("%s: got %.200v", name, diags)
		}
	}
}

func TestLargeFlatFilesAreRead(t *testing.T) {
	const n = MaxOperators + 1
	brackets := strings.Repeat("[", n)
	for name, text := range map[string]string{
		"at the limit": "a = " + nested(MaxDepth, "[", "", "]"),
		"a list":       "a = [" + nested(n, "-1, ", "]", ""),
		"an object":    "a = {\n" + nested(n, "a : [-1] # note\n", "}", ""),
		"blocks":       nested(n, "a { b = c[-1] }\n", "", ""),
		"directives":   `a = "` + nested(2*MaxDepth, "%{ if a }${b}%{ else }c%{ endif }", `"`, ""),
		"text":         "# " + brackets + "\na = \"" + brackets + "\"\nb = <<E\n" + brackets + "\nE",
	} {
		if _, diags := Config([]byte(text+"\n"), "main.tf"); diags.HasErrors() {
			t.Errorf("%s: %v", name, diags)
		}
	}
	if _, diags := JSON([]byte(`{"a": "\"`+brackets+`"}`), "a"); diags.HasErrors() {
		t.Errorf("brackets in a JSON string: %v", diags)
	}
}

func TestHugeNumbersAreUnknown(t *testing.T) {
	for text, known := range map[string]bool{
		`5e8172635`: false, `5e-8172635`: false, `"a${5e8172635}"`: false, `{ 5e8172635 = 1 }`: false, `5e8172635 == 1`: false,
		`"a${"5e8172635" + 1}"`: false, `{ a = 1 }[5e8172635]`: false, `true ? 5e8172635 : "a"`: false,
		`1e308`: true, `1e-308`: true, `0`: true, `"5e8172635"`: true, `"5e8172635" == "a"`: true,
	} {
		expr, diags := Expression(text, "a")
		if diags.HasErrors() {
			t.Fatal(diags)
		}
		if value, _ := expr.Value(nil); value.IsWhollyKnown() != known {
			t.Errorf("%s: want known to be %t", text, known)
		}
	}
}
