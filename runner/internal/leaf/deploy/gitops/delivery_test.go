//go:build delivery

package gitops_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"gitlab.com/tfrun/tfrun/internal/testenv/servers"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/gitops"
)

func TestDeliveryGitOps(t *testing.T) {
	gitea := servers.StartGitea(t)
	start := func(t *testing.T, name string) (*servers.Repository, *gitops.Target) {
		repo := gitea.Create(t, name)
		repo.Push(t, map[string]string{"README": "x"})
		target := newTarget(t, repo.URL)
		target.Token = gitea.Token
		return repo, target
	}
	address, _ := url.Parse(gitea.URL)
	proxy := httputil.NewSingleHostReverseProxy(address)
	via := func(t *testing.T, handler http.HandlerFunc) string {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		return server.URL
	}
	// store gives the user a credential helper that writes to disk, and returns its file.
	store := func(t *testing.T, target *gitops.Target) string {
		home := target.Env["HOME"]
		target.Env["GIT_CONFIG_GLOBAL"] = filepath.Join(home, "config")
		shell(t, home, "git config -f config credential.helper store")
		return filepath.Join(home, ".git-credentials")
	}
	const written = "db:\n  host: 10.0.0.3\n"

	t.Run("the token is in no file and no argument", func(t *testing.T) {
		repo, target := start(t, "token")
		store(t, target)
		target.Env["GIT_TRACE_CURL"], target.Env["GIT_TRACE_REDACT"] = filepath.Join(target.Env["HOME"], "trace"), "0"
		target.Repository = via(t, func(w http.ResponseWriter, r *http.Request) {
			commands, _ := filepath.Glob("/proc/*/cmdline")
			settings, _ := filepath.Glob(filepath.Join(target.Env["TMPDIR"], "*", "*"))
			for _, file := range append(commands, settings...) {
				if text, _ := os.ReadFile(file); strings.Contains(string(text), gitea.Token) {
					t.Errorf("the token is in %s", file)
				}
			}
			proxy.ServeHTTP(w, r)
		}) + "/ci/token.git"
		want(t, redeploy(t, target, deploy.Order{}), deploy.Redeployed, "add db.host")
		if got := repo.Read(t, target.File); got != written {
			t.Errorf("wrote %q", got)
		}
		if files := shell(t, target.Env["HOME"], "ls -A"); files != "config\n" {
			t.Errorf("HOME has %q", files)
		}
	})
	t.Run("the user's credential helper works", func(t *testing.T) {
		_, target := start(t, "helper")
		target.Token = ""
		want(t, redeploy(t, target, deploy.Order{}), deploy.Failed, "terminal prompts disabled")
		if err := os.WriteFile(store(t, target), fmt.Appendf(nil, "http://ci:%s@%s\n", gitea.Token, address.Host), 0o600); err != nil {
			t.Fatal(err)
		}
		want(t, redeploy(t, target, deploy.Order{}), deploy.Redeployed)
	})
	t.Run("a repository that moved to another host gets no token", func(t *testing.T) {
		_, target := start(t, "moved")
		other := via(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "" {
				t.Error("the other host got credentials")
			}
			proxy.ServeHTTP(w, r)
		})
		target.Repository = via(t, func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, other+r.URL.RequestURI(), http.StatusMovedPermanently)
		}) + "/ci/moved.git"
		want(t, redeploy(t, target, deploy.Order{}), deploy.Failed, other)
	})
	for name, arrives := range map[string]bool{"reply": true, "request": false} {
		t.Run("a lost "+name, func(t *testing.T) {
			repo, target := start(t, name)
			var lost atomic.Bool
			target.Repository = via(t, func(w http.ResponseWriter, r *http.Request) {
				if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "receive-pack") || lost.Swap(true) {
					proxy.ServeHTTP(w, r)
					return
				}
				if arrives {
					proxy.ServeHTTP(httptest.NewRecorder(), r)
				}
				w.WriteHeader(http.StatusBadGateway)
			}) + "/ci/" + name + ".git"
			result := redeploy(t, target, deploy.Order{})
			want(t, result, deploy.Redeployed, repo.Tip(t))
			if count := repo.Git(t, "rev-list", "--count", "HEAD"); count != "2\n" || !lost.Load() {
				t.Errorf("%s commits; lost: %v", count, lost.Load())
			}
		})
	}
	t.Run("rivals all arrive", func(t *testing.T) {
		repo, _ := start(t, "rivals")
		results := make([]deploy.Result, 4)
		var running sync.WaitGroup
		for i := range results {
			target := newTarget(t, repo.URL)
			target.Token, target.Values = gitea.Token, map[string]string{fmt.Sprint("k", i): "1"}
			running.Go(func() { results[i] = redeploy(t, target, deploy.Order{}) })
		}
		running.Wait()
		for _, r := range results {
			want(t, r, deploy.Redeployed)
		}
		if got := repo.Read(t, "shop/values.yaml"); strings.Count(got, ": 1\n") != len(results) {
			t.Errorf("wrote %q", got)
		}
	})
	t.Run("an empty repository", func(t *testing.T) {
		repo := gitea.Create(t, "empty")
		target := newTarget(t, repo.URL)
		target.Token = gitea.Token
		want(t, redeploy(t, target, deploy.Order{}), deploy.Failed, "no default branch")
		target.Branch = "main"
		want(t, redeploy(t, target, deploy.Order{}), deploy.Redeployed)
		if got := repo.Read(t, target.File); got != written {
			t.Errorf("wrote %q", got)
		}
	})
	t.Run("refusals", func(t *testing.T) {
		repo, target := start(t, "protected")
		repo.Protect(t)
		want(t, redeploy(t, target, deploy.Order{}), deploy.Failed, "protected branch")
		target.Token = "expired-token"
		want(t, redeploy(t, target, deploy.Order{}), deploy.Failed, "Authentication failed")
	})
}
