package gitlab

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/internal/testenv"
)

var project = strconv.Itoa(testenv.Project)

func newServer(t *testing.T) (*testenv.GitLab, *Client) {
	t.Helper()
	server := testenv.NewGitLab()
	t.Cleanup(server.Close)
	server.PutMergeRequest(testenv.MergeRequest{IID: 1, State: "opened"})
	client, err := NewClient(server.APIURL, "TOKEN", map[string]string{"TOKEN": testenv.APIToken})
	if err != nil {
		t.Fatal(err)
	}
	return server, client
}

func text(body string) func(int) string { return func(int) string { return body } }

func expectNote(t *testing.T, server *testenv.GitLab, ending string) {
	t.Helper()
	if notes := server.Notes(1, testenv.Bot); len(notes) != 1 || !strings.HasSuffix(notes[0], "-->\n"+ending) {
		t.Errorf("the notes are %.200q, want one that ends in %.20q", notes, ending)
	}
}

func TestOneNoteWhateverBecomesOfThePOST(t *testing.T) {
	for name, f := range map[string]testenv.Fault{
		"reply dropped":     {TakesEffect: true},
		"502 after writing": {TakesEffect: true, Status: http.StatusBadGateway},
		"502 before":        {Status: http.StatusBadGateway},
		"rate limited":      {Status: http.StatusTooManyRequests, RetryAfter: "0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, client := newServer(t)
			f.Request, f.Times = "^POST", 1
			server.Inject(f)
			if err := client.UpsertNote(t.Context(), Posting{Project: project, IID: 1, Stamp: Stamp{Pipeline: 1, Commit: "a"}}, text("plan")); err != nil {
				t.Fatal(err)
			}
			expectNote(t, server, "plan")
			if requests := strings.Join(server.Requests(), "\n"); strings.Contains(requests, "DELETE") {
				t.Errorf("a duplicate was posted:\n%s", requests)
			}
		})
	}
}

func TestTheNoteIsFoundPastAnEmptyPage(t *testing.T) {
	server, client := newServer(t)
	for i := range 230 {
		server.AddNote(1, testenv.Bot+1, "comment", i >= 100 && i < 200)
	}
	for _, body := range []string{"first", "second"} {
		if err := client.UpsertNote(t.Context(), Posting{Project: project, IID: 1, Stamp: Stamp{Pipeline: 1, Commit: "a"}}, text(body)); err != nil {
			t.Fatal(err)
		}
	}
	expectNote(t, server, "second")
}

func TestDuplicatesOfRacingJobsAreMergedIntoTheNewest(t *testing.T) {
	server, client := newServer(t)
	for _, pipeline := range []int{1, 3, 2} {
		server.AddNote(1, testenv.Bot, fmt.Sprintf(markerFormat, pipeline, "a", false)+strconv.Itoa(pipeline), false)
	}
	if err := client.UpsertNote(t.Context(), Posting{Project: project, IID: 1, Stamp: Stamp{Pipeline: 2, Commit: "a"}}, text("again")); !errors.Is(err, ErrSuperseded) {
		t.Errorf("got %v", err)
	}
	expectNote(t, server, "3")
}

func TestJobsThatPostAtOnceLeaveOneNote(t *testing.T) {
	server, client := newServer(t)
	var jobs sync.WaitGroup
	for range 8 {
		jobs.Go(func() {
			if err := client.UpsertNote(t.Context(), Posting{Project: project, IID: 1, Stamp: Stamp{Pipeline: 1, Commit: "a"}}, text("plan")); err != nil {
				t.Error(err)
			}
		})
	}
	jobs.Wait()
	expectNote(t, server, "plan")
}

func TestANoteAtTheLimitIsTaken(t *testing.T) {
	server, client := newServer(t)
	body := strings.Repeat("x", NoteLimit)
	if err := client.UpsertNote(t.Context(), Posting{Project: project, IID: 1, Stamp: Stamp{Pipeline: 1 << 62, Commit: strings.Repeat("f", 64)}}, text(body)); err != nil {
		t.Fatal(err)
	}
	expectNote(t, server, body)
}

func TestFindingTheMergeRequest(t *testing.T) {
	server, client := newServer(t)
	for _, mr := range []testenv.MergeRequest{
		{IID: 2, State: "merged", Source: "topic", Target: "staging", MergeCommit: "c"},
		{IID: 3, State: "opened", Source: "topic", Target: "staging"},
		{IID: 4, State: "opened", Source: "topic", Target: "staging", SourceProject: 99},
		{IID: 5, State: "merged", Source: "back-merge", Target: "staging", Commits: []string{"c"}},
	} {
		server.PutMergeRequest(mr)
	}
	for iid := 10; iid < 130; iid++ {
		server.PutMergeRequest(testenv.MergeRequest{IID: iid, State: "opened", Source: "staging", Target: "master", SHA: "c"})
	}
	if iid, err := client.MergedRequest(t.Context(), project, "staging", "c"); iid != 2 || err != nil {
		t.Errorf("MergedRequest = %d, %v; want 2", iid, err)
	}
	if iid, err := client.MergedRequest(t.Context(), project, "master", "c"); iid != 0 || err != nil {
		t.Errorf("MergedRequest of a direct push = %d, %v; want none", iid, err)
	}
	if iid, err := client.OpenRequest(t.Context(), project, "topic"); iid != 3 || err != nil {
		t.Errorf("OpenRequest = %d, %v; want 3, not the fork's", iid, err)
	}
}

