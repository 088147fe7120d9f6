package policy_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"gitlab.com/tfrun/tfrun/policy"
)

func TestManual(t *testing.T) {
	page, err := os.ReadFile("../docs/reference/policy.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, id := range policy.BuiltIn() {
		if !strings.Contains(string(page), "| `"+id+"` |") {
			t.Errorf("the table of rules lacks %s", id)
		}
	}

	guide, err := os.ReadFile("../docs/guides/write-a-rule.md")
	if err != nil {
		t.Fatal(err)
	}
	examples := map[string][]byte{}
	for _, m := range regexp.MustCompile("(?s)```rego\n# (\\S+)\n(.*?)```").FindAllSubmatch(guide, -1) {
		examples[string(m[1])] = m[2]
	}
	if passed, err := load(t, examples).Test(t.Context()); passed != 1 || err != nil {
		t.Errorf("the examples' Test() = %d, %v", passed, err)
	}
}
