package servers

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gitlab.com/tfrun/tfrun/internal/testenv"
)

// Gitea is a real git server with one user.
type Gitea struct {
	// URL has no slash at its end. Token is the user's, and may push.
	URL, Username, Token string
}

// StartGitea starts a server with no repository.
func StartGitea(t testing.TB) *Gitea {
	t.Helper()
	dir, port := t.TempDir(), FreePort(t)
	g := &Gitea{URL: fmt.Sprintf("http://127.0.0.1:%d", port), Username: "ci"}
	settings := filepath.Join(dir, "app.ini")
	err := os.WriteFile(settings, fmt.Appendf(nil, `[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %d
ROOT_URL = %s/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
`, port, g.URL), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	gitea := func(args ...string) *exec.Cmd {
		// Gitea refuses to run as root, and in a user namespace of its own it is an ordinary user.
		cmd := exec.Command("unshare", append([]string{
			"--user", "--map-user=65534", "--map-group=65534", testenv.Tool(t, "packages/gitea/bin/gitea"), "-w", dir, "-c", settings,
		}, args...)...)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "USER=nobody"}
		return cmd
	}
	output(t, gitea("migrate"))
	created := strings.Fields(output(t, gitea("admin", "user", "create", "--username", g.Username, "--password", "test-pass-1",
		"--email", "ci@example.test", "--must-change-password=false", "--access-token", "--access-token-scopes", "all")))
	for _, word := range created {
		if len(word) == 40 {
			g.Token = word
		}
	}
	Start(t, "gitea", gitea("web")).Await(t, func() error { return g.request(http.MethodGet, "/user", "") })
	return g
}

func output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

func (g *Gitea) request(method, path, body string) error {
	req, err := http.NewRequest(method, g.URL+"/api/v1"+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "token "+g.Token)
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("%s %s: %s", method, path, resp.Status)
	}
	return nil
}

// A Repository is on a Gitea server. Anyone may read it, and its default branch is main.
type Repository struct {
	URL string

	gitea     *Gitea
	name, dir string
}

// Create makes an empty repository.
func (g *Gitea) Create(t testing.TB, name string) *Repository {
	t.Helper()
	if err := g.request(http.MethodPost, "/user/repos", fmt.Sprintf(`{"name":%q,"default_branch":"main"}`, name)); err != nil {
		t.Fatal(err)
	}
	r := &Repository{URL: fmt.Sprintf("%s/%s/%s.git", g.URL, g.Username, name), gitea: g, name: name, dir: t.TempDir()}
	r.Git(t, "init", "--initial-branch=main")
	r.Git(t, "remote", "add", "origin", strings.Replace(r.URL, "://", "://"+g.Username+":"+g.Token+"@", 1))
	return r
}

// Git runs git in a checkout whose origin is the repository.
func (r *Repository) Git(t testing.TB, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = r.dir, append(testenv.OfflineEnv(t), "PATH="+os.Getenv("PATH"))
	return output(t, cmd)
}

// Tip brings the checkout up to main, and returns that commit, or "" if there is none.
func (r *Repository) Tip(t testing.TB) string {
	t.Helper()
	r.Git(t, "fetch", "origin")
	tip := strings.TrimSpace(r.Git(t, "for-each-ref", "--format=%(objectname)", "refs/remotes/origin/main"))
	if tip != "" {
		r.Git(t, "reset", "--hard", tip)
	}
	return tip
}

// Push commits files, given by path, to main and returns the commit.
func (r *Repository) Push(t testing.TB, files map[string]string) string {
	t.Helper()
	r.Tip(t)
	for name, text := range files {
		path := filepath.Join(r.dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	r.Git(t, "add", ".")
	r.Git(t, "commit", "--allow-empty", "--message=Change")
	r.Git(t, "push", "origin", "main")
	return strings.TrimSpace(r.Git(t, "rev-parse", "HEAD"))
}

// Read returns a file as it is on main.
func (r *Repository) Read(t testing.TB, path string) string {
	t.Helper()
	return r.Git(t, "show", r.Tip(t)+":"+path)
}

// Protect forbids pushes to main.
func (r *Repository) Protect(t testing.TB) {
	t.Helper()
	if err := r.gitea.request(http.MethodPost, "/repos/"+r.gitea.Username+"/"+r.name+"/branch_protections", `{"rule_name":"main"}`); err != nil {
		t.Fatal(err)
	}
}
