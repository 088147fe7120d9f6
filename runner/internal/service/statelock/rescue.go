package statelock

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/sealed"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
	"gitlab.com/tfrun/tfrun/runner/internal/model/ci"
	"gitlab.com/tfrun/tfrun/runner/internal/model/journal"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// ErrUnsaved marks an apply whose new state waits for `tfrun recover`.
var ErrUnsaved = errors.New("the new state was not saved")

// A Rescuer keeps and finds the states that the engine could not upload.
type Rescuer struct {
	Run   ci.Run
	Work  *workdir.Dir
	Log   *report.Log
	Masks *report.Masks
}

// A FailedApply is an apply that may have left a state behind.
type FailedApply struct {
	// Base is the state that it started from.
	Base  tfstate.Version
	Began time.Time
	// Printed is a state that the engine could not even write to a file.
	Printed []byte
	Err     error
}

func recoverHint(u storage.Unit) string {
	return "run `tfrun recover --branch " + report.ShellWord(u.Branch()) + "`"
}

// artifactName names a unit's encrypted state within the artifact folder.
func artifactName(u storage.Unit) string {
	return path.Join("rescued", u.Workspace(), u.Path(), "rescue.age")
}

// inCheckout returns where this checkout keeps the unit's rescued state.
func (r *Rescuer) inCheckout(u storage.Unit) journal.Unit {
	dir := store.Dir(r.Work.Rescued())
	return journal.New(dir, dir, dir).Unit(u.Workspace(), u.Path(), u.Backend())
}

// Rescue deals with a state that the engine could not upload, if there is one.
// It returns the apply's error, which is nil if only saving had failed and
// tfrun has now done that.
func (r *Rescuer) Rescue(ctx context.Context, u storage.Unit, failed FailedApply) error {
	file := filepath.Join(u.Dir(), terraform.ErroredStateFile)
	state, err := failed.leftState(file)
	if err != nil || state == nil {
		return errors.Join(failed.Err, err)
	}
	if parsed, err := tfstate.Parse(state); err == nil {
		r.Masks.AddSecrets(parsed.Secrets...)
	}
	rescued := &record.Rescue{Stack: u.Path(), Workspace: u.Workspace(), Backend: u.Backend(), Base: failed.Base, At: time.Now().UTC(), State: string(state)}
	encoded, err := record.Encode(rescued)
	if err != nil {
		return errors.Join(failed.Err, err)
	}

	// First the copies that need no bucket, since trying the bucket takes time.
	local, err := r.inCheckout(u).KeepRescued(ctx, encoded)
	if err != nil {
		return fault.Errorf("%w: %w", ErrUnsaved, failed.Err).Hintf("its only copy is %s; upload it with `state push`", file)
	}
	if failed.Printed == nil {
		_ = os.Remove(file) // it is safe, and must not show in git
	}
	where := r.addToArtifacts(u, local)
	// A copy that stays does no harm: recover finds it saved already.
	dropCopies := func() { _ = errors.Join(local.Delete(ctx), r.Work.RemoveArtifact(artifactName(u))) }

	if push(ctx, u, rescued, failed.Began) == nil {
		dropCopies()
		r.recordSecondTry(ctx, u)
		if errors.Is(failed.Err, terraform.ErrOnlyUnsaved) {
			return nil
		}
		return failed.Err
	}
	if kept, err := u.Records.KeepRescued(ctx, encoded); err == nil {
		where = "at " + kept.Name()
		dropCopies()
	}
	return fault.Errorf("%w: %w", ErrUnsaved, failed.Err).Hintf("it is kept %s; %s", where, recoverHint(u))
}

// leftState returns nil if the apply left none. An older file is the user's own.
func (f FailedApply) leftState(file string) ([]byte, error) {
	if info, err := os.Stat(file); err == nil && f.Printed == nil && info.Mode().IsRegular() && info.ModTime().After(f.Began.Add(-time.Second)) {
		return os.ReadFile(file)
	}
	return f.Printed, nil
}

// MaySeal tells whether a rescued state of u would go among this job's artifacts.
func (r *Rescuer) MaySeal(u storage.Unit) bool {
	return r.Run.Facts().Disposable && len(u.Config().RescueRecipients) > 0
}

// addToArtifacts does so if it can, and says where the state is.
func (r *Rescuer) addToArtifacts(u storage.Unit, local *journal.Rescued) (where string) {
	if !r.Run.Facts().Disposable {
		return "at " + local.Name()
	}
	if r.MaySeal(u) {
		data, err := sealed.Seal(local.Data, u.Config().RescueRecipients)
		if err == nil && r.Work.WriteArtifact(artifactName(u), data) == nil {
			return "encrypted in this job's artifacts, until those expire"
		}
	}
	return "only at " + local.Name() + ", which ends with this job unless you copy it; rescue.recipients in tfrun.yaml prevents that"
}

func (r *Rescuer) recordSecondTry(ctx context.Context, u storage.Unit) {
	log := r.Log.For(u)
	log.SavedAtSecondTry()
	event := ci.NewEvent(ctx, r.Run, "recover", u.Workspace(), u.Path())
	event.Detail = "saved at the second try"
	log.Warn(u.Records.EndEvent(ctx, event, record.Succeeded))
}
