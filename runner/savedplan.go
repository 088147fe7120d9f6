package runner

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/stack"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
)

// savePlan stores the session's plan with all that its apply needs.
func (r *Runner) savePlan(ctx context.Context, s *session, origin record.Origin, t *task, made madePlan, from tfstate.Version) (record.Pin, error) {
	l, err := t.readLedger(ctx)
	if err != nil {
		return record.Pin{}, err
	}
	saved := record.SavedPlan{
		Origin: origin, Subject: t.subject(), HasChanges: t.changesSomething(),
		State: from, Fingerprint: t.fingerprint, JSON: made.json, Variables: r.variablesOf(t.unit),
	}
	if made.namesCheckout {
		saved.Checkout = t.root
	}
	if saved.PlanFile, err = os.ReadFile(s.PlanFile()); err != nil {
		return record.Pin{}, err
	}
	if saved.Files, err = readFiles(t.root, append(made.generated, filepath.Join(t.dir(), providerLockFile))); err != nil {
		return record.Pin{}, err
	}

	packed, err := saved.Pack()
	if err != nil {
		return record.Pin{}, err
	}
	_, err = t.plans.Put(ctx, record.PlanKey(t.workspace, origin.Plan, t.path), packed, store.Absent)
	return record.Pin{Subject: saved.Subject, SHA256: record.Digest(packed), Follows: l.LatestPlan()}, err
}

// variablesOf returns the TF_VAR_ values that a plan of u would keep.
func (r *Runner) variablesOf(u *unit) map[string]string {
	values := map[string]string{}
	for name, variable := range u.stack.Variables {
		if value, ok := r.env[stack.VarPrefix+name]; ok && !variable.Ephemeral {
			values[name] = value
		}
	}
	return values
}

// readFiles reads those of the named files that exist.
func readFiles(root string, names []string) ([]record.File, error) {
	var files []record.File
	for _, name := range names {
		info, err := os.Stat(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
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

// applyEnv returns env with the variables of the plan job. OpenTofu fails on
// any other value. Ephemeral variables are meant to be new.
func applyEnv(env map[string]string, s *stack.Stack, saved *record.SavedPlan) map[string]string {
	env = maps.Clone(env)
	for name, variable := range s.Variables {
		if value, ok := saved.Variables[name]; ok {
			env[stack.VarPrefix+name] = value
		} else if !variable.Ephemeral {
			delete(env, stack.VarPrefix+name)
		}
	}
	return env
}

// restorePlan initialises the session as the plan job's was when it ended.
func (r *Runner) restorePlan(ctx context.Context, s *session, saved *record.SavedPlan, stateExists bool) error {
	restore := func(wanted func(record.File) bool) error {
		for _, file := range saved.Files {
			name := file.Path
			if !filepath.IsAbs(name) {
				name = filepath.Join(s.unit.root, name)
			}
			if wanted(file) {
				if err := s.undo.Write(name, file.Data, file.Mode); err != nil {
					return err
				}
			}
		}
		return nil
	}
	// The lock file steers init. The others may lie in modules that init downloads.
	isLock := func(file record.File) bool { return file.Path == path.Join(s.unit.path, providerLockFile) }
	if err := restore(isLock); err != nil {
		return err
	}
	if err := r.initialise(ctx, s, stateExists); err != nil {
		return err
	}
	if err := restore(func(file record.File) bool { return !isLock(file) }); err != nil {
		return err
	}
	return os.WriteFile(s.PlanFile(), saved.PlanFile, 0o600)
}
