package unitrun

import (
	"context"
	"testing"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
	"gitlab.com/tfrun/tfrun/runner/internal/service/statelock"
)

// askedCreator notes that it was asked to create its workspace.
type askedCreator struct {
	backend.State
	asked bool
}

func (c *askedCreator) CreateWorkspace(context.Context) error {
	c.asked = true
	return nil
}

func TestAWorkspaceIsCreatedOnlyIfNothingIsStoredForIt(t *testing.T) {
	for revision, want := range map[store.Revision]bool{store.Absent: true, "an empty object's": false} {
		state := &askedCreator{}
		job := Job{Unit: storage.Unit{State: state}, State: storage.Snapshot{Revision: revision}, SeemsUnlocked: true}
		s := &Session{executor: &Executor{Locks: &statelock.Locks{}}, job: job, unit: job.Unit}
		if err := s.createWorkspace(t.Context(), "staging"); err != nil || state.asked != want {
			t.Errorf("at revision %q: asked is %t (%v), want %t", revision, state.asked, err, want)
		}
	}
}
