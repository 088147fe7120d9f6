package stack

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	ctyjson "github.com/zclconf/go-cty/cty/json"
	"pgregory.net/rapid"

	"gitlab.com/tfrun/tfrun/internal/testenv"
)

// A wrong value would cover the wrong file with no doubt raised.
func TestKnownValuesAreTheEngines(t *testing.T) {
	exprs := []string{
		`[path.module, path.root, path.cwd, abspath("../x"), terraform.workspace]`,
		`module.linked.where`, `module.linked.given`, `module.many[*].given`,
		`fileset(path.module, "d/**")`, `fileset("d", "{a,b}.txt")`, `fileset("../app/d/sub", "../*")`, `fileset("none", "*")`,
		`file("none/../d/a.txt")`, `templatefile("t.tpl", { all = { b = 1, a = true } })`,
		`[basename("a/b/"), dirname("a/b/"), dirname("a"), basename("")]`,
		`[replace("a.b", ".", "/"), replace("a1", "/([0-9])/", "-$1"), replace("a/b", "/", "-")]`,
		`[coalesce(null, "", "x"), lookup({ a = 1 }, "b", 2), lookup({ a = 1 }, "a"), length({ a = 1 })]`,
		`[try(var.typed.none, var.typed["dir"]), try(var.typed.names[3], "x"), var.typed]`,
		`{ for k, v in toset(["b", "a"]) : "all" => "${k}${v}"... if v != "c" }`,
		`[for i, v in reverse(split(",", "a,b")) : format("%02d-%s", i + 1, upper(v))]`,
		`[{ a = 1 }[*].a, null[*], "x"[*], merge([{ a = 1 }, { a = 2 }]...), 1.50, "${1.50}x", !true || -1 < 0]`,
	}
	main := `
variable "typed" { type = object({ dir = optional(string, "x"), names = set(string) }) }
module "linked" {
  source = "../link"
  value  = null
}
module "many" {
  source = "../link"
  count  = 2
  value  = count.index
}
`
	for i, expr := range exprs {
		main += fmt.Sprintf("output \"o%d\" { value = %s }\n", i, expr)
	}
	r := repo{main: main, links: []string{"s/link", "../real/m"}, files: `
-- real/m/main.tf --
variable "value" {
  type     = string
  default  = "default"
  nullable = false
}
module "next" { source = "../n" }
output "where" { value = [path.module, module.next.where] }
output "given" { value = var.value }
-- real/n/main.tf --
output "where" { value = path.module }
-- s/app/terraform.tfvars --
typed = { names = ["loses"] }
-- s/app/a.auto.tfvars --
typed = { names = [2, 1, 2] }
-- s/app/t.tpl --
%{ for k, v in all ~} ${k}=${v}%{ if k == "a" },%{ endif }%{ endfor }
-- s/app/d/a.txt --
a
-- s/app/d/.hidden --
-- s/app/d/sub/b.txt --
`}
	for _, engine := range []string{"terraform", "tofu"} {
		s := load(t, r.create(t), engine == "tofu")
		var printed []byte
		for _, args := range []string{"init", "apply -auto-approve", "output -json"} {
			cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "bin/"+engine), strings.Fields(args)...)
			cmd.Dir, cmd.Env = s.tree.onDisk(s.Path), append(testenv.OfflineEnv(t), "HOME="+t.TempDir(), "PATH="+os.Getenv("PATH"))
			var err error
			if printed, err = cmd.CombinedOutput(); err != nil {
				t.Fatalf("%s %s: %v\n%s", engine, args, err, printed)
			}
		}
		var outputs map[string]struct{ Value any }
		must(t, json.Unmarshal(printed, &outputs))

		root := scope{instance: s.survey("default", "default")}
		for i, expr := range exprs {
			name := fmt.Sprint("o", i)
			value, _ := root.argument(s.module.named["output."+name], "value").UnmarkDeep()
			encoded, err := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
			var got any
			if err != nil || json.Unmarshal(encoded, &got) != nil || !reflect.DeepEqual(got, outputs[name].Value) {
				t.Errorf("%s: got %s, %v; %s gives %v", expr, encoded, err, engine, outputs[name].Value)
			}
		}
	}
}

// Marked, null, unknown and ill-typed values must not make cty panic.
func TestNoExpressionHidesAReadBesideIt(t *testing.T) {
	atoms := []string{
		`null`, `1`, `true`, `"a"`, `"../a"`, `[]`, `{}`, `path.module`, `terraform.workspace`, `r.r.id`,
		`data.archive_file.z`, `toset([path.root])`, `tostring(null)`,
	}
	forms := []string{
		`[A, B]`, `{ a = A, b = B }`, `{ (A) = B }`, `(A)[B]`, `(A).a`, `(A)[*].a`, `"${A}/${B}"`, `(A ? B : A)`, `(A == B)`, `(A + B)`,
		`[for k, v in A : [k, v, B]]`, `{ for k, v in A : k => v... if B }`, `"%{ for v in A }${v}%{ endfor }"`,
	}
	functions := append(slices.Sorted(maps.Keys(pure)), strings.Fields(
		"try lookup coalesce length replace basename dirname abspath file fileset templatefile templatestring")...)
	var expression func(t *rapid.T, depth int) string
	expression = func(t *rapid.T, depth int) string {
		if depth == 0 {
			return rapid.SampledFrom(atoms).Draw(t, "atom")
		}
		form := rapid.SampledFrom(forms).Draw(t, "form")
		if rapid.Bool().Draw(t, "call") {
			form = rapid.SampledFrom(functions).Draw(t, "function") + rapid.SampledFrom([]string{"(A)", "(A, B)", "(A, B, A)", "((A)...)"}).Draw(t, "arguments")
		}
		part := func() string { return expression(t, rapid.IntRange(0, depth-1).Draw(t, "depth")) }
		return strings.NewReplacer("A", part(), "B", part()).Replace(form)
	}
	types := []string{"any", "string", "set(any)", "list(string)", "map(any)", `object({ a = optional(any, 1) })`, `map(object({ a = optional(list(any), []) }))`}
	root := t.TempDir()
	rapid.Check(t, func(rt *rapid.T) {
		write(t, root, "s/app/main.tf", fmt.Sprintf("module \"m\" {\nsource = \"./m\"\nv = %s\n}", expression(rt, 3)))
		write(t, root, "s/app/m/main.tf", fmt.Sprintf(`
variable "v" { type = %s }
resource "r" "r" { x = [var.v, file("../../read")] }
resource "r" "each" { for_each = var.v }
data "terraform_remote_state" "x" {
  backend   = "gcs"
  workspace = var.v
  config    = var.v
}`, rapid.SampledFrom(types).Draw(rt, "type")))
		if !load(t, root, false).Inputs("staging", "staging").footprint.reads["read"] {
			rt.Fatal("the read was missed")
		}
	})
}
