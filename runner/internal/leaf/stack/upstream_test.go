package stack

import (
	"slices"
	"testing"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
)

func TestUpstreams(t *testing.T) {
	gcs := func(bucket, workspace string) Upstream {
		return Upstream{Backend: tfstate.Backend{Type: tfstate.GCS, Bucket: bucket, Prefix: "s/net"}, Workspace: workspace, GuessedBucket: bucket == ""}
	}
	local := func(workspace string) Upstream {
		return Upstream{Backend: tfstate.Backend{Type: tfstate.Local, Prefix: "s/net"}, Workspace: workspace}
	}
	guessed := gcs("b", "")
	guessed.GuessedWorkspace = true
	for _, c := range []struct {
		backend, workspace, config string
		// stack is the upstream in any workspace, and unit the one in staging.
		stack, unit   Upstream
		markUncertain bool
	}{
		{"gcs", "null", `{ bucket = "b", prefix = "/s/net/" }`, gcs("b", "default"), gcs("b", "default"), false},
		{"gcs", "terraform.workspace", `local.config`, gcs("b", ""), gcs("b", "stage"), false},
		{"gcs", `"${local.own}"`, `{ bucket = local.config.bucket, prefix = "s/${local.name}" }`, gcs("b", ""), gcs("b", "stage"), false},
		{"gcs", `"project"`, `{ bucket = var.bucket, prefix = "s/net" }`, gcs("", "project"), gcs("given", "project"), false},
		{"gcs", `"project"`, `{ bucket = "b-${local.own}", prefix = "s/net" }`, gcs("", "project"), gcs("b-stage", "project"), false},
		{"gcs", `"project"`, `{ bucket = var.unset, prefix = "s/net" }`, gcs("", "project"), Upstream{}, true},
		{"gcs", `local.own == "production" ? "a" : "b"`, `local.config`, guessed, gcs("b", "b"), true},
		{"gcs", `var.unset`, `local.config`, guessed, Upstream{}, true},
		{"gcs", "null", `{ bucket = "b", prefix = var.unset }`, Upstream{}, Upstream{}, true},
		{"s3", "null", `local.config`, Upstream{}, Upstream{}, true},
		{"local", "local.own", `{ workspace_dir = "../net/terraform.tfstate.d" }`, local(""), local("stage"), false},
		{"local", "null", `{ path = "${path.module}/../net/terraform.tfstate.d/${local.own}/terraform.tfstate" }`, local(""), local("stage"), false},
		{"local", "null", `{ path = "../net/terraform.tfstate" }`, local("default"), local("default"), false},
		{"local", "null", `{ path = "../net/other.json" }`, Upstream{}, Upstream{}, true},
	} {
		r := repo{main: `
variable "bucket" { default = "given" }
variable "unset" {}
locals {
  own    = terraform.workspace
  name   = "net"
  config = { bucket = "b", prefix = "s/net" }
}
data "terraform_remote_state" "x" {
  backend   = "` + c.backend + `"
  workspace = ` + c.workspace + `
  config    = ` + c.config + `
}`}
		root := r.create(t)
		s, in := load(t, root, false), r.inputs(t, root)
		only := func(u Upstream) []Upstream {
			return slices.DeleteFunc([]Upstream{u}, func(u Upstream) bool { return u == Upstream{} })
		}
		if !slices.Equal(s.Upstreams, only(c.stack)) || !slices.Equal(in.Upstreams, only(c.unit)) || (in.Doubt != "") != c.markUncertain || in.Unbounded {
			t.Errorf("%s, %s: stack %#v, unit %#v, doubt %q", c.workspace, c.config, s.Upstreams, in.Upstreams, in.Doubt)
		}
	}
}

func TestUpstreamsFollowModuleArguments(t *testing.T) {
	s := load(t, tree(t, `
-- s/app/main.tf --
module "read" {
  for_each = toset(["a", "b"])
  source   = "../../m"
  prefix   = each.key
}
-- m/main.tf --
variable "prefix" { type = string }
data "terraform_remote_state" "x" {
  backend = "gcs"
  config  = { bucket = "b", prefix = var.prefix }
}
`), false)
	if len(s.Upstreams) != 2 || s.Upstreams[0].Backend.Prefix != "a" || s.Upstreams[1].Backend.Prefix != "b" {
		t.Errorf("got %#v", s.Upstreams)
	}
}
