package plan

import (
	"encoding/json"
	"strings"
	"testing"
)

func outlineOf(t *testing.T, changes string) *Outline {
	t.Helper()
	d, err := Parse([]byte(`{"format_version": "1.2", "resource_changes": [` + changes + `]}`))
	if err != nil {
		t.Fatal(err)
	}
	// As it is stored and read back.
	var o Outline
	data, err := json.Marshal(d.Outline())
	if err == nil {
		err = json.Unmarshal(data, &o)
	}
	if err != nil {
		t.Fatal(err)
	}
	return &o
}

func TestCompare(t *testing.T) {
	entry := func(address, actions, before, after, unknown string) string {
		return `{"address": "` + address + `", "change": {"actions": [` + actions + `], "before": ` + before + `, "after": ` + after + `, "after_unknown": ` + unknown + `}}`
	}
	update := func(before, after, unknown string) string { return entry("a.x", `"update"`, before, after, unknown) }
	one, two := entry("a.x", `"create"`, `null`, `{"n": 1}`, `{}`), entry("a.y", `"delete"`, `{"n": 1}`, `null`, `{}`)
	for name, c := range map[string]struct{ was, now, want string }{
		"order":               {one + "," + two, two + "," + one, ""},
		"a late read":         {one, one + "," + entry("data.a.z", `"read"`, `null`, `{}`, `{}`), ""},
		"more":                {one, one + "," + two, "a.y: was no change, now delete"},
		"less":                {one + "," + two, two, "a.x: was create, now no change"},
		"replacement order":   {entry("a.x", `"create","delete"`, `{}`, `{}`, `{}`), entry("a.x", `"delete","create"`, `{}`, `{}`, `{}`), "a.x: was create then delete, now delete then create"},
		"value":               {update(`{"n": 1}`, `{"n": 2}`, `{}`), update(`{"n": 1}`, `{"n": 3}`, `{}`), "a.x: another value for n"},
		"type":                {update(`{"n": 1}`, `{"n": 2}`, `{}`), update(`{"n": 1}`, `{"n": "2"}`, `{}`), "a.x: another value for n"},
		"an unchanged value":  {update(`{"n": 1, "etag": "a"}`, `{"n": 2, "etag": "a"}`, `{}`), update(`{"n": 1, "etag": "b"}`, `{"n": 2, "etag": "b"}`, `{}`), ""},
		"a further change":    {update(`{"n": 1, "m": 1}`, `{"n": 2, "m": 1}`, `{}`), update(`{"n": 1, "m": 5}`, `{"n": 2, "m": 1}`, `{}`), "a.x: another value for m"},
		"a removed key":       {update(`{"t": {"a": 1, "k": 1}}`, `{"t": {"a": 2, "k": 1}}`, `{}`), update(`{"t": {"a": 1, "k": 1}}`, `{"t": {"a": 2}}`, `{}`), "a.x: another value for t"},
		"a removed element":   {update(`{"t": [1, 2]}`, `{"t": [3, 2]}`, `{}`), update(`{"t": [1, 2]}`, `{"t": [3]}`, `{}`), "a.x: another value for t"},
		"unknown, then known": {update(`{"t": null}`, `{}`, `{"t": true}`), update(`{"t": null}`, `{"t": {"k": [1]}}`, `{}`), ""},
		"beside an unknown": {
			update(`{"t": null}`, `{"t": {"k": 1}}`, `{"t": {"u": true}}`), update(`{"t": null}`, `{"t": {"k": 2, "u": 1}}`, `{}`), "a.x: another value for t",
		},
		"a name that starts alike": {update(`{}`, `{"id2": 1}`, `{"id": true}`), update(`{}`, `{"id2": 2}`, `{"id": true}`), "a.x: another value for id2"},
	} {
		var got []string
		same := func(s string) string { return s }
		for _, d := range Compare(outlineOf(t, c.was), outlineOf(t, c.now), same) {
			got = append(got, d.Describe(same))
		}
		if text := strings.Join(got, "; "); text != c.want {
			t.Errorf("%s: got %q, want %q", name, text, c.want)
		}
	}
}
