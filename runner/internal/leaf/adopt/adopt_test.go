package adopt

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"gitlab.com/tfrun/tfrun/internal/testenv/gitlabci"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/templates"
)

func TestEveryStackKeepsItsState(t *testing.T) {
	known := func(path string, states ...string) Stack { return Stack{Path: path, States: states, StatesKnown: true} }
	for name, c := range map[string]struct {
		stacks []Stack
		want   []string
	}{
		"workspaces": {
			[]Stack{known("dns", "default"), {Path: "app", States: []string{"prod", "staging", "qa"}, StatesKnown: true, PerWorkspace: true, ReviewValues: true}},
			[]string{"project main default [dns] []", "production main prod [app] [project]", "staging staging  [app] []", "review [app]", "app: qa"},
		},
		"a folder for each environment, with no bucket to look in": {
			[]Stack{{Path: "envs/prod"}, {Path: "envs/staging"}, {Path: "envs/dev"}, {Path: "product", PerWorkspace: true}},
			[]string{
				"production main default [envs/prod] []", "production-production main production [product] []",
				"staging staging default [envs/staging] []", "staging-staging staging staging [product] []", "review []", "envs/dev",
			},
		},
		"names that need quoting": {
			[]Stack{known(`global/a: "b" [c]*`)},
			[]string{`project main  [global/a: "b" \[c\]\*] []`, "review []"},
		},
	} {
		layout := Arrange(c.stacks, "main", "staging")
		cfg, err := config.Parse([]byte(layout.Config("", "")), config.Overrides{})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		globs := func(patterns []config.Pattern) (all []string) {
			for _, p := range patterns {
				all = append(all, p.Glob)
			}
			return all
		}
		var got []string
		for _, w := range cfg.Workspaces {
			got = append(got, fmt.Sprintf("%s %s %s %v %v", w.Name, w.Branch, w.StateWorkspace, globs(w.Stacks), w.After))
		}
		got = append(append(got, fmt.Sprint("review ", globs(cfg.Review.Stacks))), layout.Unplaced...)
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: (-want +got)\n%s", name, diff)
		}
	}
}

func TestBranchNamesStayTextInThePipeline(t *testing.T) {
	got := Pipeline([]string{"main", "env/v1.0"}, "gitlab.example.com/tools/tfrun/tfrun@1", "image")
	for _, want := range []string{`long-lived-branches: "/^(main|env\\/v1\\.0)$/"`, `- component: "gitlab.example.com/tools/tfrun/tfrun@1"`} {
		if !strings.Contains(got, want) {
			t.Errorf("no %s in\n%s", want, got)
		}
	}
}

func TestGitLabAcceptsThePipeline(t *testing.T) {
	branches := []string{"main", "release/1.x", "a+b(c)", `quote"s`}
	for _, component := range []string{"", "gitlab.example.com/acme/tfrun/tfrun@1.0.0"} {
		copied := &fstest.MapFile{Data: []byte(templates.Component)}
		files := fstest.MapFS{"ci.yml": {Data: []byte(Pipeline(branches, component, "$TFRUN_IMAGE"))}, TemplateFile: copied, "templates/tfrun.yml": copied}
		if _, err := gitlabci.Pipelines(files, "ci.yml"); err != nil {
			t.Fatal(err)
		}
		pipeline, _ := gitlabci.Load(files, "ci.yml")
		for i, branch := range append(branches, "release/1ax") {
			jobs, err := pipeline.Pipeline(map[string]string{"CI_PIPELINE_SOURCE": "push", "CI_COMMIT_BRANCH": branch})
			if _, applies := jobs["tfrun apply"]; err != nil || applies != (i < len(branches)) {
				t.Errorf("%s has an apply job: %t (%v)", branch, applies, err)
			}
		}
	}
}
