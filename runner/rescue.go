package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/sealed"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

func recoverHint(u *unit) string { return "run `tfrun recover --branch " + shellWord(u.branch) + "`" }

// rescueArtifact names a unit's sealed state within the artifact folder.
func rescueArtifact(u *unit) string { return path.Join("rescued", u.workspace, u.path, "rescue.age") }

// rescue deals with a state that the engine could not upload, if there is one.
// It returns the apply's error, which is nil if saving was all that had failed
// and tfrun has now done it.
func (r *Runner) rescue(ctx context.Context, work *workdir.Dir, u *unit, base tfstate.Version, began time.Time, dumped []byte, cause error) error {
	file := filepath.Join(u.dir(), terraform.ErroredStateFile)
	data := dumped
	// An older file is the user's own.
	if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && dumped == nil && info.ModTime().After(began.Add(-time.Second)) {
		if data, err = os.ReadFile(file); err != nil {
			return errors.Join(cause, err)
		}
	}
	if data == nil {
		return cause
	}
	if parsed, err := tfstate.Parse(data); err == nil {
		r.secrets.Add(parsed.Secrets...)
	}
	rescued := &record.Rescue{Stack: u.path, Workspace: u.workspace, Backend: u.backend, Base: base, At: time.Now().UTC(), State: string(data)}
	packed, err := record.Encode(rescued)
	if err != nil {
		return errors.Join(cause, err)
	}
	// First the copies that need no bucket, since trying the bucket takes time.
	key, local := record.RescueKey(u.workspace, u.path), store.Dir(work.Rescued())
	generation, err := local.Put(ctx, key, packed, store.Absent)
	if err != nil {
		return fault.Errorf("%w: %w", errUnsaved, cause).Hintf("its only copy is %s; upload it with `state push`", file)
	}
	if dumped == nil {
		_ = os.Remove(file) // it is safe, and must not show in git
	}
	where := r.sealRescue(work, u, packed, local.Name(key))
	// One that stays does no harm: recover finds it saved already.
	dropCopies := func() { _ = errors.Join(local.Delete(ctx, key, generation), work.RemoveArtifact(rescueArtifact(u))) }

	if err := pushState(ctx, u, rescued, began); err == nil {
		r.console.Progressf("  The engine could not save the state, but a second try did.")
		dropCopies()
		event := r.newEvent(ctx, "recover", u.workspace, u.path)
		event.Detail = "saved at the second try"
		r.endEvent(ctx, u.records, event, nil)
		if errors.Is(cause, terraform.ErrOnlyUnsaved) {
			return nil
		}
		return cause
	}
	if u.backend.Type == tfstate.GCS {
		if _, err := u.states.Put(ctx, key, packed, store.Absent); err == nil {
			where = "at " + u.states.Name(key)
			dropCopies()
		}
	}
	return fault.Errorf("%w: %w", errUnsaved, cause).Hintf("it is kept %s; %s", where, recoverHint(u))
}

// errUnsaved marks an apply whose state waits for recover.
var errUnsaved = errors.New("the new state was not saved")

// sealRescue puts the state among the artifacts if it can, and says where it is.
func (r *Runner) sealRescue(work *workdir.Dir, u *unit, packed []byte, local string) (where string) {
	if r.job == nil {
		return "at " + local
	}
	if len(u.config.RescueRecipients) > 0 {
		data, err := sealed.Seal(packed, u.config.RescueRecipients)
		if err == nil && work.WriteArtifact(rescueArtifact(u), data) == nil {
			return "encrypted in this job's artifacts, until those expire"
		}
	}
	return "only at " + local + ", which ends with this job unless you copy it; rescue.recipients in tfrun.yaml prevents that"
}

// pushState uploads a rescued state under the state's lock. A lock that this
// host has taken since ownSince is the failed engine's own, and is taken over.
// It gives [terraform.ErrLocked] for any other.
func pushState(ctx context.Context, u *unit, rescued *record.Rescue, ownSince time.Time) error {
	if u.backend.Type == tfstate.Local {
		return writeIfNewer(ctx, u, rescued)
	}
	lock, err := u.readLock(ctx)
	if err != nil {
		return err
	}
	generation := store.Absent
	if lock != nil && (lock.Who != terraform.Who() || lock.Created.Before(ownSince)) {
		return terraform.ErrLocked
	} else if lock != nil {
		generation = lock.generation
	}
	key := u.backend.LockKey(u.workspace)
	if generation, err = u.locks.Put(ctx, key, tfstate.NewLock(terraform.Who(), "tfrun recover"), generation); errors.Is(err, store.ErrConflict) {
		return terraform.ErrLocked
	} else if err != nil {
		return err
	}
	err = writeIfNewer(ctx, u, rescued)
	_ = u.locks.Delete(context.WithoutCancel(ctx), key, generation) // under a claim, so the next run heals it
	return err
}

