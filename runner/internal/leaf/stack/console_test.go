package stack

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"gitlab.com/tfrun/tfrun/internal/testenv"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/hclread"
)

const consoleLocals = `
locals {
  m      = { a = "x", b = 1 }
  number = yamldecode("1")
  text   = yamldecode("a")
  set    = setintersection(["a", "b"])
  map    = tomap(yamldecode("{a: b}"))
}
`

// The engine knows the last four locals, and tfrun does not.
var consoleAtoms = []string{
	`null`, `0`, `1`, `10`, `-1`, `1.5`, `true`, `false`, `""`, `"a"`, `"b"`, `"1"`, `"true"`, `"a/b"`, `"/a/../b"`, `"~"`, `"%s"`, `"/a/"`,
	`[]`, `{}`, `["b", "a", "b"]`, `[10, 9]`, `[1, "a"]`, `[{ a = 1 }]`, `{ a = 1 }`, `tolist(["a"])`, `tolist([1])`, `toset(["b", "a"])`,
	`tomap({ a = "x" })`, `tomap({ a = 1 })`, `tostring(null)`, `tolist(null)`, `terraform.workspace`, `"main.txt"`,
	`local.m`, `local.m.absent`, `local.number`, `local.text`, `local.set`, `local.map`,
}

var consoleForms = []string{
	`[A, B]`, `[A, B][0]`, `{ a = A, b = B }`, `{ a = A, b = B }.a`, `{ (A) = B }`, `(A)[B]`, `(A).a`, `(A)[*]`, `(A)[*].a`, `"${A}/${B}"`, `"${A}"`,
	`(true ? A : B)`, `(false ? A : B)`, `(true ? A : B)`, `(false ? A : B)`, `(A ? B : C)`,
	`(A == B)`, `(A != B)`, `((A)[*] == A)`, `(A + B)`, `(A / B)`, `(A % B)`, `(A < B)`, `(A && B)`, `(A || B)`, `!(A)`, `-(A)`,
	`[for k, v in A : [k, v]]`, `[for v in A : B if C]`, `{ for v in A : v => B }`, `{ for k, v in A : v => k... }`,
	`"%{ for v in A }${v}%{ endfor }"`, `"%{ if A }${B}%{ endif }"`,
	`try(A, B)`, `lookup(A, "a")`, `lookup(A, "b", B)`, `coalesce(A, B)`, `length(A)`, `toset(A)`, `tolist([A, B])`, `concat(A, B)`, `merge(A, B)`,
	`templatefile("main.txt", { a = A })`, `templatefile("main.txt", { a = A, b = B })`,
}

// Each of these once had a wrong answer.
var consoleRegressions = []string{
	`lookup(local.m, "absent")`, `lookup(["a"], 0, "b")`, `lookup(tomap({ a = "x" }), "b", 1)`, `lookup(local.m, "a", local.m.absent)`,
	`coalesce(1, "a")`, `(true ? 1 : "a")`, `(true ? ["b", "a"] : local.set)`, `((true ? 1 : local.text) == 1)`, `(true ? "a" : [])`,
	`length([local.m.absent])`, `[local.m.absent, 1][1]`, `{ for v in [1, 1] : v => v }`, `(tolist(["a"])[*] == ["a"])`,
	`basename("a", "b")`, `abspath("/a/../b")`, `pathexpand("~")`, `max({ a = 1 }...)`, `fileset(".", "[")`,
	`contains([1], tolist(null))`, `element([1, {}], -1)`,
}

// A generator builds expressions from atoms, and from earlier ones that had a
// value. Wholly random ones would nearly all be ill-typed.
type generator struct {
	random           *rand.Rand
	functions, valid []string
}

func (g *generator) pick(from []string) string { return from[g.random.IntN(len(from))] }

func (g *generator) part() string {
	switch n := g.random.IntN(10); {
	case n == 0:
		return g.expression()
	case n < 5 && len(g.valid) > 0:
		return g.pick(g.valid)
	}
	return g.pick(consoleAtoms)
}

func (g *generator) expression() string {
	form := g.pick(consoleForms)
	if g.random.IntN(3) == 0 {
		form = g.pick(g.functions) + g.pick([]string{"(A)", "(A)", "(A, B)", "(A, B)", "(A, B, C)", "((A)...)"})
	}
	return strings.NewReplacer("A", g.part(), "B", g.part(), "C", g.part()).Replace(form)
}

