package runner

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/plan"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// A baseline is a session's files before its plan.
type baseline struct {
	files workdir.Listing
	// edited are the tracked files that differed from the commit.
	edited []string
}

// watched returns where the session's plan is taken to write. Other units may be
// at work elsewhere in the checkout, but never two that write wherever they like.
func (s *session) watched() string {
	if s.unit.inputs().WritesWhilePlanning {
		return s.unit.root
	}
	return s.unit.dir()
}

// list leaves out the engine's own files, and those in the folders of other units.
func (s *session) list() workdir.Listing {
	listing := workdir.List(s.watched())
	maps.DeleteFunc(listing, func(name string, _ workdir.Stamp) bool {
		base := filepath.Base(name)
		return base == providerLockFile || base == backendOverrideFile || base == terraform.ErroredStateFile || strings.Contains(name, "/"+tfstate.LocalDir+"/") || s.isAnothers(name)
	})
	return listing
}

// isAnothers tells whether the nearest folder around name in which an engine has run is not the session's.
func (s *session) isAnothers(name string) bool {
	for dir := filepath.Dir(name); dir != s.unit.dir() && len(dir) > len(s.unit.root); dir = filepath.Dir(dir) {
		if _, used := s.folders.Load(dir); used {
			return true
		}
	}
	return false
}

func (r *Runner) takeBaseline(ctx context.Context, s *session) baseline {
	files := s.list()
	maps.Copy(files, workdir.List(s.ModulesDir()))
	return baseline{files, r.editedFiles(ctx, s)}
}

func (r *Runner) wroteFiles(s *session, before baseline) bool {
	return s.unit.inputs().WritesWhilePlanning || len(s.list().WrittenSince(before.files)) > 0
}

// editedFiles has nothing to say of a scratch copy, which is thrown away.
func (r *Runner) editedFiles(ctx context.Context, s *session) []string {
	if s.unit.root != r.repo.Root {
		return nil
	}
	watched, _ := filepath.Rel(s.unit.root, s.watched())
	edited, _ := r.repo.Uncommitted(ctx, false, watched) // git has worked already in this run
	return edited
}

// claimGenerated returns the files that the plan wrote, and has the checkout
// put back as it was when the session ends.
//
// On a laptop a person may be saving files too, so only those that the plan
// names are claimed; the rest stay where the apply will find them. In CI so is
// every new file and every changed tracked one, but not one that was lying
// there already, such as a log of this very run. During an apply, it is
// provisioners that may be saving files.
func (r *Runner) claimGenerated(ctx context.Context, s *session, before baseline, document *plan.Document) []string {
	ctx = context.WithoutCancel(ctx)
	edited := r.editedFiles(ctx, s)
	generated := append(namedOutputs(s.unit.dir(), document), workdir.List(s.ModulesDir()).WrittenSince(before.files)...)
	if r.job != nil && !s.applying {
		for _, name := range s.list().WrittenSince(before.files) {
			if path, _ := within(s.unit.root, name); !before.files.Has(name) || slices.Contains(edited, path) {
				generated = append(generated, name)
			}
		}
	}
	slices.Sort(generated)
	generated = slices.Compact(generated)

	for _, name := range generated {
		switch path, inside := within(s.unit.root, name); {
		case inside && !before.files.Has(name) && (strings.HasPrefix(name, s.watched()+"/") || strings.HasPrefix(name, s.ModulesDir()+"/")):
			s.undo.Remove(name)
		case slices.Contains(edited, path) && !slices.Contains(before.edited, path):
			s.undo.Add(func() error { return r.repo.Restore(ctx, path) })
		}
	}
	return generated
}

// namedOutputs returns the files that the plan's data sources say they wrote.
func namedOutputs(dir string, document *plan.Document) (files []string) {
	if document == nil {
		return nil
	}
	for _, name := range document.OutputPaths {
		if !filepath.IsAbs(name) {
			name = filepath.Join(dir, name)
		}
		if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
			files = append(files, filepath.Clean(name))
		}
	}
	return files
}

// within returns name from root if it lies beneath it, or else as it is.
func within(root, name string) (string, bool) {
	return strings.CutPrefix(name, root+string(filepath.Separator))
}

// expectLateOutputs has the files put back that data sources will write only during the apply.
func (s *session) expectLateOutputs(document *plan.Document) (err error) {
	for _, name := range document.LateOutputPaths() {
		if !filepath.IsAbs(name) {
			name = filepath.Join(s.unit.dir(), name)
		}
		if _, inside := within(s.unit.root, name); inside {
			err = errors.Join(err, s.undo.Keep(name))
		}
	}
	return err
}
