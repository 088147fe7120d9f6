package gitops

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

const accessHint = "check `repository`, and that the token, key or credential helper may read and write it"

// A branch is a branch of the remote.
type branch struct {
	*clone
	name      string
	isDefault bool
	// hasNoCommit means that the repository was empty.
	hasNoCommit bool
	// tip is as of the last fetch.
	tip string
}

// findBranch asks the remote for the named branch, or for its default.
func (c *clone) findBranch(ctx context.Context, name string) (*branch, error) {
	if _, err := c.git(ctx, nil, "check-ref-format", "refs/heads/"+cmp.Or(name, "main")); err != nil {
		return nil, fault.Errorf("%q cannot be the name of a branch", name).Hintf("correct `branch`")
	}
	out, err := c.read(ctx, "ls-remote", "--symref", "--", c.remote, "HEAD", "refs/heads/*")
	if err != nil {
		return nil, err
	}
	head := ""
	for line := range strings.Lines(out) {
		if fields := strings.Fields(line); len(fields) == 3 && fields[0] == "ref:" && fields[2] == "HEAD" {
			head = strings.TrimPrefix(fields[1], "refs/heads/")
		}
	}
	b := &branch{clone: c, name: cmp.Or(name, head), hasNoCommit: out == ""}
	b.isDefault = b.hasNoCommit || b.name == head
	switch {
	case b.name == "":
		return nil, fault.Errorf("%s has no default branch", c.remote).Hintf("set `branch`")
	case !b.hasNoCommit && !strings.Contains(out, "\trefs/heads/"+b.name+"\n"):
		return nil, fault.Errorf("%s has no branch %s", c.remote, b.name).Hintf("create the branch, or correct `branch`")
	}
	return b, nil
}

// read runs a command that reads the remote, and rides out a brief failure.
func (c *clone) read(ctx context.Context, args ...string) (string, error) {
	for attempt := 1; ; attempt++ {
		out, err := c.git(ctx, nil, args...)
		if err == nil {
			return out, nil
		}
		if attempt == 3 || denied(err) || !backOff(ctx, attempt) {
			return "", fault.Errorf("reading %s: %w", c.remote, err).Hintf(accessHint)
		}
	}
}

// denied tells whether the remote said no, so that asking again is useless.
func denied(err error) bool {
	for _, sign := range []string{"Authentication failed", "could not read Username", "Permission denied", "error: 403", "not found", "declined"} {
		if strings.Contains(err.Error(), sign) {
			return true
		}
	}
	return false
}

// fetch updates the tip. The first gets one commit; later ones get all since.
func (b *branch) fetch(ctx context.Context) (err error) {
	ref := "refs/heads/" + b.name
	if b.hasNoCommit {
		if out, err := b.read(ctx, "ls-remote", "--", b.remote, ref); out == "" {
			return err
		}
	}
	args := []string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules"}
	if b.tip == "" && !b.hasNoCommit {
		args = append(args, "--depth=1")
	}
	if _, err := b.read(ctx, append(args, "--", b.remote, "+"+ref+":refs/tip")...); err != nil {
		return err
	}
	b.tip, err = b.object(ctx, nil, "rev-parse", "refs/tip")
	return err
}

// descends tells whether commit is ancestor, or is known to come after it.
func (b *branch) descends(ctx context.Context, commit, ancestor string) bool {
	_, err := b.git(ctx, nil, "merge-base", "--is-ancestor", "--end-of-options", ancestor, commit)
	return err == nil
}

// A file is an entry of a commit's tree.
type file struct {
	path, mode string
	content    []byte
}

// open reads a file at the tip. One that is absent is empty.
func (b *branch) open(ctx context.Context, path string) (file, error) {
	f := file{path: path, mode: "100644"}
	if b.tip == "" {
		return f, nil
	}
	parts := strings.Split(path, "/")
	for i := range parts {
		at, last := strings.Join(parts[:i+1], "/"), i == len(parts)-1
		out, err := b.git(ctx, nil, "ls-tree", "-z", b.tip, "--", at)
		if out == "" {
			return f, err
		}
		entry := strings.Fields(out) // mode, type, object, path
		kind := cmp.Or(map[string]string{"040000": "folder", "120000": "symbolic link", "160000": "submodule"}[entry[0]], "file")
		if last && kind == "file" {
			out, err = b.git(ctx, nil, "cat-file", "blob", entry[2])
			return file{path: path, mode: entry[0], content: []byte(out)}, err
		}
		if last || kind != "folder" {
			return f, fault.Errorf("cannot write %s: %s is a %s", path, at, kind).Hintf("set `file` to the path of an ordinary file")
		}
	}
	return f, nil
}

// commit makes a child of the tip that differs in f.
func (b *branch) commit(ctx context.Context, f file, message string) (string, error) {
	base, parent := "--empty", []string(nil)
	if b.tip != "" {
		base, parent = b.tip, []string{"-p", b.tip}
	}
	if _, err := b.git(ctx, nil, "read-tree", base); err != nil {
		return "", err
	}
	blob, err := b.object(ctx, f.content, "hash-object", "-w", "--stdin")
	if err != nil {
		return "", err
	}
	if _, err := b.git(ctx, nil, "update-index", "--add", "--cacheinfo", fmt.Sprintf("%s,%s,%s", f.mode, blob, f.path)); err != nil {
		return "", err
	}
	tree, err := b.object(ctx, nil, "write-tree")
	if err != nil {
		return "", err
	}
	return b.object(ctx, []byte(message), append([]string{"commit-tree", tree}, parent...)...)
}

func (b *branch) push(ctx context.Context, commit string) error {
	_, err := b.git(ctx, nil, "push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", "--", b.remote, commit+":refs/heads/"+b.name)
	return err
}
