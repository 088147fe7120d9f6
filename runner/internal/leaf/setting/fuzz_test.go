package setting

import (
	"encoding/json"
	"strings"
	"testing"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
)

func FuzzTemplate(f *testing.F) {
	f.Add(`app-${workspace}-$${HOME}`)
	f.Add(`${outputs["s/a"].db.port + 5e8172635}`)
	f.Add(`${[for k, v in outputs["s/a"].login : "${k}=${v}"]}`)
	f.Add(`%{ if workspace == "a" }${outputs["s/a"].db.hosts[*]}%{ else }${outputs["s/a"].login.password}%{ endif }`)
	// No template can spell the password, since it is longer than those tried.
	password := strings.Repeat("é!", 2000)
	outputs := map[string]tfstate.Output{
		"db":    {Value: map[string]any{"port": 3306, "hosts": []any{"a", nil}}},
		"login": {Value: map[string]any{"password": password}, Sensitive: true},
	}
	scope := Scope{Workspace: "staging", Outputs: func(string) (map[string]tfstate.Output, error) { return outputs, nil }}
	f.Fuzz(func(t *testing.T, template string) {
		template = template[:min(len(template), 1000)]
		text, sensitive, err := scope.JSON(template)
		if err != nil {
			return
		}
		if !json.Valid([]byte(text)) {
			t.Errorf("%q is not JSON", text)
		}
		if strings.Contains(text, password) && !sensitive {
			t.Error("the password is in a result that is not sensitive")
		}
		if _, sensitiveAsText, err := scope.Text(template); err == nil && sensitiveAsText != sensitive {
			t.Error("it is sensitive in only one of text and JSON")
		}
	})
}
