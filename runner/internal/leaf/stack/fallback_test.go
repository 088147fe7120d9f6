package stack

import "testing"

func TestTheFallbackOfATryThatMayFailIsAnInput(t *testing.T) {
	for first, fails := range map[string]bool{
		`lookup(local.map, terraform.workspace)`:    true,
		`lookup(local.map, "a", local.map.absent)`:  true,
		`length([local.map.absent])`:                true,
		`coalesce("a", local.map.absent)`:           true,
		`[r.r.list[0], "a"][1]`:                     true,
		`{ for v in ["a", "a"] : v => v }`:          true,
		`true ? "a" : []`:                           true,
		`lookup(local.map, "a")`:                    false,
		`lookup(local.map, terraform.workspace, 1)`: false,
		`upper(local.partly.a)`:                     false,
	} {
		r := repo{main: `locals {
  map    = { a = "small" }
  partly = { a = "small", b = r.r.id }
  early  = try(` + first + `, file("${path.module}/../../shared/size.txt"))
}`}
		if in := r.inputs(t, r.create(t)); in.Covers("shared/size.txt") != fails || in.Doubt != "" {
			t.Errorf("%s: want the fallback covered to be %t, and got the doubt %q", first, fails, in.Doubt)
		}
	}
}

// These are common, and must not start to read more, or to raise a doubt.
func TestAConditionDecidesWhatIsReadEvenBesideAnUnknownBranch(t *testing.T) {
	r := repo{main: `
locals {
  on     = terraform.workspace == "stage"
  zip    = local.on ? null : r.r.path
  config = merge({ dir = "../../read" }, local.on ? { id = r.r.id } : {})
  text   = local.on ? "a" : file("../../unread")
  list   = concat(["../../listed"], local.on ? [] : [r.r.id])
}
resource "r" "keyed" {
  for_each = toset(local.on ? [] : r.r.names)
  x        = file("../../unread")
}
resource "r" "counted" {
  count = local.on ? 0 : length(r.r.names)
  x     = file("../../unread")
}
resource "r" "always" {
  filename = local.zip
  x        = [file(local.config.dir), local.list, local.zip == null ? "" : file("../../unread")]
}`}
	in := r.inputs(t, r.create(t))
	if in.Doubt != "" || !in.Covers("read") || !in.Covers("listed") || in.Covers("unread") {
		t.Errorf("got the doubt %q, and the reads %v", in.Doubt, in.footprint.reads)
	}
}
