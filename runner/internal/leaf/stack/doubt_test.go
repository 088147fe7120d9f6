package stack

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

func TestDoubts(t *testing.T) {
	const secret = "-- s/app/terraform.tfvars --\nsecret = \"/hunter2\"\n"
	for _, c := range []struct {
		main, want string
		unbounded  bool
	}{
		{`locals { x = file(var.unset) }`, "path is computed", true},
		{`locals { x = [for k in r.r.keys : file("${path.module}/tpl/${k}.json")] }`, "path is computed", true},
		{`locals { x = fileset(path.module, var.unset) }`, "path is computed", true},
		{`locals { x = fileset(".", "{a,../b}/*") }`, "path is computed", true},
		{`locals { x = file(try(var.unset.a, "b")) }`, "path is computed", true},
		{`locals { x = file(var.unset...) }`, "path is computed", true},
		{`locals { x = file(local.x) }`, "path is computed", true},
		{`resource "r" "r" { x = "${path.module}/${var.unset}" }`, "path is computed", true},
		{`resource "r" "r" { x = var.unset ? "../a" : "../b" }`, "path is computed", true},
		{`resource "r" "r" { x = { a = "../a" }[var.unset] }`, "path is computed", true},
		{`resource "r" "r" { x = unheard_of(path.root) }`, "path is computed", true},
		{`resource "r" "r" { source_dir = var.unset }`, "path is computed", true},
		{`locals { x = templatestring(var.unset, {}) }`, "template is computed", true},
		{`module "m" { source = "../${var.unset}" }`, "source is computed", true},
		{`module "m" { source = "./" }`, "calls itself", true},
		{`data "external" "x" {}`, "runs a program", true},
		{`locals { x = [uuid(), file(var.unset)] }`, "path is computed", true},
		{`resource "google_storage_bucket_object" "r" { source = var.unset }`, "path is computed", true},
		{"resource \"google_compute_instance\" \"r\" {\n boot_disk { source = google_compute_disk.d.self_link }\n}", "", false},
		{`resource "local_file" "r" { filename = var.unset }`, "cannot tell where it writes", false},
		{`data "http" "x" {}`, "http data source", false},
		{"check \"c\" { \n data \"http\" \"x\" {}\n}", "http data source", false},
		{`resource "time_rotating" "x" {}`, "time_rotating", false},
		{`locals { x = timestamp() }`, "timestamp()", false},
		{`locals { x = plantimestamp() }`, "plantimestamp()", false},
		{`output "x" { value = bcrypt(var.secret) }`, "bcrypt()", false},
		{`locals { x = file(var.secret) }`, "out of the repository", false},
		{`locals { x = file("~/.ssh/id.pub") }`, "out of the repository", false},
		{`resource "r" "r" { x = "../../../x" }`, "out of the repository", false},
		{`module "m" { source = "../../../m" }`, "out of the repository", false},
		{`data "google_project" "x" { name = "${var.unset}.${var.secret}" }`, "", false},
		{`resource "r" "r" { x = "https://example.com/a/../b" }`, "", false},
	} {
		r := repo{main: c.main + "\nvariable \"unset\" {}\nvariable \"secret\" {}", files: secret}
		in := r.inputs(t, r.create(t))
		placed := strings.HasPrefix(in.Doubt, "s/app/main.tf:")
		if !strings.Contains(in.Doubt, c.want) || placed != (c.want != "") || in.Unbounded != c.unbounded || strings.Contains(in.Doubt, "hunter2") {
			t.Errorf("%s: got %q, unbounded %t", c.main, in.Doubt, in.Unbounded)
		}
		if in.Covers("any/file") != c.unbounded || in.Covers("s/app/env/production.tfvars") {
			t.Errorf("%s: covers too much or too little", c.main)
		}
	}
}

