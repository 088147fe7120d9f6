package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gitlab.com/tfrun/tfrun/internal/testenv"
	"gitlab.com/tfrun/tfrun/runner"
)

var (
	skipSeed   = flag.Uint64("skip.seed", 1, "the first seed of TestNoSkippedUnitHasChanges")
	skipSeeds  = flag.Uint64("skip.seeds", 2, "how many repositories it generates")
	skipRounds = flag.Int("skip.rounds", 8, "how often it edits each")
)

// A way is one route by which a value reaches stack s. It writes the files, and
// returns the stack's expression for the value and the edit that changes it.
type way func(g *generated, s string) (expression string, edit func())

var ways = map[string]way{
	"its own file": func(g *generated, s string) (string, func()) {
		return "local.own", g.editable(s+"/own.tf", `locals { own = "%d" }`)
	},
	"a JSON file": func(g *generated, s string) (string, func()) {
		return "local.json", g.editable(s+"/more.tf.json", `{"locals": {"json": "%d"}}`)
	},
	"its var file": func(g *generated, s string) (string, func()) {
		g.write(s+"/size.tf", `variable "size" {}`)
		return "var.size", g.editable(s+"/env/staging.tfvars", `size = %d`)
	},
	"an automatic var file that comes and goes": func(g *generated, s string) (string, func()) {
		g.write(s+"/auto.tf", `variable "auto" { default = 0 }`)
		return "var.auto", g.toggle(s+"/x.auto.tfvars", "auto = 1")
	},
	"the environment": func(g *generated, s string) (string, func()) {
		name := "env_" + filepath.Base(s)
		g.write(s+"/env.tf", fmt.Sprintf(`variable %q { default = "" }`, name))
		return "var." + name, func() { g.variables["TF_VAR_"+name] += "x" }
	},
	"a module's module": func(g *generated, s string) (string, func()) {
		g.write(s+"/call.tf", `module "outer" { source = "../../modules/outer" }`)
		g.write("modules/outer/main.tf", "module \"inner\" { source = \"../inner\" }\noutput \"v\" { value = module.inner.v }")
		return "module.outer.v", g.editable("modules/inner/main.tf", `output "v" { value = %d }`)
	},
	"a file outside": func(g *generated, _ string) (string, func()) {
		return `filemd5("${path.module}/../../data/plain.txt")`, g.editable("data/plain.txt", "%d")
	},
	"a template's file": func(g *generated, _ string) (string, func()) {
		g.write("data/t.tpl", `${file("../../data/inner.txt")}`)
		return `templatefile("../../data/t.tpl", {})`, g.editable("data/inner.txt", "%d")
	},
	"a set of files": func(g *generated, _ string) (string, func()) {
		g.write("data/set/a.txt", "")
		return `fileset("../../data/set", "*.txt")`, g.toggle("data/set/b.txt", "")
	},
	"a file that may exist": func(g *generated, _ string) (string, func()) {
		return `fileexists("../../data/flag")`, g.toggle("data/flag", "")
	},
	"a linked source file": func(g *generated, s string) (string, func()) {
		g.link(s+"/linked.tf", "../../data/linked.hcl")
		return "local.linked", g.editable("data/linked.hcl", `locals { linked = %d }`)
	},
	"a link that is turned": func(g *generated, s string) (string, func()) {
		g.write("data/0", "0")
		g.write("data/1", "1")
		turns := 0
		turn := func() { turns++; g.link(s+"/current", fmt.Sprint("../../data/", turns%2)) }
		turn()
		return `file("current")`, turn
	},
	"a file that it keeps": func(g *generated, s string) (string, func()) {
		g.write(s+"/kept.tf", "resource \"local_file\" \"kept\" {\n  filename = \"kept.txt\"\n  content = \"kept\"\n}")
		g.write(".gitignore", "kept.txt")
		return "0", func() { g.write(s+"/kept.txt", "edited") }
	},
	"a file named like a state": func(g *generated, s string) (string, func()) {
		return `[for f in fileset("t", "*") : filemd5("t/${f}")]`, g.editable(s+"/t/terraform.tfstate.tpl", "%d")
	},
	"a computed path": func(g *generated, _ string) (string, func()) {
		return `file("../../data/${yamldecode("computed")}.txt")`, g.editable("data/computed.txt", "%d")
	},
	"an upstream": func(g *generated, s string) (string, func()) {
		g.write(s+"/up.tf", `data "terraform_remote_state" "base" {
  backend   = "local"
  workspace = terraform.workspace
  config    = { workspace_dir = "../base/terraform.tfstate.d" }
}`)
		return "data.terraform_remote_state.base.outputs.v", g.editable("services/base/main.tf", `output "v" { value = %d }`)
	},
}

type generated struct {
	*testing.T
	dir       string
	env       []string
	variables map[string]string
	edits     int
}

