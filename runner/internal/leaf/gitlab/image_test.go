package gitlab

import (
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var pinned = "registry.example.com/acme/infra@sha256:" + strings.Repeat("a", 64)

func TestJobImages(t *testing.T) {
	including := func(image string) string {
		return "include:\n  - local: .gitlab/tfrun.yml\n    inputs: {image: '" + image + "'}\n"
	}
	own := func(name, unset string) []Image { return []Image{{Name: name, Unset: unset, InOwnRegistry: true}} }
	for text, want := range map[string][]Image{
		including(pinned):                                          {{Name: pinned, Pinned: true, InOwnRegistry: true}},
		including("$FROM_SETTINGS"):                                {{Name: pinned, Pinned: true, InOwnRegistry: true}},
		including("$TFRUN_IMAGE"):                                  {{Name: "$TFRUN_IMAGE", Unset: "TFRUN_IMAGE"}},
		including("${CI_REGISTRY_IMAGE}/tfrun:1"):                  own("$CI_REGISTRY_IMAGE/tfrun:1", "CI_REGISTRY_IMAGE"),
		including("$CI_REGISTRY/$CI_PROJECT_PATH"):                 own("$CI_REGISTRY/$CI_PROJECT_PATH", "CI_REGISTRY"),
		including("example.com:5050/acme/infra:1"):                 own("example.com:5050/acme/infra:1", ""),
		including("example.com/acme/infra-images:1"):               {{Name: "example.com/acme/infra-images:1"}},
		including("$A") + "variables: {A: '$CI_REGISTRY_IMAGE:1'}": own("$CI_REGISTRY_IMAGE:1", "CI_REGISTRY_IMAGE"),
		"\ufeffinclude: /ci/more.yml\r\n":                          {{Name: "more:1"}},
		"include: {component: host/acme/tfrun/tfrun@1, inputs: {image: a}}\ntfrun apply: {image: {name: b}}": {{Name: "a"}, {Name: "b"}},
		"include: [{local: other.yml, inputs: {image: a}}]\ntest: {image: golang}":                           nil,
	} {
		files := fstest.MapFS{
			PipelineFile:        {Data: []byte(text)},
			".gitlab/tfrun.yml": {Data: []byte("spec: {inputs: {image: {}}}\n---\n.tfrun:\n  image: $[[ inputs.image ]]\n")},
			"ci/more.yml":       {Data: []byte(including("more:1") + "  - ci/more.yml\n")},
		}
		got, err := JobImages(files, map[string]string{"FROM_SETTINGS": pinned}, "Acme/Infra")
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s\ngot %+v (%v), want %+v", text, got, err, want)
		}
	}
}

func TestThisRepositoryRunsOnTheImageThatAMaintainerPins(t *testing.T) {
	got, err := JobImages(os.DirFS("../../../.."), map[string]string{"TFRUN_IMAGE": pinned}, "acme/infra")
	if err != nil || len(got) != 1 || !got[0].Pinned {
		t.Errorf("got %+v, %v", got, err)
	}
}
