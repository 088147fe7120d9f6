package s3

import (
	"context"
	"crypto/md5"
	"encoding/hex"
	"errors"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
)

// A state is the object KEY or, outside the default workspace, WORKSPACE_KEY_PREFIX/WORKSPACE/KEY.
type state struct {
	bucket *Bucket
	place  tfstate.Backend
	// workspace is Terraform's name for it.
	workspace string
	key       string
}

func (s *state) ID() string { return s.Name() }

func (s *state) Name() string { return s.bucket.objects.Name(s.key) }

func (s *state) Init(backend.Folder) (backend.InitArgs, error) {
	settings := []string{"bucket=" + s.place.Bucket, "key=" + s.place.Prefix}
	if s.workspace == tfstate.DefaultWorkspace {
		return backend.InitArgs{Settings: settings, Workspace: s.workspace}, nil
	}
	settings = append(settings, "workspace_key_prefix="+s.place.WorkspacePrefix)
	return backend.InitArgs{Settings: settings, Workspace: s.workspace}, nil
}

// CreateWorkspace writes an empty object, which the engine lists as a workspace and reads as no state.
func (s *state) CreateWorkspace(ctx context.Context) error {
	if s.workspace == tfstate.DefaultWorkspace {
		return nil
	}
	// A server that is only like S3 may list late and ignore the write's condition, and so would lose a state.
	if stored, err := s.Read(ctx); err != nil || stored.Revision != store.Absent {
		return err
	}
	_, err := s.bucket.objects.Encrypted().Put(ctx, s.key, nil, store.Absent)
	if errors.Is(err, store.ErrConflict) {
		return nil
	}
	return err
}

func (s *state) Read(ctx context.Context) (store.Object, error) {
	return store.GetOrAbsent(ctx, s.bucket.objects.Encrypted(), s.key)
}

// Replace removes the digest first, since the engine refuses a state that does not match it, and accepts one with none.
func (s *state) Replace(ctx context.Context, data []byte, from store.Revision) error {
	if err := s.removeDigest(ctx); err != nil {
		return err
	}
	if _, err := s.bucket.objects.Encrypted().Put(ctx, s.key, data, from); err != nil || s.bucket.table == nil {
		return err
	}
	sum := md5.Sum(data)
	_ = s.bucket.table.SetDigest(ctx, s.digestID(), hex.EncodeToString(sum[:])) // the state is saved, and readable without it
	return nil
}

func (s *state) Delete(ctx context.Context, at store.Revision) error {
	if err := s.removeDigest(ctx); err != nil || at == store.Absent {
		return err
	}
	return s.bucket.objects.Encrypted().Delete(ctx, s.key, at)
}

// CheckMaySave implements [backend.SaveChecker].
func (s *state) CheckMaySave(ctx context.Context) error {
	return s.bucket.objects.CheckMayWrite(ctx, s.key)
}

// itemID names the state's lock in DynamoDB.
func (s *state) itemID() string { return s.bucket.name + "/" + s.key }

func (s *state) digestID() string { return s.itemID() + "-md5" }

func (s *state) removeDigest(ctx context.Context) error {
	if s.bucket.table == nil {
		return nil
	}
	return s.bucket.table.RemoveDigest(ctx, s.digestID())
}

func (*state) CurrentLock(context.Context) (*backend.Lock, error) { return nil, nil }
