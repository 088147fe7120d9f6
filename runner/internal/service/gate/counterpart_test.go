package gate

import (
	"fmt"
	"os"
	"testing"
	"testing/fstest"

	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
)

func TestCounterparts(t *testing.T) {
	const usesApp, usesDB = `module "m" { source = "../../modules/app" }`, `module "m" { source = "../../modules/db" }`
	tree := fstest.MapFS{}
	for name, text := range map[string]string{
		"modules/app/main.tf": "", "modules/db/main.tf": "",
		"both/dns/main.tf": usesDB, "prod/app/main.tf": usesApp, "prod/named/main.tf": usesApp, "prod/alone/main.tf": "",
		"staging/one/main.tf": usesApp, "staging/two/main.tf": usesApp, "staging/db/main.tf": usesDB,
		"tfrun.yaml": "stacks:\n  prod/named: {counterpart: staging/db}\nworkspaces:\n" +
			"  production: {branch: master, stacks: [both/*, prod/*]}\n  staging: {branch: staging, stacks: [both/*, staging/*]}\n",
	} {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	root := t.TempDir()
	if err := os.CopyFS(root, tree); err != nil {
		t.Fatal(err)
	}
	loader := &layout.Loader{Root: root}
	cfg, err := loader.LoadConfig(root)
	if err != nil {
		t.Fatal(err)
	}
	workspaces, err := loader.LongLived(root, cfg)
	if err != nil {
		t.Fatal(err)
	}

	production, index := workspaces[0], newCounterparts(workspaces[1:], cfg.Counterparts)
	for stack, want := range map[string]string{
		"both/dns":     "[both/dns in staging]",
		"prod/named":   "[staging/db in staging]",
		"prod/app":     "[staging/one in staging staging/two in staging]",
		"prod/alone":   "[]",
		"prod/retired": "[]",
	} {
		if got := fmt.Sprint(index.of(stack, production.Unit(stack))); got != want {
			t.Errorf("%s: got %s, want %s", stack, got, want)
		}
	}
}
