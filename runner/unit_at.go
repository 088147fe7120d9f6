package runner

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/stack"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
)

// unitIn returns the unit with the code under root, tied to the given state
// whatever that code says today.
func (r *Runner) unitIn(w *workspace, root, path string, backend tfstate.Backend) (*unit, error) {
	if !stack.Exists(root, path) {
		return nil, fault.Errorf("it has no stack %s", path)
	}
	u, err := r.loadUnit(w, root, path)
	switch {
	case err != nil:
		return nil, err
	case u.broken != nil:
		return nil, u.broken
	case u.backend.Type != backend.Type:
		return nil, fault.Errorf("its %s has another kind of backend", path)
	}
	u.backend = backend
	if backend.Type == tfstate.Local && root != r.repo.Root {
		// The copy is thrown away, so the engine must use the real state.
		inCopy := filepath.Join(u.dir(), tfstate.LocalDir)
		err = errors.Join(os.RemoveAll(inCopy), os.Symlink(filepath.Join(r.repo.Root, path, tfstate.LocalDir), inCopy))
	}
	return u, err
}

// unitAt returns the unit with its code as of the first of commits that can be had.
func (r *Runner) unitAt(ctx context.Context, copies *copies, w *workspace, path string, backend tfstate.Backend, commits ...string) (u *unit, err error) {
	for _, commit := range commits {
		var root string
		if root, err = copies.ofCommit(ctx, commit); err == nil {
			if u, err = r.unitIn(w, root, path, backend); err == nil {
				u.commit = commit
				return u, nil
			}
		}
	}
	return nil, fault.Errorf("getting %s as of commit %.8s: %w", path, commits[0], err).Hintf("check that the remote still has that commit")
}
