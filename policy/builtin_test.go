package policy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gitlab.com/tfrun/tfrun/internal/testenv"
	"gitlab.com/tfrun/tfrun/policy"
)

// wanted reads the "# want" comments of a fixture.
func wanted(t *testing.T, f *fixture, tier policy.Tier) []string {
	comment := regexp.MustCompile(`(?m)^# want (.*)\n(?:# )?resource "(\w+)" "(\w+)"`)
	var want []string
	for _, m := range comment.FindAllStringSubmatch(string(files(archive(t, f.name))["main.tf"]), -1) {
		for word := range strings.FieldsSeq(m[1]) {
			word = strings.TrimPrefix(word, string(tier)+"=")
			if !strings.Contains(word, "=") {
				want = append(want, m[2]+"."+m[3]+" "+word)
			}
		}
	}
	slices.Sort(want)
	return want
}

func TestBuiltInRules(t *testing.T) {
	t.Parallel()
	for _, f := range []*fixture{creates, deletes} {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			for _, tier := range []policy.Tier{policy.Production, policy.Staging, policy.Review} {
				var got []string
				for _, finding := range evaluate(t, load(t, nil), f.plan(t), tier, defaults) {
					got = append(got, fmt.Sprintf("%s %s:%s", finding.Address, finding.Level, finding.Rule))
					if strings.Contains(finding.Message, "s3cret") || !strings.Contains(finding.Message, "; ") {
						t.Errorf("message quotes a value, or has no remedy: %+v", finding)
					}
				}
				slices.Sort(got)
				if diff := cmp.Diff(wanted(t, f, tier), got); diff != "" {
					t.Errorf("%s (-want +got):\n%s", tier, diff)
				}
			}
		})
	}
}

func TestBuiltInListsTheRulesThatFire(t *testing.T) {
	t.Parallel()
	var got []string
	for _, f := range slices.Concat(
		evaluate(t, load(t, nil), creates.plan(t), policy.Review, defaults),
		evaluate(t, load(t, nil), deletes.plan(t), policy.Production, policy.Settings{}),
	) {
		got = append(got, f.Rule)
	}
	slices.Sort(got)
	if diff := cmp.Diff(slices.Sorted(slices.Values(policy.BuiltIn())), slices.Compact(got)); diff != "" {
		t.Error(diff)
	}
}

func TestDeleteLimit(t *testing.T) {
	t.Parallel()
	// Eight deletes and three replacements. The forgotten bucket is neither.
	for limit, want := range map[int]bool{0: true, 10: true, 11: false} {
		findings := evaluate(t, load(t, nil), deletes.plan(t), policy.Review, policy.Settings{MaxDeletes: limit})
		got := slices.ContainsFunc(findings, func(f policy.Finding) bool {
			return f.Rule == "delete-limit" && f.Level == policy.Deny && strings.Contains(f.Message, " 11 ")
		})
		if got != want {
			t.Errorf("limit %d: denied = %v, want %v", limit, got, want)
		}
	}
}

func TestThisRepositorysStacksPass(t *testing.T) {
	t.Parallel()
	for _, unit := range []policy.Target{
		{Stack: "global/project", Workspace: "project", Tier: policy.Production},
		{Stack: "services/comments", Workspace: "production", Tier: policy.Production},
		{Stack: "services/comments", Workspace: "staging", Tier: policy.Staging},
		{Stack: "services/comments", Workspace: "review-x", Tier: policy.Review},
	} {
		t.Run(unit.Workspace, func(t *testing.T) {
			t.Parallel()
			root := t.TempDir()
			for _, dir := range []string{"modules", unit.Stack} {
				if err := os.CopyFS(filepath.Join(root, dir), os.DirFS(filepath.Join(testenv.Root(t), dir))); err != nil {
					t.Fatal(err)
				}
			}
			dir := filepath.Join(root, unit.Stack)
			local := "terraform {\n  backend \"local\" {}\n}\n"
			if err := os.WriteFile(filepath.Join(dir, "local_override.tf"), []byte(local), 0o600); err != nil {
				t.Fatal(err)
			}
			var args []string
			if unit.Workspace != "project" {
				args = []string{"-var-file=env/" + string(unit.Tier) + ".tfvars"}
			}
			for _, f := range evaluate(t, load(t, nil), planIn(t, dir, unit.Workspace, args...), unit.Tier, defaults) {
				// These members hold the identity pool's name, which is unknown until the pool exists.
				awaitsPool := f.Level == policy.Warn && f.Rule == "public-grant" && strings.HasSuffix(f.Address, ` pipelines"]`)
				if !awaitsPool {
					t.Errorf("%+v", f)
				}
			}
		})
	}
}

// ownRules returns what tfrun reads when it runs in this repository.
func ownRules(t *testing.T) map[string][]byte {
	own := map[string][]byte{}
	err := filepath.WalkDir(".", func(name string, _ os.DirEntry, err error) error {
		if err == nil && policy.Reads(name) {
			own["policy/"+filepath.ToSlash(name)], err = os.ReadFile(name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return own
}

func TestBuiltInSourceIsTestedButNotEvaluated(t *testing.T) {
	t.Parallel()
	own := ownRules(t)
	set := load(t, own)
	if set.Custom() || len(set.Packages()) > 0 {
		t.Errorf("the built-in rules count as the repository's: %v", set.Packages())
	}
	if passed, err := set.Test(t.Context()); err != nil || passed == 0 {
		t.Errorf("Test() = %d, %v", passed, err)
	}

	own["policy/rules/deletes.rego"] = []byte("package tfrun.builtin\n\nabandoned(_) := true\n")
	want := evaluate(t, load(t, nil), deletes.plan(t), policy.Production, defaults)
	if diff := cmp.Diff(want, evaluate(t, load(t, own), deletes.plan(t), policy.Production, defaults)); diff != "" {
		t.Errorf("a repository changed the built-in rules:\n%s", diff)
	}
}
