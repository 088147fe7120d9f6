package stack

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

const hugeKey = "5e8172635"

func TestASecretThatLooksLikeAHugeNumberIsKeptAsText(t *testing.T) {
	r := repo{main: "variable \"key\" { sensitive = true }", files: `
-- s/app/terraform.tfvars --
key = ["beside", 5e8172635, 5e-8172635, "a${5e8172635}", 1e3]
-- s/app/a.auto.tfvars.json --
{"key": ["json", 5e8172635]}
`}
	got := load(t, r.create(t), false).Secrets("staging", map[string]string{"TF_VAR_key": hugeKey})
	slices.Sort(got)
	// The masks are also told that the items of a variable called key are passwords.
	labels := []string{"\x00password\x001000", "\x00password\x00beside", "\x00password\x00json"}
	if want := slices.Concat(labels, []string{"1000", hugeKey, "beside", "json"}); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestHugeNumbersAreNeverWrittenOut(t *testing.T) {
	const variables = `
variable "text" {}
variable "number" { type = number }
variable "numbers" { type = set(number) }
`
	env := map[string]string{"TF_VAR_text": hugeKey, "TF_VAR_number": hugeKey, "TF_VAR_numbers": `["` + hugeKey + `"]`}
	for _, expr := range []string{
		hugeKey, `var.number`, `tolist(var.numbers)[0]`, `tonumber(var.text)`, `var.text + 1`, `var.text % 7`, `max(var.text)`,
		`jsondecode("[${var.text}]")[0]`, `format("%d", var.text)`, `format("%999999999d", 1)`, `1e1000 * 1e1000`,
	} {
		r := repo{main: variables + "locals { x = file(" + expr + ") }", env: env}
		if in := r.inputs(t, r.create(t)); !strings.Contains(in.Doubt, computedPath) {
			t.Errorf("%s: got the doubt %q", expr, in.Doubt)
		}
	}
	r := repo{main: variables + `locals { x = file("../../${var.text}") }`, env: env}
	if in := r.inputs(t, r.create(t)); in.Doubt != "" || !in.Covers(hugeKey) {
		t.Errorf("as text, it is not followed: %q", in.Doubt)
	}
	root := tree(t, `
-- s/app/main.tf.json --
{"terraform": {"backend": {"gcs": {"prefix": 5e8172635, "bucket": "a${5e8172635}", "impersonate_service_account_delegates": [5e8172635]}}}}
`)
	if got := load(t, root, false).Backend.Computed; len(got) != 3 {
		t.Errorf("the computed settings are %q", got)
	}
}

func TestDeeplyNestedFilesAreRefused(t *testing.T) {
	deep := strings.Repeat("[", 300_000) + strings.Repeat("]", 300_000)
	for name, text := range map[string]string{
		"deep.tf": "locals { a = " + deep + " }", "deep.tf.json": `{"locals": {"a": ` + deep + "}}",
		"terraform.tfvars": "a = " + deep, "env/staging.tfvars.json": `{"a": ` + deep + "}",
	} {
		root := repo{main: "#"}.create(t)
		write(t, root, "s/app/"+name, text)
		_, err := Load(root, "s/app", false)
		if want := "s/app/" + name + ":1: it is nested more than 1000 deep"; err == nil || err.Error() != want || fault.Hint(err) == "" {
			t.Errorf("got %v, want %q with a hint", err, want)
		}
	}
}

func TestWhatIsTooDeepToEvaluateIsADoubt(t *testing.T) {
	deep := strings.Repeat("[", 300_000)
	var chain strings.Builder
	for i := range maxNesting + 1 {
		fmt.Fprintf(&chain, "a%d = local.a%d\n", i, i+1)
	}
	for want, r := range map[string]repo{
		"too large to follow":   {main: "locals {\n" + chain.String() + "}"},
		"template is too large": {main: `locals { x = templatefile("t", {}) }`, files: "-- s/app/t --\n${" + deep},
		"pattern is too large":  {main: `locals { x = fileset(".", "` + strings.Repeat("{a,b}", 30) + `") }`},
		computedPath:            {main: "variable \"v\" { type = any }\nlocals { x = file(var.v) }", env: map[string]string{"TF_VAR_v": deep}},
	} {
		if in := r.inputs(t, r.create(t)); !in.Unbounded || !strings.Contains(in.Doubt, want) {
			t.Errorf("got %q, want %q", in.Doubt, want)
		}
	}
}

func TestPatternsThatExpandTooFarAreRefused(t *testing.T) {
	root := t.TempDir()
	for glob, want := range map[string]string{
		strings.Repeat("{a,b}", 10):                  "",
		strings.Repeat(`[{,}]`, 30):                  "expands to more than 1024",
		strings.Repeat(`\{a,b\}`, 30):                "",
		"{" + strings.Repeat("a,", 1023) + "b}":      "",
		strings.Repeat("{a,b}", 11):                  "expands to more than 1024",
		strings.Repeat("{a,b}", 100):                 "expands to more than 1024",
		"{a," + strings.Repeat("{a,{b,c}}", 7) + "}": "expands to more than 1024",
		strings.Repeat("**/a/", 9):                   "** more than 8 times",
		strings.Repeat("{a}", 2000):                  "longer than 4096 bytes",
	} {
		_, err := Find(root, glob)
		if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || fault.Hint(err) == "") {
			t.Errorf("%.40s: got %v, want %q", glob, err, want)
		}
	}
}
