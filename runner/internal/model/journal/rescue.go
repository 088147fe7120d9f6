package journal

import (
	"context"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
)

// A Rescued is a stored [record.Rescue], not decoded yet.
type Rescued struct {
	store.Object
	in  store.Store
	key string
}

// Rescued returns nil unless a state of the unit waits here.
func (u Unit) Rescued(ctx context.Context) (*Rescued, error) {
	key := record.RescueKey(u.workspace, u.stack)
	object, err := store.GetOrAbsent(ctx, u.secret, key)
	if err != nil || object.Revision == store.Absent {
		return nil, err
	}
	return &Rescued{Object: object, in: u.secret, key: key}, nil
}

// A RescueList tells which of a workspace's units had a rescued state when it was made.
type RescueList map[string]bool

// ListRescued takes one request for the whole workspace.
func (j *Journal) ListRescued(ctx context.Context, workspace string) (RescueList, error) {
	entries, err := j.secret.List(ctx, record.RescuePrefix(workspace))
	list := RescueList{}
	for _, listed := range entries {
		list[listed.Key] = true
	}
	return list, err
}

// Has tells whether the unit is listed.
func (l RescueList) Has(u Unit) bool { return l[record.RescueKey(u.workspace, u.stack)] }

// KeepRescued stores an encoded [record.Rescue]. It never replaces another.
func (u Unit) KeepRescued(ctx context.Context, encoded []byte) (*Rescued, error) {
	key := record.RescueKey(u.workspace, u.stack)
	revision, err := u.secret.Put(ctx, key, encoded, store.Absent)
	if err != nil {
		return nil, err
	}
	return &Rescued{Object: store.Object{Data: encoded, Revision: revision}, in: u.secret, key: key}, nil
}

// Name is its address, for messages.
func (r *Rescued) Name() string { return r.in.Name(r.key) }

// Delete removes it.
func (r *Rescued) Delete(ctx context.Context) error { return r.in.Delete(ctx, r.key, r.Revision) }

// CopyAside keeps a copy under a name that blocks nothing.
func (r *Rescued) CopyAside(ctx context.Context) error {
	_, err := r.in.Put(ctx, r.key+".discarded-"+record.NewPlanID(time.Now()), r.Data, store.Absent)
	return err
}
