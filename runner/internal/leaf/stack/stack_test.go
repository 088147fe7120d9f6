package stack

import (
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
)

func tree(t *testing.T, files string) string {
	t.Helper()
	root := t.TempDir()
	if err := txtar.Write(txtar.Parse([]byte(files)), root); err != nil {
		t.Fatal(err)
	}
	return root
}

func load(t *testing.T, root string, tofu bool) *Stack {
	t.Helper()
	s, err := Load(root, "s/app", tofu)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestFindTakesOnlyFoldersWithSource(t *testing.T) {
	root := tree(t, `
-- s/b/main.tf.json --
-- s/a/main.tf --
-- s/a/.terraform/modules/m/main.tf --
-- s/docs/README.md --
-- s/editor/.#main.tf --
-- s/file.tf --
`)
	for glob, want := range map[string][]string{"s/*": {"s/a", "s/b"}, "s/**": {"s", "s/a", "s/b"}, "none/*": nil} {
		if got, err := Find(root, glob); err != nil || !slices.Equal(got, want) {
			t.Errorf("Find(%q) = %q, %v; want %q", glob, got, err, want)
		}
	}
}

func TestTheBackendIsTheOneThatTheEngineReads(t *testing.T) {
	root := tree(t, `
-- s/app/a_override.tf.json --
{"terraform": {"backend": {"gcs": {"prefix": "override"}}}}
-- s/app/main.tf --
terraform {
  backend "s3" {}
}
-- s/app/override.tf --
terraform {
  backend "gcs" { prefix = "/" }
}
-- s/app/override.tofu --
terraform {
  backend "gcs" { bucket = "own" }
}
`)
	expect := func(tofu bool, want map[string]string) {
		t.Helper()
		if got := load(t, root, tofu).Backend; got.Type != tfstate.GCS || !maps.Equal(got.Settings, want) {
			t.Errorf("got %+v, want gcs with %v", got, want)
		}
	}
	expect(false, map[string]string{"prefix": "/"})
	expect(true, map[string]string{"bucket": "own"})
	if err := os.Remove(root + "/s/app/override.tf"); err != nil {
		t.Fatal(err)
	}
	expect(false, map[string]string{"prefix": "override"})
}

func TestVersionsComeFromModulesAndTheNearestFile(t *testing.T) {
	s := load(t, tree(t, `
-- .terraform-version --
1.5.0
-- s/.terraform-version --
`+"\ufeff# pinned\r\n1.9.8\r\n"+`
-- s/app/main.tf --
terraform { required_version = ">= 1.4" }
module "m" { source = "../../m" }
-- m/main.tf --
terraform {
  required_version = "< 2"
  backend "s3" {}
}
module "loop" { source = "./" }
`), false)
	version, file := s.PinnedVersion(".terraform-version")
	if !slices.Equal(s.RequiredVersions, []string{">= 1.4", "< 2"}) || version != "1.9.8" || file != "s/.terraform-version" || s.Backend != nil {
		t.Errorf("got %+v, pinned to %q by %s", s, version, file)
	}
}

func TestSecretsComeFromEverySource(t *testing.T) {
	got := load(t, tree(t, `
-- s/app/main.tf --
variable "a" {
  sensitive = true
  default   = "default"
}
variable "once" { ephemeral = true }
variable "public" {}
module "m" {
  source = "./m"
  token  = var.unmarked
  key    = "literal"
  name   = var.public
}
variable "unmarked" { default = "passed" }
-- s/app/m/main.tf --
variable "token" { sensitive = true }
variable "key" { sensitive = true }
variable "name" {}
-- s/app/terraform.tfvars --
a      = { nested = ["tfvars", 4217] }
public = "no"
-- s/app/x.auto.tfvars.json --
{"once": "auto"}
-- s/app/env/review.tfvars --
a = "review"
-- s/app/env/production.tfvars --
a = "no"
`), false).Secrets("review-topic", map[string]string{"TF_VAR_a": `["env"]`, "TF_VAR_public": "no"})
	slices.Sort(got)
	if want := []string{"4217", `["env"]`, "auto", "default", "env", "literal", "passed", "review", "tfvars"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