// writeIfNewer replaces only a state that the rescued one grew out of.
func writeIfNewer(ctx context.Context, u *unit, rescued *record.Rescue) error {
	key := u.backend.StateKey(u.workspace)
	object, err := u.states.Get(ctx, key)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	current, currentErr := tfstate.Parse(object.Data)
	ours, err := tfstate.Parse([]byte(rescued.State))
	if err = errors.Join(currentErr, err); err != nil {
		return fault.Refusef("cannot compare the rescued state of %s with %s: %w", u, u.states.Name(key), err)
	}
	now, mine := current.Version, ours.Version
	switch {
	case now.Lineage == mine.Lineage && now.Serial == mine.Serial && tfstate.Equivalent(object.Data, []byte(rescued.State)):
		return nil
	case now == rescued.Base && (now.Lineage == "" || now.Lineage == mine.Lineage && now.Serial <= mine.Serial):
	// The apply may have saved part of its work. A higher serial alone proves
	// nothing, since each failed upload raises it too.
	case now.Lineage == mine.Lineage && now.Serial < mine.Serial && !object.Modified.After(rescued.At):
	default:
		return fault.Refusef("%s (%s) is newer than the rescued state (%s), or not its ancestor", u.states.Name(key), now, mine).
			Hintf("import what the state lacks, then %s with --discard", recoverHint(u))
	}
	_, err = u.states.Put(ctx, key, []byte(rescued.State), object.Generation)
	return err
}

// A foundRescue is a rescued state, still packed, and perhaps sealed.
type foundRescue struct {
	name string
	data []byte
	// in is nil for an artifact, which cannot be removed.
	in         store.Store
	generation store.Generation
}

// findRescue looks for a state of u that waits for recover: in the bucket, in
// this checkout, and among the artifacts of a job that never said how it ended.
func (r *Runner) findRescue(ctx context.Context, work *workdir.Dir, u *unit, latest *record.Apply) (*foundRescue, error) {
	key := record.RescueKey(u.workspace, u.path)
	places := []store.Store{store.Dir(work.Rescued())}
	if u.backend.Type == tfstate.GCS {
		places = append(places, u.states)
	}
	for _, place := range places {
		if object, err := place.Get(ctx, key); err == nil {
			return &foundRescue{place.Name(key), object.Data, place, object.Generation}, nil
		} else if !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	if latest == nil || !latest.MayHaveSealed || latest.Job == 0 {
		return nil, nil
	}
	name := fmt.Sprintf("the artifacts of job %d", latest.Job)
	client, project, err := r.ownProject(ctx)
	var data []byte
	if err == nil {
		data, err = client.Artifact(ctx, project, latest.Job, path.Join(workdir.Out, rescueArtifact(u)))
	}
	hint := "try again with a GITLAB_TOKEN that can read them, or if they hold none, " + recoverHint(u) + " with --discard"
	if errors.Is(err, gitlab.ErrArtifactsGone) {
		hint = "if you have a copy, " + recoverHint(u) + " with --file; otherwise run it with --discard, and import what the state lacks"
	}
	if err != nil {
		return nil, fault.Refusef("%w: %s may hold a state of %s: %w", errUnchecked, name, u, err).Hintf("%s", hint)
	}
	if data == nil {
		return nil, nil
	}
	return &foundRescue{name: name, data: data}, nil
}

var errUnchecked = errors.New("cannot check")

// checkNoRescue refuses to change a unit whose true state is not in the bucket.
func (r *Runner) checkNoRescue(ctx context.Context, work *workdir.Dir, u *unit, latest *record.Apply) error {
	found, err := r.findRescue(ctx, work, u, latest)
	if found != nil {
		return fault.Refusef("the last apply of %s could not save its state, which waits in %s", u, found.name).Hintf("%s, then plan again", recoverHint(u))
	}
	return err
}
