package plan

import (
	"fmt"
	"strings"
	"testing"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/mask"
)

// generated returns a plan in which half the resources are new, and half get a new password.
func generated(size int) []byte {
	const marks = `{"password": true, "labels": {}, "ports": [false, false]}`
	var planned, prior, changes []string
	for i := range size {
		values := func(age string) string {
			return fmt.Sprintf(`{"name": "name-%d", "password": "%s-password-%[1]d", "labels": {"team": "comments"}, "ports": [80, 443], "note": null}`, i, age)
		}
		resource := func(age string) string {
			return fmt.Sprintf(`{"address": "a.b[%d]", "mode": "managed", "values": %s, "sensitive_values": %s}`, i, values(age), marks)
		}
		change := `"actions": ["create"], "before": null, "before_sensitive": false, "after_unknown": {"id": true}`
		if i%2 == 0 {
			change = fmt.Sprintf(`"actions": ["update"], "before": %s, "before_sensitive": %s, "after_unknown": {}`, values("old"), marks)
			prior = append(prior, resource("old"))
		}
		planned = append(planned, resource("new"))
		changes = append(changes, fmt.Sprintf(`{"address": "a.b[%d]", "change": {%s, "after": %s, "after_sensitive": %s}}`, i, change, values("new"), marks))
	}
	return fmt.Appendf(nil, `{"format_version": "1.2", "planned_values": {"root_module": {"resources": [%s]}},
	  "resource_changes": [%s], "prior_state": {"values": {"root_module": {"resources": [%s]}}}}`,
		strings.Join(planned, ","), strings.Join(changes, ","), strings.Join(prior, ","))
}

// The time for each resource should be the same at both sizes.
func BenchmarkLargePlan(b *testing.B) {
	for _, size := range []int{5_000, 50_000} {
		text := generated(size)
		d, err := Parse(text)
		if err != nil {
			b.Fatal(err)
		}
		var m mask.Masker
		m.Add(d.Secrets...)
		measure := func(name string, step func()) {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					step()
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/resource")
			})
		}
		measure("Parse", func() { _, _ = Parse(text) })
		measure("Mentions", func() { Mentions(text, "/builds/acme/platform") })
		measure("Changes", func() { d.Changes(&m, true) })
		measure("Outline", func() { d.Outline() })
	}
}
