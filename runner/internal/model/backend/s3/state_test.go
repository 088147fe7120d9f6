package s3

import (
	"net/http"
	"strings"
	"testing"

	"gitlab.com/tfrun/tfrun/internal/testenv"
	"gitlab.com/tfrun/tfrun/internal/testenv/servers"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
)

func TestCreatingAWorkspaceKeepsItsStateWhereConditionsAreIgnored(t *testing.T) {
	server := servers.StartAWS(t, "b")
	server.IgnoreConditions(http.MethodPut)
	server.PutObject(t, "b", "env:/staging/app.tfstate", []byte("state"))
	env := map[string]string{}
	for _, variable := range append(testenv.OfflineEnv(t), server.Env()...) {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	bucket, err := (&Buckets{}).Open(t.Context(), "b", nil, env)
	if err != nil {
		t.Fatal(err)
	}
	place := tfstate.Backend{Type: tfstate.S3, Bucket: "b", Prefix: "app.tfstate", WorkspacePrefix: "env:"}
	for workspace, want := range map[string]string{"staging": "state", "production": ""} {
		s := plainState(bucket.State(place, workspace))
		if err := s.CreateWorkspace(t.Context()); err != nil {
			t.Fatal(err)
		}
		if got, err := s.Read(t.Context()); err != nil || got.Revision == store.Absent || string(got.Data) != want {
			t.Errorf("%s has %+v (%v), want %q", workspace, got, err, want)
		}
	}
}
