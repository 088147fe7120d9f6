package unitrun

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/plan"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/stack"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// Pack returns the session's plan with all that its apply needs, but for where it came from.
func (s *Session) Pack(made Plan) (saved *record.SavedPlan, err error) {
	saved = &record.SavedPlan{Subject: s.job.Subject(), HasChanges: made.HasChanges(), ChangesOutputs: made.ChangesOutputs(), State: made.From.Version}
	saved.StateRevision, saved.Checks = made.From.Revision, made.Checks
	if plan.Mentions(made.JSON, s.unit.Root()) {
		saved.Checkout = s.unit.Root()
	}
	if saved.PlanFile, err = os.ReadFile(s.engine.PlanFile()); err != nil {
		return nil, err
	}
	saved.Encrypted = isEncrypted(saved.PlanFile)
	if !saved.Encrypted {
		saved.JSON, saved.Variables = made.JSON, keptVariables(s.unit)
	}
	if made.From.Encrypted && !saved.Encrypted {
		s.log.Warn(fault.Errorf("the state of %s is encrypted, but its saved plan is not, and holds a copy of that state", s.unit).
			Hintf("add a `plan` block to the stack's encryption settings"))
	}
	saved.Files, err = readFiles(s.unit.Root(), slices.Concat(made.generated, []string{filepath.Join(s.unit.Dir(), providerLockFile)}))
	if err != nil {
		return nil, err
	}
	return saved, s.packHookOutputs(saved)
}

// isEncrypted tells OpenTofu's JSON envelope from a plan in clear, which is a zip.
func isEncrypted(planFile []byte) bool { return !bytes.HasPrefix(planFile, []byte("PK")) }

// Decrypt returns the JSON of a saved plan that is encrypted. It needs the stack's key, and changes nothing.
func (x *Executor) Decrypt(ctx context.Context, job Job, saved *record.SavedPlan) (raw []byte, err error) {
	err = x.Resume(ctx, job, saved, nil, func(s *Session) error {
		raw, err = s.engine.Show(ctx)
		return err
	})
	return raw, err
}

// readFiles reads those of the named files that exist.
func readFiles(root string, names []string) ([]record.File, error) {
	var files []record.File
	for _, name := range names {
		info, err := os.Stat(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		file := record.File{Mode: info.Mode().Perm()}
		file.Path, _ = within(root, name)
		if file.Data, err = os.ReadFile(name); err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// keptVariables returns the TF_VAR_ values that a saved plan keeps. Ephemeral ones are meant to be new each time.
func keptVariables(u storage.Unit) map[string]string {
	values := map[string]string{}
	for name, variable := range u.Stack().Variables {
		if value, set := u.Env()[stack.VarPrefix+name]; set && !variable.Ephemeral {
			values[name] = value
		}
	}
	return values
}

// DifferingVariables names the variables whose TF_VAR_ values here are not those of the saved plan.
func DifferingVariables(u storage.Unit, saved *record.SavedPlan) (names []string) {
	if saved.Encrypted {
		return nil // they are not known here, and OpenTofu compares them itself
	}
	here := keptVariables(u)
	for _, name := range slices.Sorted(maps.Keys(u.Stack().Variables)) {
		planned, wasSet := saved.Variables[name]
		if value, isSet := here[name]; value != planned || isSet != wasSet {
			names = append(names, name)
		}
	}
	return names
}

// plannedEnv returns the unit's environment with the variables of the plan job.
// OpenTofu fails on any other value.
func plannedEnv(u storage.Unit, saved *record.SavedPlan) map[string]string {
	if saved.Encrypted {
		return u.Env()
	}
	env := maps.Clone(u.Env())
	for name := range keptVariables(u) {
		delete(env, stack.VarPrefix+name)
	}
	for name, value := range saved.Variables {
		env[stack.VarPrefix+name] = value
	}
	return env
}

// Resume calls work with the engine as the plan job's was when it had made the saved plan.
// Document is that plan's, or nil if it is empty.
func (x *Executor) Resume(ctx context.Context, job Job, saved *record.SavedPlan, document *plan.Document, work func(*Session) error) error {
	prepare := func(s *Session) error { return s.restoreHookOutputs(ctx, saved) }
	return x.run(ctx, job, plannedEnv(job.Unit, saved), prepare, func(s *Session) error {
		s.applying = true
		if err := s.expectLateOutputs(document); err != nil {
			return err
		}
		if err := s.restore(ctx, saved); err != nil {
			return err
		}
		return work(s)
	})
}

func (s *Session) restore(ctx context.Context, saved *record.SavedPlan) error {
	// The lock file steers init. The others may lie in modules that init downloads.
	var beforeInit, afterInit []record.File
	for _, file := range saved.Files {
		switch {
		case file.OfHook:
		case file.Path == path.Join(s.unit.Path(), providerLockFile):
			beforeInit = append(beforeInit, file)
		default:
			afterInit = append(afterInit, file)
		}
	}
	if err := s.writeFiles(beforeInit); err != nil {
		return err
	}
	if err := s.Init(ctx); err != nil {
		return err
	}
	if err := s.writeFiles(afterInit); err != nil {
		return err
	}
	return os.WriteFile(s.engine.PlanFile(), saved.PlanFile, 0o600)
}

func (s *Session) writeFiles(files []record.File) error {
	for _, file := range files {
		if err := s.undo.Write(absolute(s.unit.Root(), file.Path), file.Data, file.Mode); err != nil {
			return err
		}
	}
	return nil
}