func TestOnlyPinnedRemoteModulesAreTrusted(t *testing.T) {
	for _, c := range []struct {
		source, version string
		pinned          bool
	}{
		{"acme/vpc/google", "1.2.3", true},
		{"gitlab.com/acme/vpc/google//sub", "= 1.2.3-rc.1", true},
		{"acme/vpc/google", "~> 1.2.3", false},
		{"acme/vpc/google", "", false},
		{"git::https://example.com/m.git//sub?depth=1&ref=v1.2.3", "", true},
		{"git@example.com:acme/m.git?ref=" + strings.Repeat("a1", 20), "", true},
		{"github.com/acme/m?ref=vpc/v1.2.3", "", true},
		{"github.com/acme/m?ref=v1", "", false},
		{"github.com/acme/m?ref=a1a1a1a", "", false},
		{"git::https://example.com/m.git?ref=release/1.2.3", "", false},
		{"git::https://example.com/m.git", "", false},
		{"https://example.com/m-1.2.3.zip", "1.2.3", false},
	} {
		r := repo{main: fmt.Sprintf("module \"m\" {\nsource = %q\nversion = %q\n}", c.source, c.version)}
		if in := r.inputs(t, r.create(t)); (in.Doubt == "") != c.pinned || in.Unbounded {
			t.Errorf("%s %s: got %q, unbounded %t", c.source, c.version, in.Doubt, in.Unbounded)
		}
	}
}

func TestDoubtsFromTheTree(t *testing.T) {
	for want, r := range map[string]repo{
		"s/app/out: a path or symlink leads out":   {main: "#", links: []string{"s/app/out", t.TempDir()}},
		"s/app/t:1: templates are nested too deep": {main: `locals { x = templatefile("t", {}) }`, files: "-- s/app/t --\n${templatefile(\"t\", {})}\n"},
		"s/app/t:2: a path is computed":            {main: `locals { x = templatefile("t", r.r) }`, files: "-- s/app/t --\n\n${file(name)}\n"},
		"too large to follow":                      {main: "locals {\nn = range(200)\nx = [for a in local.n : [for b in local.n : [for c in local.n : 1]]]\n}"},
	} {
		if got := r.inputs(t, r.create(t)).Doubt; !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestLargeInputsAreADoubt(t *testing.T) {
	r := repo{main: "#", files: "-- s/app/image --\n"}
	root := r.create(t)
	must(t, os.Truncate(root+"/s/app/image", MaxInputBytes+1))
	in := r.inputs(t, root)
	if _, err := in.Digest(); err != nil || !strings.Contains(in.Doubt, "too large") || in.Unbounded {
		t.Errorf("got %q, unbounded %t, %v", in.Doubt, in.Unbounded, err)
	}
}

func TestLimitsAreRefusedWithARemedy(t *testing.T) {
	root := tree(t, "-- large/main.tf --\n")
	must(t, os.Truncate(root+"/large/main.tf", MaxFileSize+1))
	for i := range MaxModuleDepth + 1 {
		write(t, root, fmt.Sprint(i, "/main.tf"), fmt.Sprintf(`module "m" { source = "../%d" }`, i+1))
	}
	for stackPath, want := range map[string]string{"large": "large/main.tf is larger than 64 MiB", "0": "the module 65 is nested more than 64 deep"} {
		if _, err := Load(root, stackPath, false); err == nil || err.Error() != want || fault.Hint(err) == "" {
			t.Errorf("got %v, want %q with a hint", err, want)
		}
	}
	if markUncertain := (repo{stack: "1"}).inputs(t, root).Doubt; markUncertain != "" {
		t.Errorf("at the limit: %s", markUncertain)
	}
}

func TestTooManyFilesAreADoubt(t *testing.T) {
	f := newFootprint(NewTree(tree(t, "-- s/a --\n-- s/b --\n"), false), "s", VarFileName("staging"))
	f.visited = MaxInputFiles - 1
	f.walk("s", false)
	if !f.unbounded || !strings.Contains(f.reason, "too many files") {
		t.Errorf("got %q, unbounded %t", f.reason, f.unbounded)
	}
}

func TestAModuleThatCallsItselfThroughASymlinkEnds(t *testing.T) {
	r := repo{main: `module "m" { source = "./self" }`, links: []string{"s/app/self", "."}}
	if in := r.inputs(t, r.create(t)); !in.Unbounded || !strings.Contains(in.Doubt, "calls itself") {
		t.Errorf("got %q, unbounded %t", in.Doubt, in.Unbounded)
	}
}
