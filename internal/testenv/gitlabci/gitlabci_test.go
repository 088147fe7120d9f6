package gitlabci

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"
)

func TestVerdicts(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/verdicts.txtar")
	if err != nil {
		t.Fatal(err)
	}
	files := fstest.MapFS{}
	for _, file := range archive.Files {
		files[file.Name] = &fstest.MapFile{Data: file.Data}
	}
	for _, file := range archive.Files[1:] {
		want, _, _ := strings.Cut(strings.TrimPrefix(string(file.Data), "# "), "\n")
		got := "accepted"
		if _, err := Load(files, file.Name); err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", file.Name, got, want)
		}
	}
}

func TestPipelinesThatCannotBeCreated(t *testing.T) {
	for text, want := range map[string]string{
		"a: {script: [a], rules: [{if: $NEVER}]}\nb: {script: [a], needs: [a]}": "does not exist in the pipeline",
		"a: {script: [a], parallel: 51}\nb: {script: [a], needs: [a]}":          "can only need 50",
		"a: {script: [a], environment: $UNSET}":                                 "environment_creation_failure",
	} {
		config, err := Load(fstest.MapFS{"ci.yml": {Data: []byte(text)}}, "ci.yml")
		if err != nil {
			t.Fatal(err)
		}
		if _, err := config.Pipeline(nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %q", text, err, want)
		}
	}
}

func TestExpressions(t *testing.T) {
	variables := map[string]string{"BRANCH": "release/1", "EMPTY": ""}
	for expression, want := range map[string]bool{
		`$BRANCH`:                           true,
		`$EMPTY`:                            false,
		`$EMPTY == null`:                    false,
		`$UNSET == null`:                    true,
		`$UNSET !~ /^master$/`:              true,
		`$BRANCH =~ /^release\/\d$/`:        true,
		`"1" != "1"`:                        false,
		`$BRANCH || $UNSET && $UNSET`:       true,
		`($BRANCH || $UNSET) && $UNSET`:     false,
		`$UNSET == $BRANCH || "a" == 'a'  `: true,
	} {
		if got, err := (rule{If: expression}).matches(variables); got != want || err != nil {
			t.Errorf("%s is %t (%v), want %t", expression, got, err, want)
		}
	}
}
