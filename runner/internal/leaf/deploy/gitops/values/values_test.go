package values_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/gitops/values"
)

func write(name, text string, set map[string]string) (string, []values.Change, error) {
	settings, err := values.Parse(set)
	if err != nil {
		return "", nil, err
	}
	content, changes, err := values.Write(name, []byte(text), settings)
	return string(content), changes, err
}

func TestOnlyTheValueChanges(t *testing.T) {
	for _, c := range []struct{ name, before, key, value, after string }{
		{"new.yaml", "", "db.host", `"10.0.0.3"`, "db:\n  host: 10.0.0.3\n"},
		{"comments only.yaml", "# Ours\n---\n", "a", `1`, "# Ours\n---\na: 1\n"},
		{"comments.yaml", "# top\ndb:\n\n    host:   old  # why\n    # next\n    port: 1\n", "db.host", `"new"`, "# top\ndb:\n\n    host:   new  # why\n    # next\n    port: 1\n"},
		{"added.yaml", "db:\n    port: 1 # p\n\n# app\napp: x\n", "db.tls.on", `true`, "db:\n    port: 1 # p\n    tls:\n        \"on\": true\n\n# app\napp: x\n"},
		{"windows.yaml", "\ufeffé: ü\r\nb: 2", "c.d", `"no"`, "\ufeffé: ü\r\nb: 2\r\nc:\r\n  d: \"no\""},
		{"wide.yaml", "é: {ü: x, b: 'y'}\n", "é.b", `"it's"`, "é: {ü: x, b: 'it''s'}\n"},
		{"quotes.yaml", "a: \"x\\\"y\" # c\n", "a", `"z"`, "a: \"z\" # c\n"},
		{"number as text.yaml", "a: 3306\n", "a", `"3306"`, "a: \"3306\"\n"},
		{"same number.yaml", "a: 1.50\n", "a", `1.5`, "a: 1.50\n"},
		{"large number.yaml", "a: 9007199254740992\n", "a", `9007199254740993`, "a: 9007199254740993\n"},
		{"omitted.yaml", "a: # c\nb:\n", "a", `1`, "a: 1 # c\nb:\n"},
		{"omitted parent.yaml", "a: # c\nb:\n", "a.x", `1`, "a: # c\n  x: 1\nb:\n"},
		{"empty mapping.yaml", "a: {} # c\nb: 1\n", "a.x", `[1,{"k":"v","l":[]}]`, "a: # c\n  x:\n    - 1\n    - k: v\n      l: []\nb: 1\n"},
		{"list.yaml", "a: # c\n- 1\n- 2\n\nb: 1\n", "a", `["x"]`, "a: # c\n  - x\n\nb: 1\n"},
		{"emptied.yaml", "a: # c\n- 1\nb: 1\n", "a", `[]`, "a: [] # c\nb: 1\n"},
		{"flow list.yaml", "a: [1, # ]\n  2] # c\n", "a", `["x:y"]`, "a: [\"x:y\"] # c\n"},
		{"flow mapping.yaml", "a: {b: 1}\n", "a.c", `2`, "a: {b: 1, c: 2}\n"},
		{"position.yaml", "env:\n- name: A\n  value: x\n- name: B\n", "env.0.value", `"z"`, "env:\n- name: A\n  value: z\n- name: B\n"},
		{"literal.yaml", "ca: |\n  one\n  # two\nb: 1\n", "ca", `"a\nb\n"`, "ca: \"a\\nb\\n\"\nb: 1\n"},
		{"after literal.yaml", "ca: |\n  one\n  # two\n# end\n", "b", `1`, "ca: |\n  one\n  # two\nb: 1\n# end\n"},
		{"dotted.yaml", "notes:\n  a.io/b: x\n", `notes.a\.io/b`, `"z"`, "notes:\n  a.io/b: z\n"},
		{"empty documents.yaml", "---\n---\na: 1\n---\n", "b", `null`, "---\n---\na: 1\nb: null\n---\n"},
		{"merge.yaml", "d: &d {a: 1}\ne:\n  <<: *d\n", "e.a", `2`, "d: &d {a: 1}\ne:\n  <<: *d\n  a: 2\n"},
		{"text stays text.yaml", "a: x\n", "a", `"x\nb: *c # d"`, "a: \"x\\nb: *c # d\"\n"},
		{"new.json", "", "db.host", `"a<b"`, "{\n  \"db\": {\n    \"host\": \"a<b\"\n  }\n}\n"},
		{"changed.json", `{"z":1.0,  "a": [1, {"b" : 2 }]}`, "a.1.b", `"x"`, `{"z":1.0,  "a": [1, {"b" : "x" }]}`},
		{"added.json", "\ufeff{\r\n\t\"z\": 1\r\n}\r\n", "a.b", `2`, "\ufeff{\r\n\t\"z\": 1,\r\n\t\"a\": {\r\n\t\t\"b\": 2\r\n\t}\r\n}\r\n"},
		{"one line.json", `{"z": 1}`, "a.b", `2`, `{"z": 1, "a": {"b":2}}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, changes, err := write(c.name, c.before, map[string]string{c.key: c.value})
			if err != nil || got != c.after || (len(changes) == 0) != (c.before == c.after) {
				t.Errorf("got %q, %v, %v\nwant %q", got, changes, err, c.after)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ name, text, key, want string }{
		{"a.yaml", "a: 1\n---\nb: 1\n", "a", "a second document"},
		{"a.yaml", "a: [\n", "a", "reading a.yaml"},
		{"a.yaml", "a: 1\na: 3\n", "a", "already defined"},
		{"a.yaml", "a: &x 1\nb: *x\n", "a", "without changing other keys"},
		{"a.yaml", "a: &x {k: 1}\nb: *x\n", "b.c", "without changing other keys"},
		{"a.yaml", "a: text\n", "a.b", "a single value"},
		{"a.yaml", "a: [1]\n", "a.1", "no position"},
		{"a.yaml", "\xff\xfea\x00", "a", "not UTF-8"},
		{"a.yaml", "", "a..b", "empty part"},
		{"a.yaml", "", "z.b", "overlap"},
		{"a.json", "{}\n}", "a", "line 2"},
	} {
		_, _, err := write(c.name, c.text, map[string]string{c.key: "2", "z": "1"})
		if err == nil || !strings.Contains(err.Error(), c.want) || fault.Hint(err) == "" {
			t.Errorf("%s in %q: got %v, want %q and a hint", c.key, c.text, err, c.want)
		}
	}
}

func anyValue(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{rapid.String().AsAny(), rapid.Int64().AsAny(), rapid.Float64().AsAny(), rapid.Bool().AsAny(), rapid.Just[any](nil)}
	if depth > 0 {
		kinds = append(kinds, rapid.SliceOfN(anyValue(depth-1), 0, 3).AsAny(), rapid.MapOfN(rapid.StringN(0, 8, -1), anyValue(depth-1), 0, 3).AsAny())
	}
	return rapid.OneOf(kinds...)
}

func TestAnyValueReplacesAnyOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, file := range [][2]string{{"a.yaml", "a: 1 # kept\nb:\n  c: {x: 1}\n"}, {"a.json", "{\n \"kept\": 1\n}"}} {
			name, text := file[0], file[1]
			for i := range 4 {
				key := rapid.SampledFrom([]string{"a", "b.c.x", "b.d", "e.f"}).Draw(t, "key")
				value, _ := json.Marshal(anyValue(2).Draw(t, fmt.Sprint("value", i)))
				set := map[string]string{key: string(value)}
				next, _, err := write(name, text, set)
				if err != nil || !strings.Contains(next, "kept") {
					t.Fatalf("%v in %q gave %q, %v", set, text, next, err)
				}
				if _, changes, err := write(name, next, set); err != nil || len(changes) > 0 {
					t.Fatalf("%v again in %q gave %v, %v", set, next, changes, err)
				}
				text = next
			}
		}
	})
}
