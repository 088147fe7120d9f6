package values_test

import (
	"testing"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

func FuzzWrite(f *testing.F) {
	f.Add(false, "# top\ndb:\n  host: old # why\n  ports: [1, {a: 'b'}]\n", "db.ports.1.a", `"new"`)
	f.Add(false, "a: &a !!map\r\n  b: |\r\n    text\r\nc:\r\n- <<: *a\r\n? d\r\n", `a.b\.c`, `{"x": [1e3, null]}`)
	f.Add(false, "---\na:\n", "a.b", `5e8172635`)
	f.Add(true, "{\n  \"a\": [1, {\"b\": null}]\n}\n", "a.1.c", `[true]`)
	f.Fuzz(func(t *testing.T, isJSON bool, text, key, value string) {
		name := "a.yaml"
		if isJSON {
			name = "a.json"
		}
		set := map[string]string{key: value}
		written, _, err := write(name, text, set)
		if err != nil {
			if fault.Hint(err) == "" {
				t.Errorf("%q has no hint", err)
			}
			return
		}
		if again, changes, err := write(name, written, set); err != nil || len(changes) > 0 || again != written {
			t.Errorf("writing to %q again gave %q, %v, %v", written, again, changes, err)
		}
	})
}
