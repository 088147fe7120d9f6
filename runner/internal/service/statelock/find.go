package statelock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/sealed"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
	"gitlab.com/tfrun/tfrun/runner/internal/model/journal"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// ErrUnchecked marks the refusal for a job's artifacts that may hold a state, and cannot be read.
var ErrUnchecked = errors.New("cannot check")

// A Found is a rescued state, still encoded and perhaps encrypted.
type Found struct {
	Name string
	Data []byte
	// Stored is nil for an artifact or a user's file, which tfrun does not remove.
	Stored *journal.Rescued
}

// Find looks for a state of u that waits for recover: in this checkout, beside
// the state, and among the artifacts of the latest apply. It returns nil if there is none.
func (r *Rescuer) Find(ctx context.Context, u storage.Unit, latest *record.Apply) (*Found, error) {
	return r.findIn(ctx, u, latest, r.inCheckout(u), u.Records)
}

func (r *Rescuer) findIn(ctx context.Context, u storage.Unit, latest *record.Apply, places ...journal.Unit) (*Found, error) {
	for _, place := range places {
		stored, err := place.Rescued(ctx)
		if err != nil {
			return nil, err
		}
		if stored != nil {
			return &Found{Name: stored.Name(), Data: stored.Data, Stored: stored}, nil
		}
	}
	if latest == nil || !latest.MayHaveSealed || latest.Job == 0 {
		return nil, nil
	}
	return r.findInArtifacts(ctx, u, latest.Job)
}

func (r *Rescuer) findInArtifacts(ctx context.Context, u storage.Unit, job int64) (*Found, error) {
	found := &Found{Name: fmt.Sprintf("the artifacts of job %d", job)}
	client, project, err := r.Run.Project(ctx)
	if err == nil {
		found.Data, err = client.Artifact(ctx, project, job, path.Join(workdir.Out, artifactName(u)))
	}
	hint := "try again with a GITLAB_TOKEN that can read them, or if they hold none, " + recoverHint(u) + " with --discard"
	if errors.Is(err, gitlab.ErrArtifactsGone) {
		hint = "if you have a copy, " + recoverHint(u) + " with --file; otherwise run it with --discard, and import what the state lacks"
	}
	if err != nil {
		return nil, fault.Refusef("%w: %s may hold a state of %s: %w", ErrUnchecked, found.Name, u, err).Hintf("%s", hint)
	}
	if found.Data == nil {
		return nil, nil
	}
	return found, nil
}

// CheckNoneWaits refuses to change a unit whose true state has not been recovered.
func (r *Rescuer) CheckNoneWaits(ctx context.Context, u storage.Unit, latest *record.Apply) error {
	return r.checkNoneIn(ctx, u, latest, r.inCheckout(u), u.Records)
}

// CheckNoneListed is [Rescuer.CheckNoneWaits] for one of many units. It asks the bucket only if the list has the unit.
func (r *Rescuer) CheckNoneListed(ctx context.Context, u storage.Unit, latest *record.Apply, list journal.RescueList) error {
	if list.Has(u.Records) {
		return r.CheckNoneWaits(ctx, u, latest)
	}
	return r.checkNoneIn(ctx, u, latest, r.inCheckout(u))
}

func (r *Rescuer) checkNoneIn(ctx context.Context, u storage.Unit, latest *record.Apply, places ...journal.Unit) error {
	found, err := r.findIn(ctx, u, latest, places...)
	if found == nil {
		return err
	}
	return fault.Refusef("the last apply of %s could not save its state, which waits in %s", u, found.Name).Hintf("%s, then plan again", recoverHint(u))
}

// Open decodes the state. An encrypted one needs the path of an age key.
func (f *Found) Open(identityFile string) (*record.Rescue, error) {
	data := f.Data
	if sealed.IsSealed(data) {
		var err error
		if data, err = f.decrypt(identityFile); err != nil {
			return nil, fault.Errorf("%w", err).Hintf("pass --identity with the age key of one of rescue.recipients")
		}
	}
	rescued := &record.Rescue{}
	return rescued, record.Decode(f.Name, data, rescued)
}

func (f *Found) decrypt(identityFile string) ([]byte, error) {
	if identityFile == "" {
		return nil, fmt.Errorf("the state in %s is encrypted", f.Name)
	}
	key, err := os.ReadFile(identityFile)
	var data []byte
	if err == nil {
		data, err = sealed.Open(f.Data, string(key))
	}
	if err != nil {
		return nil, fmt.Errorf("opening the state in %s: %w", f.Name, err)
	}
	return data, nil
}