func (g *generated) must(err error) {
	g.Helper()
	if err != nil {
		g.Fatal(err)
	}
}

func (g *generated) place(name string) string {
	name = filepath.Join(g.dir, name)
	g.must(os.MkdirAll(filepath.Dir(name), 0o755))
	return name
}

func (g *generated) write(name, text string) {
	g.must(os.WriteFile(g.place(name), []byte(text+"\n"), 0o644))
}

func (g *generated) link(name, target string) {
	_ = os.Remove(g.place(name))
	g.must(os.Symlink(target, g.place(name)))
}

func (g *generated) editable(name, format string) (edit func()) {
	edit = func() { g.edits++; g.write(name, fmt.Sprintf(format, g.edits)) }
	edit()
	return edit
}

func (g *generated) toggle(name, text string) func() {
	return func() {
		if os.Remove(g.place(name)) != nil {
			g.write(name, text)
		}
	}
}

func (g *generated) git(args ...string) {
	if out, err := gitCommand(g.dir, args...).CombinedOutput(); err != nil {
		g.Fatalf("git %q: %v\n%s", args, err, out)
	}
}

func (g *generated) runner(out *bytes.Buffer) *runner.Runner {
	env := slices.Clone(g.env)
	for name, value := range g.variables {
		env = append(env, name+"="+value)
	}
	r, err := runner.New(g.Context(), runner.Options{Dir: g.dir, Env: env, Stdout: out})
	g.must(err)
	return r
}

// plan returns each stack's status.
func (g *generated) plan(o runner.PlanOptions) map[string]string {
	var out bytes.Buffer
	o.JSON = true
	_, err := g.runner(&out).Plan(g.Context(), o)
	g.must(err)
	var report struct {
		Units []struct{ Stack, Status string }
	}
	g.must(json.Unmarshal(out.Bytes(), &report))
	statuses := map[string]string{}
	for _, u := range report.Units {
		statuses[u.Stack] = u.Status
	}
	return statuses
}

func (g *generated) apply() {
	// A dependent whose upstream has changed is refused until it is planned again.
	err := g.runner(&bytes.Buffer{}).Apply(g.Context(), runner.ApplyOptions{Yes: true})
	if err != nil && !strings.Contains(err.Error(), "no longer those shown") {
		g.Fatal(err)
	}
}

// TestNoSkippedUnitHasChanges edits generated repositories at random, presses
// the button only sometimes, and has real Terraform plan whatever was skipped.
func TestNoSkippedUnitHasChanges(t *testing.T) {
	t.Parallel()
	for seed := *skipSeed; seed < *skipSeed+*skipSeeds; seed++ {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			g := &generated{T: t, dir: t.TempDir(), variables: map[string]string{}}
			g.env = append(testenv.OfflineEnv(t), "HOME="+t.TempDir(),
				"PATH="+filepath.Dir(testenv.Tool(t, "bin/terraform"))+string(os.PathListSeparator)+os.Getenv("PATH"))

			// Every way is used once, by one of the stacks.
			names := slices.Sorted(maps.Keys(ways))
			random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
			edits, inputs := map[string]func(){}, map[string][]string{}
			for _, name := range names {
				s := fmt.Sprint("services/s", random.IntN(5))
				expression, edit := ways[name](g, s)
				edits[name], inputs[s] = edit, append(inputs[s], expression)
			}
			for s, expressions := range inputs {
				g.write(s+"/main.tf", "resource \"terraform_data\" \"x\" {\n  input = ["+strings.Join(expressions, ", ")+"]\n}")
			}
			g.git("init", "--quiet", "--initial-branch=staging")
			commit := func() { g.git("add", "--all"); g.git("commit", "--quiet", "--allow-empty", "--message=edit") }
			commit()
			for range 2 { // the first time, the upstream's reader is deferred
				g.plan(runner.PlanOptions{})
				g.apply()
			}

			skips := 0
			for round := range *skipRounds {
				edited := []string{names[2*round%len(names)], names[(2*round+1)%len(names)]}
				for _, name := range edited {
					edits[name]()
				}
				commit()
				var skipped []string
				for s, status := range g.plan(runner.PlanOptions{}) {
					if status == "skipped" {
						skipped = append(skipped, s)
					}
				}
				if random.IntN(3) > 0 {
					g.apply()
				}
				skips += len(skipped)
				if len(skipped) == 0 {
					continue
				}
				for s, status := range g.plan(runner.PlanOptions{All: true, Preview: true, Stacks: skipped}) {
					if status != "no-changes" {
						t.Fatalf("after editing %q, %s was skipped, but its plan has the status %s", edited, s, status)
					}
				}
			}
			if skips == 0 {
				t.Error("nothing was ever skipped")
			}
		})
	}
}
