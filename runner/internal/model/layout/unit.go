// Package layout turns tfrun.yaml and the stacks into workspaces and units.
//
// A unit is one stack in one workspace. It never changes once it is loaded, so
// it can be shared freely. This package reads the repository's files and
// nothing else: it opens no state, and asks no server.
package layout

import (
	"path/filepath"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/stack"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
)

// A Unit is one stack in one workspace.
type Unit struct {
	path, workspace, branch string
	root, commit            string
	config                  *config.Config
	stack                   *stack.Stack
	err                     error
	backend                 tfstate.Backend
	setup                   config.UnitSetup
	records                 string
	hooks                   config.Hooks
	inputs                  func() *stack.Inputs
	earlier                 *Group
	needs                   []*Unit
}

// Path is the stack's folder from the repository root, and its name.
func (u *Unit) Path() string { return u.path }

// Workspace is tfrun's name for the workspace.
func (u *Unit) Workspace() string { return u.workspace }

// Branch is the one that owns the workspace.
func (u *Unit) Branch() string { return u.branch }

// Root is the checkout, or the copy of it that holds the unit's code.
func (u *Unit) Root() string { return u.root }

// Dir is the stack's folder under [Unit.Root].
func (u *Unit) Dir() string { return filepath.Join(u.root, u.path) }

// Commit is set only if the unit's code is that of an earlier commit.
func (u *Unit) Commit() string { return u.commit }

// Config is the configuration that the unit was loaded with.
func (u *Unit) Config() *config.Config { return u.config }

// Err says why the unit cannot be planned, as when its code does not parse.
func (u *Unit) Err() error { return u.err }

// Stack is nil if the unit has no code that parses, or its state cannot be located.
func (u *Unit) Stack() *stack.Stack { return u.stack }

// Backend is where its state lies. It is the zero value if that is unknown.
func (u *Unit) Backend() tfstate.Backend { return u.backend }

// Setup is what the workspace gives the unit's engine.
func (u *Unit) Setup() config.UnitSetup { return u.setup }

// Hooks are those that run for the unit.
func (u *Unit) Hooks() config.Hooks { return slices.Clip(u.hooks) }

// RecordsBucket is where tfrun.yaml puts the unit's records, or "" if they lie beside its state.
func (u *Unit) RecordsBucket() string { return u.records }

// Inputs is all that it reads of the repository. It needs a [Unit.Stack].
func (u *Unit) Inputs() *stack.Inputs { return u.inputs() }

// Upstreams are the units that it runs after: those of [Unit.Earlier], and then [Unit.Needs].
func (u *Unit) Upstreams() []*Unit {
	if len(u.needs) == 0 {
		return u.earlier.Units()
	}
	return slices.Concat(u.earlier.Units(), u.needs)
}

// Earlier holds the units of the workspaces that its own comes after, or is nil. A workspace's units
// share one group, so what is worked out for the group need not be repeated for each of them.
func (u *Unit) Earlier() *Group { return u.earlier }

// Needs are its other upstreams, which it reads or names in depends_on.
func (u *Unit) Needs() []*Unit { return slices.Clip(u.needs) }

func (u *Unit) String() string { return u.path + " in " + u.workspace }

// StateAddress is equal for two units exactly when they have the same state.
func (u *Unit) StateAddress() tfstate.Backend { return u.backend.Resolved(u.workspace) }

// BackendSettings are the arguments of the stack's backend block, if it has one.
func (u *Unit) BackendSettings() map[string]string {
	if u.stack == nil || u.stack.Backend == nil {
		return nil
	}
	return u.stack.Backend.Settings
}

// Reads tells whether u reads other's state through terraform_remote_state.
func (u *Unit) Reads(other *Unit) bool {
	return u != other && u.stack != nil && slices.ContainsFunc(u.stack.Upstreams, func(up stack.Upstream) bool {
		return up.Matches(u.backend.Name(u.workspace), other.backend, other.backend.Name(other.workspace))
	})
}

// Covers tells whether the file at path can change the unit's plan. Any file
// might, if the unit's code does not parse, or a hook of it declares no inputs.
func (u *Unit) Covers(path string) bool {
	readBy := func(h config.Hook) bool { return path == config.File || len(h.Inputs) == 0 || h.Reads(path) }
	return u.err != nil || u.Inputs().Covers(path) || slices.ContainsFunc(u.hooks, readBy)
}

// In returns the same unit with its code under another root, which is a copy of its own.
func (u *Unit) In(root string) *Unit {
	moved := *u
	moved.root = root
	return &moved
}

// Broken returns the same unit, which cannot be planned because of err.
func (u *Unit) Broken(err error) *Unit {
	broken := *u
	broken.err = err
	return &broken
}

// A Workspace is one workspace as a checkout, or a copy of one, describes it.
type Workspace struct {
	config.Workspace
	Config *config.Config
	// Root is that checkout or copy.
	Root string
	// Units are in the order of the workspace's patterns.
	Units []*Unit

	byPath map[string]*Unit
	jobEnv map[string]string
}

// Unit returns nil if the workspace has no stack at path.
func (w *Workspace) Unit(path string) *Unit { return w.byPath[path] }

// WithoutCode returns a unit of w that only its records know. That is enough to read its state.
func (w *Workspace) WithoutCode(workspace, path string, place tfstate.Backend) *Unit {
	setup, _ := w.For(workspace, path, w.jobEnv) // only its env matters, and that is always filled in
	return &Unit{path: path, workspace: workspace, branch: w.Branch, config: w.Config, backend: place, setup: setup, records: w.Records}
}

// OfReview returns another review workspace, of which only the name is known. It has no branch and no units.
func (w *Workspace) OfReview(name string) *Workspace {
	other := &Workspace{Workspace: w.Workspace, Config: w.Config, Root: w.Root, jobEnv: w.jobEnv}
	other.Name, other.StateWorkspace, other.Branch = name, name, ""
	return other
}

// A Branch is the workspaces that one branch owns.
type Branch struct {
	// Workspaces are in the order that they are applied.
	Workspaces []*Workspace
	// Units are all of theirs, each after its upstreams.
	Units []*Unit
}

// Workspace returns nil if the branch has none of that name.
func (b Branch) Workspace(name string) *Workspace {
	for _, w := range b.Workspaces {
		if w.Name == name {
			return w
		}
	}
	return nil
}
