package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"sync"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/stack"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

const providerLockFile = ".terraform.lock.hcl"

func engineNeed(cfg *config.Config, s *stack.Stack) terraform.Need {
	need := terraform.Need{Name: cfg.Engine, Required: s.RequiredVersions}
	need.Pin, need.PinFile = s.PinnedVersion(terraform.VersionFile(need.Name))
	return need
}

// engine finds a stack's engine. If one must be installed, it is the
// preferred version where that fits.
func (r *Runner) engine(ctx context.Context, cfg *config.Config, s *stack.Stack, preferred string) (terraform.Engine, error) {
	need := engineNeed(cfg, s)
	need.Preferred = preferred
	engine, err := r.engines.Find(ctx, need)
	if err != nil {
		return terraform.Engine{}, fmt.Errorf("%s: %w", s.Path, err)
	}
	return engine, nil
}

// A session is the engine at work in one unit's folder.
type session struct {
	*terraform.Session
	unit *unit
	// undo leaves the folder as it was found.
	undo workdir.Undo
	// folders holds, as keys, those of all the sessions so far.
	folders  *sync.Map
	applying bool
}

// inSession runs work with the engine set up for u, and tidies up after it.
func (r *Runner) inSession(u *unit, engine terraform.Engine, env map[string]string, run func(*session) error) error {
	s := &session{unit: u, folders: r.folders}
	r.folders.Store(u.dir(), true)
	defer func() {
		if err := s.undo.Run(); err != nil {
			r.console.Warn("could not tidy up: "+err.Error(), "see what is left with `git status`")
		}
	}()
	dataDir := filepath.Join(u.root, workdir.DataDir(u.workspace, u.path))
	s.undo.Remove(dataDir)
	if err := s.undo.Keep(filepath.Join(u.dir(), providerLockFile)); err != nil {
		return err
	}

	env = maps.Clone(env)
	for _, name := range u.config.TokenVariables() {
		delete(env, name) // a provider or provisioner has no business with it
	}
	var err error
	s.Session, err = terraform.NewSession(engine, terraform.Options{
		Dir: u.dir(), DataDir: dataDir, VarFile: u.stack.VarFile(u.workspace), Env: env, Providers: r.providers, Watch: r.watch,
	})
	if err != nil {
		return err
	}
	return run(s)
}

func (r *Runner) watch(e terraform.Event) {
	if e.Interrupted {
		r.stop() // whatever is stopping the engine is about to stop us
		return
	}
	line := r.secrets.Address(e.Address) + ": " + e.Text
	r.console.Status(line)
	if !e.Passing {
		r.console.Progressf("  %s", line)
	}
}

// initialise connects the session to the unit's real state, and creates the
// workspace unless it exists.
func (r *Runner) initialise(ctx context.Context, s *session, exists bool) error {
	r.console.Status("initialising")
	u := s.unit
	settings := u.backend.Settings()
	if u.backend.Type != tfstate.GCS {
		if err := workdir.MakeIgnored(filepath.Join(u.dir(), tfstate.LocalDir), 0o700); err != nil {
			return err
		}
	}
	// The default workspace may hold a state that a keyless account must not open.
	if !exists && u.account.Email != "" {
		if err := s.createState(ctx); err != nil {
			return fmt.Errorf("creating the state: %w", err)
		}
		exists = true
	}
	if exists {
		return s.Init(ctx, settings, u.backend.Name(u.workspace), true)
	}
	// Creating a state takes its lock. A stack's first init also creates the
	// default workspace's, and may race another for that lock.
	var others []tfstate.Backend
	if _, err := u.states.Get(ctx, u.backend.Default().StateKey("")); err != nil {
		others = append(others, u.backend.Default())
	} else {
		r.liveLock(ctx, u, []string{u.backend.Default().LockKey("")}) // in nobody's way, but a killed init may have left it
	}
	return r.whenUnlocked(ctx, u, func() error { return s.Init(ctx, settings, u.backend.Name(u.workspace), false) }, others...)
}

// createState gives the unit an empty state, unless it has one by now. Init
// opens the default workspace whenever the one wanted is absent, so it runs
// under a scratch prefix. The state that it makes there is copied, and so has
// whatever encryption the stack asks for.
func (s *session) createState(ctx context.Context) error {
	u := s.unit
	scratch := u.backend.Default()
	scratch.Prefix = record.WorkspacePrefix(u.workspace) + "scratch/" + rand.Text()
	if err := u.checkMayLock(ctx, scratch); err != nil {
		return err
	}
	initErr := s.Init(ctx, scratch.Settings(), scratch.Workspace, false)
	empty, err := u.states.Get(ctx, scratch.StateKey(""))
	if err == nil {
		_ = u.states.Delete(ctx, scratch.StateKey(""), empty.Generation) // one that stays is only litter
	}
	if err := cmp.Or(initErr, err); err != nil {
		return err
	}
	_, err = u.states.Put(ctx, u.backend.StateKey(u.workspace), empty.Data, store.Absent)
	if err != nil && !errors.Is(err, store.ErrConflict) {
		return u.explainDenied(err)
	}
	return s.ForgetBackend()
}

// applyPlanFile applies the session's plan, and learns the secrets that it
// created before anything it printed is shown.
func (r *Runner) applyPlanFile(ctx context.Context, work *workdir.Dir, s *session, base tfstate.Version) (terraform.Output, state, error) {
	r.console.Status("applying")
	began := time.Now()
	out, err := s.Apply(ctx)
	ctx = context.WithoutCancel(ctx)
	if err != nil {
		err = r.rescue(ctx, work, s.unit, base, began, out.DumpedState, err)
	}
	after, readErr := r.readState(ctx, s.unit)
	if readErr != nil {
		// The apply's own result stands. What it made cannot be masked, so it is not shown.
		r.console.Warn("could not read the new state: "+readErr.Error(), fault.Hint(readErr))
		out.Began, out.Provisioned = true, nil
	}
	if !s.unit.config.AddressesOnly {
		for _, line := range out.Provisioned {
			r.console.Progressf("  %s (provisioner): %s", r.secrets.Address(line.Address), r.secrets.Message(line.Text))
		}
	}
	return out, after, err
}
