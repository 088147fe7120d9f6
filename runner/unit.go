package runner

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/identity"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/stack"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
)

// A unit is one stack in one workspace.
type unit struct {
	path, workspace string
	// branch owns the workspace.
	branch string
	// root is the checkout, or the copy of it that holds the unit's code.
	root string
	// commit is set when that copy is of an earlier commit.
	commit  string
	config  *config.Config
	account identity.Account
	// stack is nil, and broken says why, when the code does not parse.
	stack   *stack.Stack
	broken  error
	backend tfstate.Backend
	// inputs returns all that it reads of the repository.
	inputs func() *stack.Inputs
	// storage is set by [Runner.connect].
	storage
	connected bool
	// upstreams are the units that it runs after.
	upstreams []*unit
	// lastRead is its record, where this run has had reason to read that already.
	lastRead *ledger
}

func (u *unit) String() string { return u.path + " in " + u.workspace }

func (u *unit) dir() string { return filepath.Join(u.root, u.path) }

// A place is one state object.
type place struct {
	bucket, key string
}

func (u *unit) place() place { return place{u.backend.Bucket, u.backend.StateKey(u.workspace)} }

// maxStacks is the most that one workspace may have.
const maxStacks = 10_000

// findStacks returns the paths that patterns select under root, in their order.
func (r *Runner) findStacks(root string, patterns []config.Pattern) (paths []string, unmatched []config.Pattern, err error) {
	seen := map[string]bool{}
	for _, pattern := range patterns {
		found, err := r.tree(root, true).Find(pattern.Glob)
		if err != nil {
			return nil, nil, err
		}
		if len(found) == 0 && pattern.Line > 0 {
			unmatched = append(unmatched, pattern)
		}
		for _, path := range found {
			if !seen[path] {
				paths, seen[path] = append(paths, path), true
			}
		}
		if len(paths) > maxStacks {
			return nil, nil, fault.Errorf("with the pattern %q, a workspace has more than %d stacks", pattern.Glob, maxStacks).
				Hintf("narrow the pattern, which may be matching modules too, or divide the stacks between workspaces")
		}
	}
	return paths, unmatched, nil
}

// checkPatterns looks at every branch's patterns, so that a typo meant for
// production is caught in the merge request that makes it.
func (r *Runner) checkPatterns(root string, cfg *config.Config) error {
	var unmatched []config.Pattern
	for _, patterns := range cfg.Patterns() {
		_, missing, err := r.findStacks(root, patterns)
		if err != nil {
			return err
		}
		unmatched = append(unmatched, missing...)
	}
	if len(unmatched) == 0 {
		return cmp.Or(r.checkOneOwner(root, cfg), checkDependencies(root, cfg))
	}
	first := slices.MinFunc(unmatched, func(a, b config.Pattern) int { return a.Line - b.Line })
	return config.ErrorAt(first.Line, "the pattern %q matches no stack", first.Glob).
		Hintf("a stack is a folder with .tf files, named from the repository root%s", stackExamples(root))
}

// checkOneOwner stops state_workspace from giving two branches one state.
func (r *Runner) checkOneOwner(root string, cfg *config.Config) error {
	owners := map[[3]string]string{}
	for _, w := range cfg.Workspaces {
		paths, _, err := r.findStacks(root, w.Stacks)
		if err != nil {
			return err
		}
		for _, path := range paths {
			at := [3]string{w.Bucket, path, cmp.Or(w.StateWorkspace, w.Name)}
			if other, taken := owners[at]; taken {
				return config.ErrorAt(w.Stacks[0].Line, "the workspaces %s and %s would share the %s state of %s", other, w.Name, at[2], path).
					Hintf("list the stack under one of them, or change state_workspace")
			}
			owners[at] = w.Name
		}
	}
	return nil
}

func stackExamples(root string) string {
	found, _ := stack.Find(root, "{*,*/*,*/*/*}")
	if len(found) == 0 {
		return ""
	}
	return "; here, such as " + strings.Join(found[:min(len(found), 5)], ", ")
}

// tree returns root as this command first saw it, so that stacks share their reading.
func (r *Runner) tree(root string, tofu bool) *stack.Tree {
	key := treeKey{root, tofu}
	tree, seen := r.trees.Load(key)
	if !seen {
		tree, _ = r.trees.LoadOrStore(key, stack.NewTree(root, tofu))
	}
	return tree.(*stack.Tree)
}

type treeKey struct {
	root string
	tofu bool
}

func (r *Runner) loadUnit(w *workspace, root, path string) (*unit, error) {
	u := &unit{path: path, workspace: w.Name, branch: w.Branch, root: root, config: w.config, account: w.account}
	var err error
	var syntax *stack.SourceError
	if u.stack, err = r.tree(root, w.config.Engine == config.Tofu).Load(path); errors.As(err, &syntax) {
		u.broken = err
		return u, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	u.inputs = sync.OnceValue(func() *stack.Inputs { return u.stack.WithEnv(r.env).Inputs(u.workspace, u.backend.Name(u.workspace)) })
	if u.backend, err = u.stack.Locate(w.Bucket); err != nil {
		return nil, err
	}
	if u.backend.Workspace = w.StateWorkspace; w.StateWorkspace != "" && u.backend.Type == tfstate.Local {
		return nil, fault.Errorf("%s has local state, but its workspace %s sets state_workspace", path, w.Name).
			Hintf("give the stack a gcs backend, or remove state_workspace")
	}
	return u, nil
}

// checkSeparate refuses two stacks with one state: each would destroy the
// other's resources.
func checkSeparate(units []*unit) error {
	taken := map[place]*unit{}
	for _, u := range units {
		at := u.place()
		if other := taken[at]; other != nil && u.broken == nil {
			return fault.Errorf("%s and %s both keep their state in %s", other.path, u.path, u.backend).
				Hintf("give each its own prefix, or leave the prefix out to use the stack's path")
		}
		taken[at] = u
		if u.backend.Type == tfstate.GCS && strings.HasPrefix(u.backend.Prefix+"/", "tfrun/") {
			return fault.Errorf("%s keeps its state under tfrun/, where tfrun keeps its records", u.path).
				Hintf("declare another prefix in its backend block")
		}
	}
	return nil
}
