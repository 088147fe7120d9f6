package config

import (
	"strings"
	"testing"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

func FuzzConfig(f *testing.F) {
	f.Add("bucket: state\nengine: tofu\nretire: [old]\nreview: {stacks: ['s/{a,b}/**'], ttl: 72h, max: 3}\n")
	f.Add("workspaces:\n  a: &a {branch: main, stacks: [s/*]}\n  b:\n    <<: *a\n    branch: b\n    after: [a]\n    promoted_from: a\n")
	f.Add("stacks:\n  s/a:\n    depends_on:\n    - !!str s/b\n? policy\n: {timeout: 1m}\n---\n")
	f.Add("review:\n  redeploy:\n  - ecs:\n      services: |\n        ecs.yaml\n      cluster: '${outputs[\"s/a\"].name}'\n")
	f.Fuzz(func(t *testing.T, text string) {
		_, err := Parse([]byte(text), Overrides{})
		if err != nil && (!strings.HasPrefix(err.Error(), File) || fault.Hint(err) == "") {
			t.Errorf("%q does not name the file, or has no hint", err)
		}
	})
}
