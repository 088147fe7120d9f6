package git

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	askTimeout   = time.Minute
	fetchTimeout = 10 * time.Minute
)

// HasRemote tells whether the checkout is a clone of something.
func (r *Repo) HasRemote(ctx context.Context) bool {
	_, err := r.run(ctx, "remote", "get-url", remote)
	return err == nil
}

// remoteAddress fits https://host/PATH.git, ssh://git@host:22/PATH and git@host:PATH.
var remoteAddress = regexp.MustCompile(`^(?:(?:https?|ssh)://[^/]+/|[^/:]+:)([^/].*?)(?:\.git)?/?$`)

// RemotePath returns the project's path in the remote's address, or "".
func (r *Repo) RemotePath(ctx context.Context) string {
	address, _ := r.run(ctx, "config", "remote."+remote+".url")
	if match := remoteAddress.FindStringSubmatch(address); match != nil {
		return match[1]
	}
	return ""
}

// RemoteTip asks the remote where branch is now. It returns "" when the remote
// has no such branch.
func (r *Repo) RemoteTip(ctx context.Context, branch string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	ref := "refs/heads/" + branch
	out, err := r.run(ctx, "ls-remote", remote, ref)
	// The pattern also matches longer names that end with it.
	for line := range strings.Lines(out) {
		if commit, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t"); name == ref {
			return commit, err
		}
	}
	return "", err
}

// KnownBranches returns those of names that exist here or, as last seen, on the remote.
func (r *Repo) KnownBranches(ctx context.Context, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return r.KnownTip(ctx, name) == "" })
}

// IsShallow tells whether the clone lacks some of its history.
func (r *Repo) IsShallow(ctx context.Context) bool {
	out, _ := r.run(ctx, "rev-parse", "--is-shallow-repository")
	return out == "true"
}

func (r *Repo) fetch(ctx context.Context, option string, commits ...string) error {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	args := []string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc"}
	if option != "" {
		args = append(args, option)
	}
	_, err := r.run(ctx, append(append(args, "--end-of-options", remote), commits...)...)
	return err
}

// Fetch gets commit from the remote unless it is here already. A full clone
// stays full.
func (r *Repo) Fetch(ctx context.Context, commit string) error {
	switch {
	case r.resolve(ctx, commit) != "":
		return nil
	case r.IsShallow(ctx):
		return r.fetch(ctx, "--depth=1", commit)
	default:
		return r.fetch(ctx, "", commit)
	}
}

// connect deepens a shallow clone until it holds all the history that merging
// a and b needs.
func (r *Repo) connect(ctx context.Context, a, b string) error {
	for _, depth := range []int{50, 1000, 0} {
		if !r.IsShallow(ctx) || r.connected(ctx, a, b) {
			break
		}
		option := "--depth=" + strconv.Itoa(depth)
		if depth == 0 {
			option = "--unshallow"
		}
		if err := r.fetch(ctx, option, a, b); err != nil {
			return fmt.Errorf("deepening the clone: %w", err)
		}
	}
	return nil
}

// connected tells whether no commit of a or b alone has its parents cut off.
// Finding some common ancestor is not enough: a nearer one may lie behind the
// cut, and merging from the wrong one gives a wrong tree.
func (r *Repo) connected(ctx context.Context, a, b string) bool {
	parentless, err := r.run(ctx, "rev-list", "--max-parents=0", a+"..."+b)
	return err == nil && parentless == ""
}
