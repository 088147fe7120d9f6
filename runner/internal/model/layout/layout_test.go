package layout

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

const gcsBackend = "terraform {\n  backend \"gcs\" {}\n}\n"

func load(t *testing.T, files map[string]string) (Branch, error) {
	t.Helper()
	root, tree := t.TempDir(), fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(root, tree); err != nil {
		t.Fatal(err)
	}
	loader := &Loader{Root: root, Env: map[string]string{"TFRUN_BUCKET": "state"}}
	cfg, err := loader.LoadConfig(root)
	if err != nil {
		t.Fatal(err)
	}
	if err := loader.Check(root, cfg); err != nil {
		return Branch{}, err
	}
	return loader.Branch(root, cfg, "master")
}

func reading(prefix string) string {
	return gcsBackend + `data "terraform_remote_state" "up" {
  backend   = "gcs"
  workspace = terraform.workspace
  config    = { bucket = "state", prefix = "` + prefix + `" }
}`
}

func TestUnitsComeAfterTheirUpstreams(t *testing.T) {
	branch, err := load(t, map[string]string{
		"services/app/main.tf":    reading("services/db"),
		"services/broken/main.tf": "resource {",
		"services/db/main.tf":     gcsBackend,
		"global/project/main.tf":  gcsBackend,
	})
	const want = "[global/project in project services/db in production services/app in production services/broken in production]"
	if got := fmt.Sprint(branch.Units); err != nil || got != want {
		t.Fatalf("got %s (%v), want %s", got, err, want)
	}
	app, broken := branch.Units[2], branch.Units[3]
	if app.Err() != nil || broken.Err() == nil {
		t.Errorf("the errors are %v and %v; only the broken stack should have one", app.Err(), broken.Err())
	}

	// Ordering some of them again must leave the originals alone.
	if _, err := Order([]*Unit{app}); err != nil || len(app.Upstreams()) != 2 {
		t.Errorf("%s now waits for %v (%v)", app, app.Upstreams(), err)
	}
}

func TestAWorkspaceSharesOneGroupOfEarlierUnits(t *testing.T) {
	branch, err := load(t, map[string]string{
		"services/app/main.tf": reading("services/db"), "services/db/main.tf": gcsBackend,
		"global/dns/main.tf": gcsBackend, "global/iam/main.tf": gcsBackend,
	})
	if err != nil {
		t.Fatal(err)
	}
	dns, db, app := branch.Units[0], branch.Units[2], branch.Units[3]
	if dns.Earlier() != nil || db.Earlier() != app.Earlier() || len(db.Earlier().Units()) != 2 {
		t.Errorf("the groups are %v, %v and %v", dns.Earlier(), db.Earlier(), app.Earlier())
	}
	var set UpstreamSet
	const want = "[global/dns in project global/iam in project] [services/db in production] []"
	if got := fmt.Sprint(set.Add(db), set.Add(app), set.Add(app)); got != want || set.Has(app) {
		t.Errorf("the set gained %s, want %s", got, want)
	}
}

func TestLayoutsThatWouldDoHarmAreRefused(t *testing.T) {
	onePrefix := "terraform {\n  backend \"gcs\" { prefix = \"one\" }\n}\n"
	for want, files := range map[string]map[string]string{
		"both keep their state in gs://state/one": {"services/a/main.tf": onePrefix, "services/b/main.tf": onePrefix},
		"the stacks wait for each other":          {"services/a/main.tf": reading("services/b"), "services/b/main.tf": reading("services/a")},
		"each other: a in one -> b in two -> a in one": {
			"a/main.tf": gcsBackend, "b/main.tf": gcsBackend,
			"tfrun.yaml": "stacks: {a: {depends_on: [b]}}\nworkspaces:\n  one: {branch: master, stacks: [a]}\n  two: {branch: master, stacks: [b], after: [one]}\n",
		},
		"the workspaces one and two would share the default state of app": {
			"app/main.tf": gcsBackend,
			"tfrun.yaml": "workspaces:\n" +
				"  one: {branch: master, stacks: [app], state_workspace: default}\n" +
				"  two: {branch: staging, stacks: [app], state_workspace: default}\n",
		},
		"envs/prod in one and envs/staging in two would share one state, gs://state/one/default": {
			"envs/prod/main.tf": onePrefix, "envs/staging/main.tf": onePrefix,
			"tfrun.yaml": "workspaces:\n" +
				"  one: {branch: master, stacks: [envs/prod], state_workspace: default}\n" +
				"  two: {branch: staging, stacks: [envs/staging], state_workspace: default}\n",
		},
		"the workspaces one and two would share the one state of app": {
			"app/main.tf": "terraform {\n  backend \"gcs\" { bucket = \"own\" }\n}\n",
			"tfrun.yaml": "workspaces:\n" +
				"  one: {branch: master, stacks: [app], bucket: first}\n" +
				"  two: {branch: staging, stacks: [app], bucket: second, state_workspace: one}\n",
		},
		`the pattern "ap" matches no stack`: {"app/main.tf": gcsBackend, "tfrun.yaml": "workspaces:\n  one: {branch: master, stacks: [ap]}\n"},
	} {
		if _, err := load(t, files); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
