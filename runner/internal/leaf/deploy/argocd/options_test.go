package argocd

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestASyncLeavesIgnoredFieldsAlone(t *testing.T) {
	const ignoring = `"ignoreDifferences":[{"kind":"Service"}],`
	for spec, want := range map[string]struct {
		options string
		warns   bool
	}{
		`"syncPolicy":{}`:            {"", false},
		ignoring + `"syncPolicy":{}`: {"RespectIgnoreDifferences=true", false},
		ignoring + `"syncPolicy":{"syncOptions":["RespectIgnoreDifferences=false"]}`: {"RespectIgnoreDifferences=false", false},
		ignoring + `"syncPolicy":{"syncOptions":["ServerSideApply=true"]}`:           {"ServerSideApply=true RespectIgnoreDifferences=true", false},
		`"syncPolicy":{"syncOptions":["ServerSideApply=true"]}`:                      {"ServerSideApply=true", true},
	} {
		var app application
		if err := json.Unmarshal([]byte(`{"spec":{`+spec+`},"status":{"resources":[{"group":"argoproj.io","kind":"Rollout"}]}}`), &app); err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(app.syncOptions(), " "); got != want.options || (app.selectorWarning() != "") != want.warns {
			t.Errorf("%s gives the options %q and the warning %q", spec, got, app.selectorWarning())
		}
	}
}