// A claim is a value that tfrun says an expression has.
type claim struct {
	expr  string
	value cty.Value
	// tried is set if the claim is also that the engine does not fail on it.
	tried bool
}

// claimAbout returns the strongest claim that s makes about expr, if any.
func claimAbout(t *testing.T, s scope, expr string) (claim, bool) {
	for _, c := range []claim{{expr: `try(` + expr + `, "failed")`, tried: true}, {expr: expr}} {
		parsed, diags := hclread.Expression(c.expr, "generated")
		if diags.HasErrors() {
			t.Fatalf("%s: %v", c.expr, diags)
		}
		c.value = s.eval(parsed)
		if c.value.IsWhollyKnown() {
			return c, true
		}
	}
	return claim{}, false
}

// Set TFRUN_TEST_SEED to try other expressions.
func TestGeneratedExpressionsHaveTheEnginesValueOrNone(t *testing.T) {
	seed, _ := strconv.ParseUint(os.Getenv("TFRUN_TEST_SEED"), 10, 64)
	g := generator{random: rand.New(rand.NewPCG(seed, 0)), functions: append(slices.Sorted(maps.Keys(pure)),
		strings.Fields("try lookup coalesce length replace basename dirname abspath pathexpand file")...)}
	root := repo{main: consoleLocals, files: "-- s/app/main.txt --\n${a}%{ if false }${b}%{ endif }\n"}.create(t)
	s := load(t, root, false)
	evaluator := scope{instance: s.survey("default", "default")}

	var claims []claim
	for i := range 9000 {
		expr := g.expression()
		if i < len(consoleRegressions) {
			expr = consoleRegressions[i]
		}
		c, known := claimAbout(t, evaluator, expr)
		if known {
			claims = append(claims, c)
		}
		if known && len(expr) < 80 {
			g.valid = append(g.valid, expr)
		}
	}
	if len(claims) < 2000 {
		t.Fatalf("only %d expressions have a known value", len(claims))
	}

	for _, engine := range []string{"terraform", "tofu"} {
		for i, answer := range askConsole(t, engine, s.tree.onDisk(s.Path), claims) {
			c := claims[i]
			if answer == "" && !c.tried {
				continue // the plan fails, whatever tfrun thinks
			}
			plain, _ := c.value.UnmarkDeep()
			encoded, err := ctyjson.SimpleJSONValue{Value: plain}.MarshalJSON()
			must(t, err)
			if !sameJSON(string(encoded), answer, isUnconverted(c.value)) {
				t.Errorf("seed %d: %s: got %s, but %s gives %s", seed, c.expr, encoded, engine, answer)
			}
		}
	}
}

// askConsole returns the JSON of each claim's expression, or "" where the engine fails on it.
func askConsole(t *testing.T, engine, dir string, claims []claim) []string {
	var source strings.Builder
	for _, c := range claims {
		fmt.Fprintf(&source, "try(jsonencode(%s), \"\"),\n", c.expr)
	}
	write(t, dir, "claims.tf", "locals {\nanswers = [\n"+source.String()+"]\n}\n")
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "bin/"+engine), "console", "-no-color")
	cmd.Dir, cmd.Env = dir, append(testenv.OfflineEnv(t), "HOME="+t.TempDir())
	cmd.Stdin = strings.NewReader("jsonencode(local.answers)\n")
	printed, err := cmd.CombinedOutput()
	var encoded string
	var answers []string
	if err != nil || json.Unmarshal(printed, &encoded) != nil || json.Unmarshal([]byte(encoded), &answers) != nil || len(answers) != len(claims) {
		t.Fatalf("%s console: %v\n%.3000s", engine, err, printed)
	}
	return answers
}

// sameJSON compares two documents. With asText, 1 is the same as "1".
func sameJSON(a, b string, asText bool) bool {
	var decoded [2]any
	for i, document := range []string{a, b} {
		decoder := json.NewDecoder(strings.NewReader(document))
		decoder.UseNumber()
		if decoder.Decode(&decoded[i]) != nil {
			return false
		}
	}
	if asText {
		return fmt.Sprint(decoded[0]) == fmt.Sprint(decoded[1])
	}
	return reflect.DeepEqual(decoded[0], decoded[1])
}