func TestOwnBranch(t *testing.T) {
	const request = "CI_MERGE_REQUEST_IID=1 CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=topic CI_MERGE_REQUEST_TARGET_BRANCH_NAME=staging "
	for variables, want := range map[string]string{
		"CI_COMMIT_BRANCH=staging":                         "staging",
		"CI_COMMIT_TAG=staging CI_COMMIT_REF_NAME=staging": "",
		request + "CI_PIPELINE_SOURCE=parent_pipeline":     "topic",
		request + "CI_COMMIT_BRANCH=staging":               "topic",
		request + "CI_MERGE_REQUEST_SOURCE_PROJECT_ID=2":   "",
		request + "CI_MERGE_REQUEST_PROJECT_ID=2":          "",
	} {
		env := map[string]string{"GITLAB_CI": "true", "CI_PIPELINE_ID": "5", "CI_PROJECT_ID": "1"}
		for _, variable := range strings.Fields(variables) {
			name, value, _ := strings.Cut(variable, "=")
			env[name] = value
		}
		job, err := ReadJob(env)
		if err != nil || job.OwnBranch() != want || job.MergeRequest != nil && job.Branch != "" {
			t.Errorf("%s: got %+v (%v), want the branch %q", variables, job, err, want)
		}
	}
}

func TestANoteThatGitLabRefusesIsHalved(t *testing.T) {
	server, client := newServer(t)
	server.LimitNotes(30_000)
	fill := func(limit int) string { return strings.Repeat("x", limit) }
	for range 2 { // a new note, and an edit
		if err := client.UpsertNote(t.Context(), Posting{Project: project, IID: 1, Stamp: Stamp{Pipeline: 1, Commit: "a"}}, fill); err != nil {
			t.Fatal(err)
		}
		expectNote(t, server, fill(25_000))
	}
	server.LimitNotes(10)
	if err := client.UpsertNote(t.Context(), Posting{Project: project, IID: 1, Stamp: Stamp{Pipeline: 2, Commit: "b"}}, fill); err == nil || !strings.Contains(err.Error(), "too long") {
		t.Errorf("got %v, want GitLab's refusal", err)
	}
}

func TestTheTokensOwnUserIsNoApprover(t *testing.T) {
	server, client := newServer(t)
	server.Approve(1, testenv.User{ID: testenv.Bot, Name: "bot"})
	server.Approve(1, testenv.User{ID: testenv.Bot + 1, Name: "reviewer"})
	if names, err := client.Approvers(t.Context(), project, 1); err != nil || strings.Join(names, " ") != "reviewer" {
		t.Errorf("got %q, %v", names, err)
	}
}

func TestAMissingArtifactIsToldFromALostOne(t *testing.T) {
	server, client := newServer(t)
	const killed, uploaded, expired, erased = 1, 2, 3, 4
	server.EndJob(killed, "")
	for _, id := range []int{uploaded, expired, erased} {
		server.EndJob(id, t.TempDir())
	}
	server.RemoveArtifacts(expired, false)
	server.RemoveArtifacts(erased, true)
	for id, want := range map[int64]error{killed: nil, uploaded: nil, expired: ErrArtifactsGone, erased: ErrArtifactsGone} {
		if data, err := client.Artifact(t.Context(), project, id, "rescue.age"); data != nil || !errors.Is(err, want) {
			t.Errorf("job %d: got %q, %v; want %v", id, data, err, want)
		}
	}
}

func TestAPrivateAuthorityIsTrustedOnlyWhenNamed(t *testing.T) {
	server, _ := newServer(t)
	address, certificate, err := server.ServeHTTPS(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for name, content := range map[string][]byte{"ca.pem": certificate, "empty.pem": nil} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for file, want := range map[string]string{
		dir + "/ca.pem": "<nil>", "": "unknown authority; set CI_SERVER_TLS_CA_FILE", dir + "/empty.pem": "holds no certificate", dir + "/absent.pem": "no such file",
	} {
		client, err := NewClient(address+"/api/v4", "TOKEN", map[string]string{"TOKEN": testenv.APIToken, caVariable: file})
		if err == nil {
			_, err = client.HasAPIScope(t.Context())
		}
		if got := fmt.Sprint(err, "; ", fault.Hint(err)); !strings.Contains(got, want) {
			t.Errorf("with %q: got %q, want %q", file, got, want)
		}
	}
}

func TestTheTokensUserIsAskedForUntilGitLabAnswers(t *testing.T) {
	server, client := newServer(t)
	server.Inject(testenv.Fault{Request: "/user$", Times: 1, Status: http.StatusForbidden})
	if _, err := client.UserID(t.Context()); !errors.Is(err, ErrForbidden) {
		t.Fatalf("got %v", err)
	}
	for range 2 {
		if id, err := client.UserID(t.Context()); err != nil || id != testenv.Bot {
			t.Fatalf("got %d, %v", id, err)
		}
	}
	if requests := server.Requests(); len(requests) != 2 {
		t.Errorf("the requests are %q, want the refused one and one more", requests)
	}
}
