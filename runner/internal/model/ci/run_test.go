package ci

import "testing"

func TestARunKeepsOneClientAndSoItsConnections(t *testing.T) {
	run := detect(t, "CI_COMMIT_BRANCH=staging CI_API_V4_URL=https://127.0.0.1/api/v4 GITLAB_TOKEN=token")
	first, _, err := run.Project(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if second, _, _ := run.Project(t.Context()); second != first {
		t.Error("the second call made another client")
	}
}
