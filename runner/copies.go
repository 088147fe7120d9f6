package runner

import (
	"context"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/git"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// copies makes scratch copies of the repository, each when first asked for.
type copies struct {
	repo    *git.Repo
	dir     string
	scratch *git.Scratch
	// roots holds the copies made, by commit. The working tree's is under "".
	roots map[string]string
	// tips holds each branch's tip as first fetched, so that one run sees one.
	tips map[string]string
}

func (c *copies) open(ctx context.Context) (scratch *git.Scratch, err error) {
	if c.scratch == nil {
		c.roots = map[string]string{}
		c.scratch, err = c.repo.NewScratch(ctx, c.dir, workdir.Name, ".terraform")
	}
	return c.scratch, err
}

// disposable returns root if it is a copy already, or else a copy of it.
func (c *copies) disposable(ctx context.Context, root string) (string, error) {
	if root != c.repo.Root {
		return root, nil
	}
	scratch, err := c.open(ctx)
	if err == nil && c.roots[""] == "" {
		c.roots[""], err = scratch.CopyWorkingTree(ctx)
	}
	return c.roots[""], err
}

// ofCommit returns a copy of commit, fetching it if need be.
func (c *copies) ofCommit(ctx context.Context, commit string) (string, error) {
	scratch, err := c.open(ctx)
	if err == nil && c.roots[commit] == "" {
		if err = c.repo.Fetch(ctx, commit); err == nil {
			c.roots[commit], err = scratch.Copy(ctx, commit)
		}
	}
	return c.roots[commit], err
}
