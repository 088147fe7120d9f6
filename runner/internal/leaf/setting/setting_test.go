package setting

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
)

func TestTemplates(t *testing.T) {
	var outputs map[string]tfstate.Output
	if err := json.Unmarshal([]byte(`{
		"db": {"value": {"host": "10.0.0.1", "port": 3306, "replica": null}},
		"odd": {"value": "${workspace}\n"},
		"login": {"value": {"password": "hunter2"}, "sensitive": true}
	}`), &outputs); err != nil {
		t.Fatal(err)
	}
	scope := Scope{Workspace: "staging", Outputs: func(string) (map[string]tfstate.Output, error) { return outputs, nil }}
	for template, want := range map[string]string{
		`app-${workspace}`:                               `"app-staging" false`,
		`$${HOME}`:                                       `"${HOME}" false`,
		`${outputs["s/a"].db.port}`:                      `3306 false`,
		`${outputs["s/a"].db.replica}`:                   `null false`,
		`${outputs["s/a"].db}`:                           `{"host":"10.0.0.1","port":3306,"replica":null} false`,
		`${outputs["s/a"].odd}`:                          `"${workspace}\n" false`,
		`user:${outputs["s/a"].login.password}`:          `"user:hunter2" true`,
		`${outputs["s/a"].login.password == "" ? 1 : 2}`: `2 true`,
		`${outputs["s/a"].dbb}`:                          `attribute named "dbb"`,
		`${outputs["s/a"]}`:                              `needs a stack and an output`,
		`${outputs.a.b}`:                                 `needs a stack and an output`,
		`a${5e8172635}`:                                  `too many digits`,
		`${"5e8172635" * 1}`:                             `too many digits`,
		"${" + strings.Repeat("[", 300_000):              `nested more than 1000 deep`,
		`${HOME}`:                                        `there is no "HOME"`,
		`${file("x")}`:                                   `may not be called`,
		`${workspace`:                                    `Unclosed`,
	} {
		text, sensitive, err := scope.JSON(template)
		if got := fmt.Sprint(text, " ", sensitive); err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %s and %v, want %s", template, got, err, want)
		}
	}
	if text, _, err := scope.Text(`${outputs["s/a"].db.replica}`); err == nil {
		t.Errorf("a null became the text %q", text)
	}
}
