package gitops_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gitlab.com/tfrun/tfrun/internal/testenv"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/gitops"
)

func newTarget(t *testing.T, repository string) *gitops.Target {
	env := map[string]string{"PATH": os.Getenv("PATH"), "HOME": t.TempDir(), "TMPDIR": t.TempDir()}
	for _, entry := range testenv.OfflineEnv(t) {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	return &gitops.Target{Name: "values", Repository: repository, File: "shop/values.yaml", Values: map[string]string{"db.host": `"10.0.0.3"`}, Env: env}
}

func redeploy(t *testing.T, target *gitops.Target, o deploy.Order) deploy.Result {
	t.Helper()
	services, failures := target.Find(t.Context())
	if len(failures) > 0 {
		return failures[0]
	}
	result := target.Redeploy(t.Context(), services[0], o)
	if left, _ := os.ReadDir(target.Env["TMPDIR"]); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	if target.Token != "" && strings.Contains(fmt.Sprint(result), target.Token) {
		t.Errorf("the token is in %+v", result)
	}
	return result
}

func want(t *testing.T, r deploy.Result, outcome deploy.Outcome, texts ...string) {
	t.Helper()
	all := fmt.Sprintf("%+v", r)
	if r.Outcome != outcome || outcome == deploy.Failed && r.Hint == "" || slices.ContainsFunc(texts, func(s string) bool { return !strings.Contains(all, s) }) {
		t.Fatalf("got %s\nwant %s with %q", all, outcome, texts)
	}
}

func shell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(testenv.OfflineEnv(t), "PATH="+os.Getenv("PATH"))
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// newRemote returns a bare repository, whose default branch trunk has what script makes.
func newRemote(t *testing.T, script string) string {
	dir := t.TempDir()
	shell(t, dir, "git init -q -b trunk work; cd work; "+script+"; git add .; git commit -q -m Start; git clone -q --bare . ../remote.git")
	return filepath.Join(dir, "remote.git")
}

func TestCommitsOnlyWhatChanged(t *testing.T) {
	remote := newRemote(t, `mkdir shop; printf 'db:\n  host: old # ours\n' >shop/values.yaml; chmod +x shop/values.yaml; echo x >other`)
	target := newTarget(t, remote)
	// As in a git hook, the environment points at another repository.
	target.Env["GIT_DIR"], target.Env["GIT_INDEX_FILE"] = "/absent/.git", "/absent/index"
	want(t, redeploy(t, target, deploy.Order{DryRun: true}), deploy.WouldRedeploy, "change db.host in shop/values.yaml")
	want(t, redeploy(t, target, deploy.Order{}), deploy.Redeployed)
	want(t, redeploy(t, target, deploy.Order{}), deploy.UpToDate, strings.TrimSpace(shell(t, remote, "git rev-parse trunk")))
	got := shell(t, remote, "git rev-list --count trunk; git diff --summary --name-only trunk~ trunk; git show trunk:shop/values.yaml; git ls-tree -r trunk shop | cut -c1-6")
	if want := "2\nshop/values.yaml\ndb:\n  host: 10.0.0.3 # ours\n100755\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRefusals(t *testing.T) {
	remote := newRemote(t, `mkdir shop; echo 'db: 1' >shop/flat.yaml; ln -s flat.yaml shop/link.yaml; ln -s shop linked`)
	for text, change := range map[string]func(*gitops.Target){
		`"a/../../x.yaml" is not a file inside`: func(g *gitops.Target) { g.File = "a/../../x.yaml" },
		`"/x.yaml" is not a file inside`:        func(g *gitops.Target) { g.File = "/x.yaml" },
		`".git/config" is not a file inside`:    func(g *gitops.Target) { g.File = ".git/config" },
		"shop/link.yaml is a symbolic link":     func(g *gitops.Target) { g.File = "shop/link.yaml" },
		"linked is a symbolic link":             func(g *gitops.Target) { g.File = "linked/x.yaml" },
		"shop is a folder":                      func(g *gitops.Target) { g.File = "shop" },
		"shop/flat.yaml is a file":              func(g *gitops.Target) { g.File = "shop/flat.yaml/x" },
		"a single value":                        func(g *gitops.Target) { g.File = "shop/flat.yaml" },
		"has no branch main":                    func(g *gitops.Target) { g.Branch = "main" },
		"cannot be the name of a branch":        func(g *gitops.Target) { g.Branch = "a:b" },
		"has credentials in it":                 func(g *gitops.Target) { g.Repository, g.Token = "http://ci:s3cret@127.0.0.1:1/a.git", "s3cret" },
		"is not a git address":                  func(g *gitops.Target) { g.Repository = "acme/gitops" },
		"a token is of no use":                  func(g *gitops.Target) { g.Token = "s3cret" },
		"no values":                             func(g *gitops.Target) { g.Values = nil },
	} {
		target := newTarget(t, remote)
		change(target)
		want(t, redeploy(t, target, deploy.Order{}), deploy.Failed, text)
	}
	if got := shell(t, remote, "git rev-list --count --all"); got != "1\n" {
		t.Errorf("the remote has %s commits", got)
	}
}

// overSSH returns a target whose ssh is a script that runs git's command here,
// as "$2", in the remote's folder.
func overSSH(t *testing.T, remote, script string) *gitops.Target {
	ssh := filepath.Join(t.TempDir(), "ssh")
	if err := os.WriteFile(ssh, []byte("#!/bin/sh\nunset GIT_DIR GIT_CONFIG_PARAMETERS; cd "+remote+"\n"+script+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	target := newTarget(t, "git@127.0.0.1:"+remote)
	target.Env["GIT_SSH_COMMAND"], target.Env["GIT_SSH_VARIANT"] = ssh, "simple"
	return target
}

// rival pushes first, as often as the file rivals has lines.
const rival = `case "$2" in *receive-pack*) if [ -s rivals ]; then
  sed -i.old 1d rivals; (cd ../work; echo "k$(wc -l <values.yaml | tr -d ' '): 1" >>values.yaml; git commit -qam Rival; git push -q ../remote.git trunk) >/dev/null </dev/null
fi; esac
eval "$2"`

func TestARaceStartsAgainFromTheNewTip(t *testing.T) {
	remote := newRemote(t, `echo 'k0: 1' >values.yaml`)
	shell(t, remote, "seq 2 >rivals")
	target := overSSH(t, remote, rival)
	target.File = "values.yaml"
	want(t, redeploy(t, target, deploy.Order{}), deploy.Redeployed)
	if got, want := shell(t, remote, "git show trunk:values.yaml"), "k0: 1\nk1: 1\nk2: 1\ndb:\n  host: 10.0.0.3\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnEndlessRaceEnds(t *testing.T) {
	t.Parallel()
	remote := newRemote(t, `echo 'k0: 1' >values.yaml`)
	shell(t, remote, "seq 100 >rivals")
	want(t, redeploy(t, overSSH(t, remote, rival), deploy.Order{}), deploy.Failed, "8 times in a row")
}
