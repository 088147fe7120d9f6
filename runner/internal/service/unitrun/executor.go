// Package unitrun runs the engine, Terraform or OpenTofu, on a unit. Nothing else starts it.
//
// A [Session] is the engine at work in one stack's folder: init, then plan or
// apply. When it ends, the folder is put back as it was found. Whatever the
// engine reveals to be secret is masked from then on.
package unitrun

import (
	"context"
	"fmt"
	"sync"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/stack"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
	"gitlab.com/tfrun/tfrun/runner/internal/model/checkout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
	"gitlab.com/tfrun/tfrun/runner/internal/service/statelock"
)

// An Executor starts sessions. It is safe for concurrent use.
type Executor struct {
	Engines   *terraform.Finder
	Providers *terraform.Providers
	Locks     *statelock.Locks
	Rescuer   *statelock.Rescuer
	Copies    *checkout.Copies
	Log       *report.Log
	Masks     *report.Masks
	// Disposable says that no person is working in the checkout.
	Disposable bool
	// Stop ends the command. It is called when something else signals an engine.
	Stop func()

	// folders holds, as keys, those in which an engine has run.
	folders sync.Map
	// warnings holds, as keys, those that are given only once.
	warnings sync.Map
	// moduleFolders holds a *[sync.Mutex] for each real folder that has been given downloaded modules.
	moduleFolders sync.Map
}

// A Job is a unit that is ready for the engine.
type Job struct {
	Unit   storage.Unit
	Engine terraform.Engine
	// State is the unit's state before the engine runs.
	State storage.Snapshot
	// SeemsUnlocked is set if a listing has shown no lock, so that the engine may try before tfrun looks again.
	SeemsUnlocked bool
}

// Subject says what a plan of the job is for.
func (j Job) Subject() record.Subject {
	return record.Subject{
		Stack: j.Unit.Path(), Workspace: j.Unit.Workspace(), Backend: j.Unit.Backend(), RetiredFrom: j.Unit.Commit(),
		Engine: record.Engine{Name: j.Engine.Name, Version: j.Engine.Version},
	}
}

// FindEngine finds a stack's engine. If one must be installed, it is the preferred version where that fits.
func FindEngine(ctx context.Context, engines *terraform.Finder, cfg *config.Config, s *stack.Stack, preferred string) (terraform.Engine, error) {
	need := layout.Need(cfg, s)
	need.Preferred = preferred
	engine, err := engines.Find(ctx, need)
	if err != nil {
		return terraform.Engine{}, fmt.Errorf("%s: %w", s.Path, err)
	}
	return engine, nil
}

// CheckToolPin returns a warning if asdf or mise would run another version than engine in the stack's folder.
func CheckToolPin(engine terraform.Engine, s *stack.Stack) error {
	return engine.DiffersFrom(s.ToolVersion(terraform.ToolName(engine.Name)))
}

// warnOnce gives a warning, unless it is nil or another unit has had the same.
func (x *Executor) warnOnce(warning error) {
	if warning == nil {
		return
	}
	if _, given := x.warnings.LoadOrStore(warning.Error(), true); !given {
		x.Log.Warn(warning)
	}
}

// Engine finds the unit's engine.
func (x *Executor) Engine(ctx context.Context, u *layout.Unit) (terraform.Engine, error) {
	return FindEngine(ctx, x.Engines, u.Config(), u.Stack(), "")
}

// LoadState reads the state that a plan starts from. If there is none, it checks that the stack has none elsewhere.
func (x *Executor) LoadState(ctx context.Context, u storage.Unit) (storage.Snapshot, error) {
	state, err := u.LoadState(ctx)
	if err != nil || state.Exists() {
		return state, err
	}
	return state, x.CheckNoStateElsewhere(ctx, u)
}

// CheckNoStateElsewhere is for a unit that has no state where tfrun.yaml says.
func (x *Executor) CheckNoStateElsewhere(ctx context.Context, u storage.Unit) error {
	inDefault, err := u.LookElsewhere(ctx)
	if inDefault > 0 {
		x.Log.Warn(fault.Errorf("%s has no state, but the stack's default workspace has resources (%d)", u, inDefault).Hintf(storage.DefaultStateHint))
	}
	return err
}

// Prepare finds the unit's engine, and reads its state.
func (x *Executor) Prepare(ctx context.Context, u storage.Unit) (job Job, err error) {
	job.Unit = u
	if job.Engine, err = x.Engine(ctx, u.Unit); err != nil {
		return job, err
	}
	job.State, err = x.LoadState(ctx, u)
	return job, err
}
