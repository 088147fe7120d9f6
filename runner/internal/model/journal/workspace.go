package journal

import (
	"context"
	"slices"
	"strings"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/plan"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
)

// Acceptance returns the last commit that got past the workspace's gates.
func (j *Journal) Acceptance(ctx context.Context, workspace string) (*Entry[*record.Acceptance], error) {
	return read(ctx, j.plain, record.AcceptanceKey(workspace), &record.Acceptance{})
}

// Redeploy returns the record of the workspace's pending redeploy.
func (j *Journal) Redeploy(ctx context.Context, workspace string) (*Entry[*record.Redeploy], error) {
	return read(ctx, j.plain, record.RedeployKey(workspace), &record.Redeploy{})
}

// AddPreview keeps what a merge request's reviewers are shown of the workspace.
func (j *Journal) AddPreview(ctx context.Context, workspace string, request int, preview *record.Preview) error {
	return newEntry(j.secret, record.PreviewKey(workspace, request, preview.Origin), preview).Save(ctx)
}

// LastPreview returns, by stack, the outlines of the request's newest pipeline,
// whose note is the one that stands. A later job of it wins over an earlier one.
// It returns nil if no preview was recorded.
func (j *Journal) LastPreview(ctx context.Context, workspace string, request int) (record.Preview, error) {
	prefix := record.PreviewsPrefix(workspace, request)
	entries, err := j.secret.List(ctx, prefix)
	if err != nil || len(entries) == 0 {
		return record.Preview{}, err
	}
	pipeline, _, _ := strings.Cut(strings.TrimPrefix(entries[len(entries)-1].Key, prefix), "/")
	whole := record.Preview{Units: map[string]*plan.Outline{}, Waiting: map[string][]string{}}
	for _, listed := range entries {
		if !strings.HasPrefix(listed.Key, prefix+pipeline+"/") {
			continue
		}
		preview, err := read(ctx, j.secret, listed.Key, &record.Preview{})
		if err != nil {
			return record.Preview{}, err
		}
		for stack, outline := range preview.Record.Units {
			whole.Units[stack], whole.Waiting[stack] = outline, preview.Record.Waiting[stack]
		}
	}
	return whole, nil
}

// RemoveWorkspace deletes the workspace's plans and records. It leaves the history, rescued states, the lock
// under which it is called, what a plan that is running may need, and the records of the stacks to keep.
func (j *Journal) RemoveWorkspace(ctx context.Context, workspace string, keep ...string) error {
	kept := []string{record.WorkspaceLockKey(workspace)}
	for _, stack := range keep {
		kept = append(kept, record.UnitKey(workspace, stack))
	}
	if j.plans != j.secret {
		if err := removeWorkspace(ctx, j.plans, workspace, kept); err != nil {
			return err
		}
	}
	return removeWorkspace(ctx, j.plain, workspace, kept)
}

func removeWorkspace(ctx context.Context, from store.Store, workspace string, kept []string) error {
	entries, err := from.List(ctx, record.WorkspacePrefix(workspace))
	if err != nil {
		return err
	}
	for _, listed := range entries {
		if record.ParseKey(listed.Key).Lasting || slices.Contains(kept, listed.Key) || mayBeInUse(ctx, from, workspace, listed.Key) {
			continue
		}
		if err := from.Delete(ctx, listed.Key, listed.Revision); err != nil {
			return err
		}
	}
	return nil
}

// scratchLifetime is far more than a plan needs to make its scratch state, and remove it.
const scratchLifetime = time.Hour

// mayBeInUse is true of a recent scratch state or lock, and of a job's lock intent.
// A plan does not take the workspace's lock, so one may be running.
func mayBeInUse(ctx context.Context, from store.Store, workspace, key string) bool {
	switch {
	case strings.HasPrefix(key, record.ScratchPrefix(workspace)):
		object, err := from.Get(ctx, key)
		return err != nil || time.Since(object.Modified) < scratchLifetime
	case strings.HasPrefix(key, record.LockIntentsPrefix(workspace)):
		intent, err := read(ctx, from, key, &record.LockIntent{})
		if err != nil {
			return !intent.Exists() // a damaged one can go
		}
		// Only a job's intent can prove a lock dead. One that names no stack could never be cleared later.
		return intent.Record.Job != 0 && intent.Record.Stack != ""
	}
	return false
}
