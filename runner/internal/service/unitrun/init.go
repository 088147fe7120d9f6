package unitrun

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
)

// Init connects the engine to the unit's real state, and creates that if it is missing.
func (s *Session) Init(ctx context.Context) error {
	s.log.Status(report.Initialising)
	args, err := s.unit.State.Init(s.folder())
	if err != nil {
		return err
	}
	if !s.job.State.Exists() {
		if err := s.createWorkspace(ctx, args.Workspace); err != nil {
			return fmt.Errorf("creating the state: %w", err)
		}
	}
	if err := s.initEngine(ctx, args.Settings, args.Workspace); err != nil {
		return err
	}
	return s.placeModules(ctx)
}

// initEngine gives the state's own settings last, so that they win over the workspace's backend_config.
func (s *Session) initEngine(ctx context.Context, settings []string, workspace string) error {
	if block := s.unit.Stack().Backend; block != nil {
		settings = slices.Concat(block.Config, settings)
	}
	return s.engine.Init(ctx, settings, workspace)
}

func (s *Session) createWorkspace(ctx context.Context, workspace string) error {
	switch state := s.unit.State.(type) {
	case backend.Prefixed:
		return s.createState(ctx, state, workspace)
	case backend.WorkspaceCreator:
		if s.job.State.Revision != store.Absent {
			return nil // an earlier run has created it, and it is still empty
		}
		return s.executor.Locks.WhenFree(ctx, s.unit, s.job.SeemsUnlocked, func() error { return state.CreateWorkspace(ctx) })
	}
	return nil
}

func (s *Session) folder() backend.Folder {
	return backend.Folder{Dir: s.unit.Dir(), OldCommit: s.unit.Commit() != ""}
}

// createState gives the unit an empty state, unless it has one by now. Init would
// open the default workspace otherwise, and that state may be locked, forbidden or under another key.
func (s *Session) createState(ctx context.Context, prefixed backend.Prefixed, workspace string) (err error) {
	empty := tfstate.NewEmpty(s.job.Engine.Version)
	if s.job.Engine.CanEncryptState() && s.code.MayEncrypt(s.env) {
		if empty, err = s.emptyStateOfEngine(ctx, prefixed, workspace); err != nil {
			return err
		}
	}
	if err := s.unit.State.Replace(ctx, empty, store.Absent); !errors.Is(err, store.ErrConflict) {
		return err
	}
	return nil
}

// emptyStateOfEngine runs init under a scratch prefix. The state that it makes there has whatever encryption the stack asks for.
func (s *Session) emptyStateOfEngine(ctx context.Context, prefixed backend.Prefixed, workspace string) ([]byte, error) {
	scratch := prefixed.DefaultUnder(record.ScratchPrefix(s.unit.Workspace()) + rand.Text())
	if err := backend.CheckMayLock(ctx, scratch); err != nil {
		return nil, err
	}
	args, err := scratch.Init(s.folder())
	if err != nil {
		return nil, err
	}
	// The engine reads terraform.workspace, on which a key may depend, before it falls back to the default one.
	initErr := s.executor.Locks.WithScratch(ctx, s.unit, scratch, func() error { return s.initEngine(ctx, args.Settings, workspace) })
	empty, err := scratch.Read(ctx)
	if empty.Revision != store.Absent {
		_ = scratch.Delete(ctx, empty.Revision) // one that stays does no harm
	}
	if err := cmp.Or(initErr, err); err != nil {
		return nil, err
	}
	return empty.Data, s.engine.ForgetBackend()
}
