package kube

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

func TestNoSlowPackageIsImported(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".", "gitlab.com/tfrun/tfrun/cmd/tfrun").Output()
	if err != nil || !strings.Contains(string(out), "k8s.io/client-go/rest\n") {
		t.Fatalf("go list: %v\n%s", err, out)
	}
	for _, slow := range []string{"k8s.io/api/", "k8s.io/client-go/discovery", "k8s.io/client-go/kubernetes"} {
		if strings.Contains(string(out), "\n"+slow) {
			t.Errorf("%s is imported, and would slow every command's start", slow)
		}
	}
}

func TestConnectRefuses(t *testing.T) {
	dir := t.TempDir()
	file := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	good := file("good", "clusters: [{name: c, cluster: {server: 'https://127.0.0.1:1'}}]\ncontexts: [{name: c, context: {cluster: c}}]\ncurrent-context: c")
	t.Setenv("KUBECONFIG", good) // only Env counts
	for want, access := range map[string]Access{
		"no cluster is configured": {},
		"there is no kubeconfig":   {Env: map[string]string{"HOME": dir}},
		"no current context":       {Kubeconfig: file("empty", ""), Env: map[string]string{"KUBECONFIG": good}},
		"other":                    {Kubeconfig: good, Context: "other"},
		"given as text":            {Env: map[string]string{"KUBECONFIG": "users:\n- token: hunter2"}},
		"not as a path":            {Kubeconfig: base64.StdEncoding.EncodeToString([]byte("apiVersion: v1\nclusters: []"))},
		"plain https URL":          {Endpoint: "http://127.0.0.1:1"},
		"neither a host":           {Endpoint: "https://me:hunter2@127.0.0.1:1"},
		"holds no certificate":     {Endpoint: "127.0.0.1:1", CA: "nonsense"},
	} {
		_, err := Connect(access)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") || fault.Hint(err) == "" {
			t.Errorf("want %q with a hint, got %v", want, err)
		}
	}
	c, err := Connect(Access{Env: map[string]string{"KUBECONFIG": filepath.Join(dir, "absent") + ":" + good}})
	if err != nil {
		t.Fatal(err)
	}
	if err := c.Get(t.Context(), Ref{"v1", "Pod", "a", "b"}, nil); err == nil || Transient(err) || !strings.Contains(err.Error(), "connection refused") {
		t.Errorf("an unreachable cluster gave %v", err)
	}
}

func TestRequests(t *testing.T) {
	var tokens []string
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tokens = append(tokens, r.Header.Get("Authorization"))
		w.Header().Add("Warning", `299 - "old \"API\""`)
		switch {
		case r.URL.Path == "/api/v1":
			fmt.Fprint(w, `{"resources":[{"name":"pods","kind":"Pod","namespaced":true},{"name":"pods/status","kind":"Pod"}]}`)
		case r.URL.Path == "/api/v1/namespaces/a/pods/moved":
			http.Redirect(w, r, "/api/v1", http.StatusFound)
		case r.URL.Path != "/api/v1/pods":
			http.NotFound(w, r)
		case r.FormValue("continue") == "":
			fmt.Fprint(w, `{"metadata":{"continue":"more"},"items":[{"n":1}]}`)
		default:
			fmt.Fprint(w, `{"items":[{"n":2}]}`)
		}
	}))
	defer server.Close()
	asked := 0
	c, err := Connect(Access{
		Endpoint: strings.TrimPrefix(server.URL, "https://"),
		CA:       base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		Token:    func(context.Context) (string, error) { asked++; return fmt.Sprint(asked), nil },
	})
	if err != nil {
		t.Fatal(err)
	}
	ctx, warnings := CollectWarnings(t.Context())
	var pods []struct{ N int }
	if err := c.List(ctx, Ref{APIVersion: "v1", Kind: "Pod"}, "", &pods); err != nil || fmt.Sprint(pods) != "[{1} {2}]" {
		t.Errorf("listed %v, %v", pods, err)
	}
	if !slices.Equal(tokens, []string{"Bearer 1", "Bearer 2", "Bearer 3"}) || !slices.Equal(warnings.List(), []string{`old "API"`}) {
		t.Errorf("tokens %q, warnings %q", tokens, warnings.List())
	}
	if err := c.Get(ctx, Ref{"v1", "Pod", "a", "b"}, nil); !errors.Is(err, ErrNotFound) {
		t.Errorf("an absent object gave %v", err)
	}
	if err := c.Get(ctx, Ref{"x/v1", "Y", "a", "b"}, nil); !errors.Is(err, ErrNoAPI) || errors.Is(err, ErrNotFound) {
		t.Errorf("an absent API gave %v", err)
	}
	for name, want := range map[string]string{"moved": "302", "pod/b": "cannot be the name"} {
		if err := c.Get(ctx, Ref{"v1", "Pod", "a", name}, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", name, err)
		}
	}
	server.Close()
	if err := c.Get(ctx, Ref{"v1", "Pod", "a", "b"}, nil); !Transient(err) {
		t.Errorf("a lost cluster gave %v", err)
	}
}

func TestAwaitRidesOutErrorsAndSaysWhatWasPending(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var messages []string
	calls := 0
	err := Await(ctx, func(s string) { messages = append(messages, s) }, func() (string, error) {
		calls++
		switch calls {
		case 2:
			return "", &StatusError{Code: http.StatusServiceUnavailable}
		case 3:
			cancel()
		}
		return "1 of 2 Pods", nil
	})
	if fmt.Sprint(err) != "interrupted while waiting: 1 of 2 Pods" || calls != 3 || len(messages) != 1 {
		t.Errorf("%v after %d calls, having said %q", err, calls, messages)
	}
}
