package operate

import (
	"context"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/model/ci"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
	"gitlab.com/tfrun/tfrun/runner/internal/service/statelock"
)

// A Repairer cleans up after a job that died.
type Repairer struct {
	Run     ci.Run
	Layouts *layout.Loader
	Storage *storage.Opener
	Locks   *statelock.Locks
	Rescuer *statelock.Rescuer
	Log     *report.Log
}

// A Repair says whose workspaces to repair.
type Repair struct {
	Branch string
	Config *config.Config
	// Override allows what can lose something: forcing a lock, or discarding a rescued state.
	Override bool
	// Yes skips the question that an override asks.
	Yes bool
}

// open refuses a pipeline of another branch, and an override that nobody asked for.
func (r *Repairer) open(ctx context.Context, req Repair) (workspaces []*storage.Workspace, err error) {
	if err := ci.CheckOwns(r.Run, req.Config, req.Branch, "repair its workspaces", "run it in that branch's pipeline, or on a laptop"); err != nil {
		return nil, err
	}
	if req.Override {
		if err := ci.CheckMayDestroy(r.Run, req.Yes); err != nil {
			return nil, err
		}
	}
	loaded, err := r.Layouts.Branch(r.Layouts.Root, req.Config, req.Branch)
	if err != nil {
		return nil, err
	}
	for _, w := range loaded.Workspaces {
		opened, err := r.Storage.Workspace(ctx, storage.ToChange, w)
		if err != nil {
			return nil, err
		}
		workspaces = append(workspaces, opened)
	}
	return workspaces, nil
}
