package git

import (
	"strings"
	"testing"
)

func TestRemotePath(t *testing.T) {
	r := newRepo(t)
	equal(t, "has a remote", r.HasRemote(t.Context()), false)
	for address, want := range map[string]string{
		"https://gitlab-ci-token:x@gitlab.example/acme/infra.git": "acme/infra",
		"http://gitlab.example:8080/acme/team/infra/":             "acme/team/infra",
		"ssh://git@gitlab.example:22/acme/infra.git":              "acme/infra",
		"git@gitlab.example:acme/infra.git":                       "acme/infra",
		"/srv/infra.git":                                          "",
		"file:///srv/infra.git":                                   "",
	} {
		r.sh("git config remote.origin.url " + address)
		equal(t, address, r.RemotePath(t.Context()), want)
	}
	equal(t, "has a remote", r.HasRemote(t.Context()), true)
}

func TestRemoteTipAsksTheRemote(t *testing.T) {
	origin := newRepo(t)
	origin.commit("")
	origin.sh("git branch a/refs/heads/main; git branch a/refs/heads/gone")
	r := origin.clone("")
	moved := origin.commit("echo a >a")
	for branch, want := range map[string]string{"main": moved, "gone": ""} {
		tip, err := r.RemoteTip(t.Context(), branch)
		check(t, err)
		equal(t, branch, tip, want)
	}

	// A remote that does not answer must not pass for a deleted branch.
	origin.sh("rm -rf .git")
	if _, err := r.RemoteTip(t.Context(), "main"); err == nil {
		t.Error("a missing remote gave no error")
	}
}

func TestFetchKeepsTheCloneAsItIs(t *testing.T) {
	for options, shallow := range map[string]bool{"": false, "--depth 1": true} {
		ctx, origin := t.Context(), newRepo(t)
		origin.commit("")
		origin.commit("echo 1 >a")
		r := origin.clone(options)
		refs := r.sh("git show-ref")
		between, newest := origin.commit("echo 2 >a"), origin.commit("echo 3 >a; git tag v1")

		check(t, r.Fetch(ctx, newest))
		equal(t, "the fetched file", r.sh("git show "+newest+":a"), "3")
		equal(t, "shallow", r.IsShallow(ctx), shallow)
		equal(t, "fetched the history", r.Contains(ctx, newest, between), !shallow)
		equal(t, "refs", r.sh("git show-ref"), refs)
		if r.Fetch(ctx, strings.Repeat("1", 40)) == nil {
			t.Error("fetched a commit that does not exist")
		}

		origin.sh("rm -rf .git")
		check(t, r.Fetch(ctx, newest))
	}
}
