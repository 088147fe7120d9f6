package gcs

import (
	"context"
	"errors"
	"path"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
)

const stateSuffix = ".tfstate"

// A state is the objects PREFIX/WORKSPACE.tfstate and PREFIX/WORKSPACE.tflock.
type state struct {
	bucket *Bucket
	place  tfstate.Backend
	// workspace is tfrun's name for it. The place may give Terraform another.
	workspace string
}

var _ interface {
	backend.LockTaker
	backend.LockChecker
	backend.SaveChecker
	backend.Prefixed
} = &state{}

func (s *state) key() string {
	return path.Join(s.place.Prefix, s.place.Name(s.workspace)+stateSuffix)
}

func (s *state) LockName() string {
	return path.Join(s.place.Prefix, s.place.Name(s.workspace)+".tflock")
}

func (s *state) ID() string { return s.bucket.name + "/" + s.key() }

func (s *state) Name() string { return s.bucket.objects.Name(s.key()) }

func (s *state) Init(backend.Folder) (backend.InitArgs, error) {
	settings := []string{"bucket=" + s.place.Bucket, "prefix=" + s.place.Prefix}
	return backend.InitArgs{Settings: settings, Workspace: s.place.Name(s.workspace)}, nil
}

func (s *state) Read(ctx context.Context) (store.Object, error) {
	object, err := store.GetOrAbsent(ctx, s.bucket.objects.Encrypted(), s.key())
	return object, s.explain(err)
}

func (s *state) Replace(ctx context.Context, data []byte, from store.Revision) error {
	_, err := s.bucket.objects.Encrypted().Put(ctx, s.key(), data, from)
	return s.explain(err)
}

func (s *state) Delete(ctx context.Context, at store.Revision) error {
	if at == store.Absent {
		return nil
	}
	return s.bucket.objects.Encrypted().Delete(ctx, s.key(), at)
}

func (s *state) CurrentLock(ctx context.Context) (*backend.Lock, error) {
	return backend.ReadLock(ctx, s.bucket.objects, s.LockName())
}

func (s *state) TakeLock(ctx context.Context, who, operation string, over store.Revision) (backend.Lock, error) {
	data := tfstate.NewLock(who, operation)
	revision, err := s.bucket.objects.Put(ctx, s.LockName(), data, over)
	return backend.Lock{Lock: tfstate.ParseLock(data), Revision: revision}, err
}

func (s *state) BreakLock(ctx context.Context, lock backend.Lock) error {
	return s.bucket.objects.Delete(ctx, s.LockName(), lock.Revision)
}

// CheckMayLock matters because OpenTofu 1.11, when denied a lock, retries for
// ever and ignores interrupts.
func (s *state) CheckMayLock(ctx context.Context) error {
	return store.CheckMayWrite(ctx, s.bucket.objects, s.LockName())
}

// CheckMaySave tries a lock first, since a server that ignored the check's
// precondition would empty the object. One lock that passes will do for the workspace.
func (s *state) CheckMaySave(ctx context.Context) error {
	_, err := s.bucket.lockChecks.Do(lockCheck{s.bucket.objects, s.workspace}, func() (struct{}, error) { return struct{}{}, s.CheckMayLock(ctx) })
	if errors.Is(err, store.ErrDenied) {
		err = s.CheckMayLock(ctx) // that may have been another state's
	}
	if err == nil {
		err = store.CheckMayWrite(ctx, s.bucket.objects.Encrypted(), s.key())
	}
	return s.explain(err)
}

// explain gives the remedy for a 403 on a state that has another name than its
// workspace, since the keyless accounts go by that name.
func (s *state) explain(err error) error {
	if !errors.Is(err, store.ErrDenied) || s.place.Workspace == "" {
		return err
	}
	return s.bucket.account.ExplainState(err, s.key(), s.workspace)
}

func (s *state) Default() backend.State { return s.DefaultUnder(s.place.Prefix) }

func (s *state) DefaultUnder(prefix string) backend.State {
	return s.bucket.State(tfstate.Backend{Type: tfstate.GCS, Bucket: s.place.Bucket, Prefix: prefix}, "default")
}

// CheckPrefix catches a stack that declares only its bucket and has been used
// without tfrun. Terraform put its state at the top of the bucket, and planning
// under the stack's path would create everything a second time.
func (s *state) CheckPrefix(ctx context.Context) error {
	_, declared := s.bucket.settings["prefix"]
	if declared || s.place.Prefix == "" || s.bucket.settings["bucket"] == "" {
		return nil
	}
	atTop := s.bucket.State(tfstate.Backend{Type: tfstate.GCS}, s.place.Name(s.workspace))
	object, _ := atTop.Read(ctx) // an account may have no right to look there
	if object.Revision == store.Absent {
		return nil
	}
	return fault.Errorf("%s declares no prefix and has no state under its path, but %s exists", s.place.Prefix, atTop.Name()).
		Hintf("declare `prefix = \"\"` in its backend block if that state is its own, or else `prefix = %q`", s.place.Prefix)
}
