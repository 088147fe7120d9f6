package skip

import (
	"os"
	"testing"
	"testing/fstest"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend/kinds"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// The digest is stored, so it must stay that of all the upstreams' outputs in one map.
func TestEarlierWorkspacesAndOtherUpstreamsMakeOneDigest(t *testing.T) {
	state := func(output string) *fstest.MapFile {
		return &fstest.MapFile{Data: []byte(`{"lineage": "l", "outputs": {"name": {"value": "` + output + `"}}}`)}
	}
	root, code := t.TempDir(), &fstest.MapFile{Data: []byte("locals {}\n")}
	err := os.CopyFS(root, fstest.MapFS{
		"tfrun.yaml": {Data: []byte("stacks: {app: {depends_on: [db, net]}}\nworkspaces:\n" +
			"  one: {branch: master, stacks: [net]}\n  two: {branch: master, stacks: [db, app], after: [one]}\n")},
		"net/main.tf": code, "net/terraform.tfstate.d/one/terraform.tfstate": state("net"),
		"db/main.tf": code, "db/terraform.tfstate.d/two/terraform.tfstate": state("db"),
		"app/main.tf": code,
	})
	must(t, err)
	loader := &layout.Loader{Root: root}
	cfg, err := loader.LoadConfig(root)
	must(t, err)
	branch, err := loader.Branch(root, cfg, "master")
	must(t, err)
	work, err := workdir.Open(root)
	must(t, err)
	defer work.Close()
	opener := &storage.Opener{Backends: kinds.NewOpener(kinds.Surroundings{Root: root}), Work: work, Env: map[string]string{}, Masks: &report.Masks{}}

	// Each of the three waits for all before it.
	reader, before := &Reader{Storage: opener}, map[string]string{}
	for _, u := range branch.Units {
		opened, err := opener.Unit(t.Context(), storage.ToPreview, u)
		must(t, err)
		if got, err := reader.Upstreams(t.Context(), storage.ToPreview, opened); err != nil || got != record.DigestOf(before) {
			t.Errorf("%s has the digest %s (%v), want that of %v", u, got, err, before)
		}
		before[opened.State.ID()] = record.DigestOf(map[string]tfstate.Output{"name": {Value: u.Path()}})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
