package terraform

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// A Session runs one unit, in a data directory of its own.
type Session struct {
	program      Program
	dir, dataDir string
	watch        func(Event)
	// providersChecked is set once a plan has checked the installed providers against the lock file, and used them.
	providersChecked bool
	// slowUnlockWait is a field so that a test need not wait as long.
	slowUnlockWait time.Duration
}

// Options set a [Session] up.
type Options struct {
	// Host defaults to [Machine].
	Host Host
	// Dir is the stack's folder and DataDir an empty or absent one. Both are absolute.
	Dir, DataDir string
	// VarFiles are relative to Dir.
	VarFiles []string
	// Env is the job's. The engine gets it without tfrun's tokens, unless Granted names them.
	Env     map[string]string
	Granted []string
	// Providers is shared by the sessions of a run. If it is nil, the session
	// downloads its own.
	Providers *Providers
	// Watch gets each event as it happens.
	Watch func(Event)
}

// NewSession prepares to run engine.
func NewSession(engine Engine, o Options) (*Session, error) {
	program, err := cmp.Or[Host](o.Host, Machine{}).Open(engine, o)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(o.DataDir, 0o700); err != nil {
		return nil, err
	}
	return &Session{program: program, dir: o.Dir, dataDir: o.DataDir, watch: o.Watch, slowUnlockWait: slowUnlockWait}, nil
}

// PlanFile is where [Session.Plan] writes and [Session.Apply] reads.
func (s *Session) PlanFile() string { return filepath.Join(s.dataDir, "tfplan") }

// HasPlanFile tells whether a plan was written, as even a failed one may be.
func (s *Session) HasPlanFile() bool {
	_, err := os.Stat(s.PlanFile())
	return err == nil
}

// PlanMode says what kind of plan to make.
type PlanMode struct {
	// NoLock is for previews.
	NoLock  bool
	Destroy bool
	// These are the engine's -target, -replace and -refresh-only.
	Targets, Replace []string
	RefreshOnly      bool
}

// Plan writes [Session.PlanFile], and tells whether the engine sees changes.
func (s *Session) Plan(ctx context.Context, mode PlanMode) (changes bool, out Output, err error) {
	stream := &stream{watch: s.watch}
	err = run(ctx, stream, func(ctx context.Context) (err error) {
		changes, err = s.program.Plan(ctx, stream, s.PlanFile(), mode)
		return err
	})
	out = stream.output()
	if out.Interrupted && err == nil {
		err = ErrInterrupted // the plan may be partial
	}
	s.providersChecked = err == nil && !slices.ContainsFunc(out.Diagnostics, func(d Diagnostic) bool { return d.Summary == overridesWarning })
	return changes, out, failure(ctx, err, out)
}

// Apply applies [Session.PlanFile].
func (s *Session) Apply(ctx context.Context) (Output, error) {
	out, err := s.runApply(ctx)
	if out.succeeded && !out.hasErrors() {
		out.MayBeLocked = err != nil // it may have been killed in a slow unlock
		return out, nil              // os/exec calls any interrupted run failed, even one that finished
	}
	if out.onlyFailedToUnlock() {
		out.MayBeLocked = true
		for i := range out.Diagnostics {
			out.Diagnostics[i].Warning = true // all is done and saved, and the next run heals the lock
		}
		return out, nil
	}
	return out, failure(ctx, err, out)
}

// PullState returns the selected workspace's state, decrypted.
func (s *Session) PullState(ctx context.Context) ([]byte, error) {
	var state bytes.Buffer
	err := runWithoutEvents(ctx, func(ctx context.Context) error { return s.program.PullState(ctx, &state) })
	return state.Bytes(), err
}
