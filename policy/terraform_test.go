package policy_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"gitlab.com/tfrun/tfrun/internal/testenv"
	"gitlab.com/tfrun/tfrun/policy"
)

func terraform(t testing.TB, dir, workspace string, args ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "bin/terraform"), args...)
	cmd.Dir = dir
	cmd.Env = append(testenv.OfflineEnv(t), "PATH="+os.Getenv("PATH"), "HOME="+dir,
		"GOOGLE_OAUTH_ACCESS_TOKEN=unused", "TF_WORKSPACE="+workspace, "TF_INPUT=0")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("terraform %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return out
}

// planIn plans with the real Google provider, and returns the plan's JSON.
func planIn(t testing.TB, dir, workspace string, args ...string) []byte {
	t.Helper()
	terraform(t, dir, "default", "init", "-no-color")
	terraform(t, dir, workspace, append([]string{"plan", "-no-color", "-refresh=false", "-out=plan"}, args...)...)
	return terraform(t, dir, workspace, "show", "-json", "plan")
}

// A fixture is an archive in testdata. Plans are slow, so each is made once.
type fixture struct {
	name string
	mu   sync.Mutex
	json []byte
}

var creates, deletes = &fixture{name: "create"}, &fixture{name: "delete"}

func (f *fixture) plan(t testing.TB) []byte {
	t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.json == nil {
		f.json = planIn(t, write(t, archive(t, f.name)), "default")
	}
	return f.json
}

func archive(t testing.TB, name string) *txtar.Archive {
	t.Helper()
	a, err := txtar.ParseFile(filepath.Join("testdata", name+".txtar"))
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func write(t testing.TB, a *txtar.Archive) string {
	t.Helper()
	dir := t.TempDir()
	if err := txtar.Write(a, dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func files(a *txtar.Archive) map[string][]byte {
	m := map[string][]byte{}
	for _, f := range a.Files {
		m[f.Name] = f.Data
	}
	return m
}

func load(t testing.TB, files map[string][]byte) *policy.Set {
	t.Helper()
	set, err := policy.Load(t.Context(), files)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func evaluate(t testing.TB, set *policy.Set, plan []byte, tier policy.Tier, settings policy.Settings) []policy.Finding {
	t.Helper()
	findings, err := set.Evaluate(t.Context(), plan, target(tier), settings)
	if err != nil {
		t.Fatal(err)
	}
	return findings
}

func target(tier policy.Tier) policy.Target {
	return policy.Target{Workspace: "live", Stack: "services/app", Branch: "master", Tier: tier}
}

var defaults = policy.Settings{MaxDeletes: policy.DefaultMaxDeletes}
