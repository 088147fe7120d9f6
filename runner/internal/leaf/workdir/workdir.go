// Package workdir owns .tfrun/, and keeps the rest of the checkout as it was.
//
// Only .tfrun/out/ is meant to leave the machine. All else in the folder may
// hold secrets, and is readable by its owner alone.
package workdir

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// Name is the folder's name, at the repository root.
const Name = ".tfrun"

// Out is the artifact folder, from the repository root.
const Out = Name + "/out"

// A Dir is the .tfrun folder of one checkout, held by this process.
type Dir struct {
	root string
	lock *flock.Flock
}

// Open creates the folder and locks it. Runs in one checkout share the stacks'
// folders, so they take turns.
func Open(root string) (*Dir, error) {
	d := &Dir{root: root}
	if err := MakeIgnored(d.path(""), 0o755); err != nil {
		return nil, fault.Errorf("creating %s: %w", Name, err).Hintf("tfrun needs to write in the checkout")
	}
	d.lock = flock.New(d.path("lock"))
	held, err := d.lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !held {
		return nil, fault.Errorf("another tfrun is running in %s", root).Hintf("wait for it to end, or use a second checkout")
	}
	err = d.ClearTemporary() // a killed run may have left some
	for _, private := range []string{d.Scratch(), d.path("data"), d.Plugins()} {
		err = errors.Join(err, os.MkdirAll(private, 0o700))
	}
	if err != nil {
		return nil, errors.Join(err, d.lock.Unlock())
	}
	return d, nil
}

// ID tells this checkout from every other, a copy of it included.
func (d *Dir) ID() string {
	// The time of the lock file tells apart containers that share a name and a path.
	host, _ := os.Hostname()
	var created time.Time
	if info, err := os.Stat(d.path("lock")); err == nil {
		created = info.ModTime()
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, host, d.root, created.UnixNano())))
}

// Close removes what only this run needed, and lets the next one in.
func (d *Dir) Close() error { return errors.Join(d.ClearTemporary(), d.lock.Unlock()) }

// ClearTemporary removes what only one run needs. No engine may be running.
func (d *Dir) ClearTemporary() error {
	err := d.restoreAllModules()
	// Each copy of a large repository takes a while to remove. What fails here fails again below.
	copies, _ := os.ReadDir(d.Scratch())
	var removing sync.WaitGroup
	for _, entry := range copies {
		removing.Go(func() { _ = os.RemoveAll(filepath.Join(d.Scratch(), entry.Name())) })
	}
	removing.Wait()
	return errors.Join(err, os.RemoveAll(d.Scratch()), os.RemoveAll(d.path("data")))
}

// MakeIgnored creates a folder that git overlooks, with no entry in the
// user's own .gitignore.
func MakeIgnored(dir string, mode os.FileMode) error {
	if err := os.MkdirAll(dir, mode); err != nil {
		return err
	}
	ignore := filepath.Join(dir, ".gitignore")
	if _, err := os.Stat(ignore); err == nil {
		return nil
	}
	return os.WriteFile(ignore, []byte("*\n"), 0o644)
}

func (d *Dir) path(name string) string { return filepath.Join(d.root, Name, name) }

// Scratch is for copies of the repository. It lasts for one run.
func (d *Dir) Scratch() string { return d.path("scratch") }

// Credentials is for a job's ID token. It lasts for one run.
func (d *Dir) Credentials() string { return d.path("data/.credentials") }

// Plugins is the provider cache.
func (d *Dir) Plugins() string { return d.path("plugins") }

// Records holds the records of stacks with local state.
func (d *Dir) Records() string { return d.path("records") }

// Plans holds the plans saved outside CI.
func (d *Dir) Plans() string { return d.path("plans") }

// Rescued holds state that the engine could not upload.
func (d *Dir) Rescued() string { return d.path("rescued") }

// DataDir returns a unit's TF_DATA_DIR, from the root of the checkout or copy
// that it runs in.
func DataDir(workspace, stack string) string {
	return filepath.Join(Name, "data", workspace, stack, ".terraform")
}

// ForgetPlan removes the last plan's artifacts and locally saved plans, so
// that nothing of it can be taken for part of the next.
func (d *Dir) ForgetPlan() error {
	return errors.Join(os.RemoveAll(filepath.Join(d.root, Out)), os.RemoveAll(d.Plans()))
}

// WriteArtifact writes a file of the artifact folder, whole or not at all.
func (d *Dir) WriteArtifact(name string, data []byte) error {
	file := filepath.Join(d.root, Out, name)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(file, data, 0o644, renameio.WithTempDir(d.path("")))
}

// RemoveArtifact takes a file out of the artifact folder.
func (d *Dir) RemoveArtifact(name string) error {
	return os.RemoveAll(filepath.Join(d.root, Out, name))
}

// Artifacts returns the names in the artifact folder that match pattern.
func (d *Dir) Artifacts(pattern string) []string {
	names, _ := fs.Glob(os.DirFS(filepath.Join(d.root, Out)), pattern) // the pattern is ours
	return names
}

// ReadArtifact reads a file of the artifact folder.
func (d *Dir) ReadArtifact(name string) ([]byte, error) {
	return os.ReadFile(filepath.Join(d.root, Out, name))
}
