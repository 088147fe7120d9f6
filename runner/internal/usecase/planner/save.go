package planner

import (
	"context"
	"errors"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/model/journal"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
	"gitlab.com/tfrun/tfrun/runner/internal/service/skip"
	"gitlab.com/tfrun/tfrun/runner/internal/service/unitrun"
)

// recordBeforePlan writes what must be known even if the plan goes no further.
func recordBeforePlan(ctx context.Context, origin record.Origin, o *outcome) error {
	u := o.job.Unit
	if !o.record.Stored() || !o.job.State.Exists() {
		if err := recordReview(ctx, u, origin); err != nil {
			return err
		}
	}
	if o.provisional && u.Config().IsSource(u.Workspace()) {
		return u.Records.MarkAwaitsUpstream(ctx)
	}
	return nil
}

// recordReview gives a review's unit a record, unless it has one. Planning creates
// a review's state, and the record lets destroy find it even after the stack has left the branch.
func recordReview(ctx context.Context, u storage.Unit, origin record.Origin) error {
	if !flow.IsReview(u.Workspace()) {
		return nil
	}
	if err := u.Records.Create(ctx, &record.Unit{FirstPlan: &origin}); !errors.Is(err, store.ErrConflict) {
		return err
	}
	return nil
}

// save stores the session's plan for the apply, and returns its pin.
func (p *Planner) save(ctx context.Context, s *unitrun.Session, origin record.Origin, o *outcome) (record.Pin, error) {
	u, log := o.job.Unit, p.Log.For(o.unit)
	log.Status(report.SavingPlan)
	latest := o.plan.Record
	if !latest.Stored() { // a destroy may have removed it meanwhile
		if err := recordReview(ctx, u, origin); err != nil {
			return record.Pin{}, err
		}
	}

	saved, err := s.Pack(o.plan)
	if err != nil {
		return record.Pin{}, err
	}
	saved.Origin, saved.Repair, saved.Sync = origin, o.repair, o.sync
	if !o.policy.Shuts() { // or a later skip would hide the denial
		saved.Fingerprint = o.fingerprint
	}
	digest, err := u.Records.SavePlan(ctx, saved)
	if err != nil {
		return record.Pin{}, err
	}

	// With an upstream still to be applied, only the apply can tell.
	if !saved.HasChanges && !o.retire && !o.provisional && !o.repair.Partial() && !latest.HooksPending {
		match := journal.Match{Commit: origin.Commit, Fingerprint: saved.Fingerprint, State: o.plan.From.Revision}
		log.Warn(skip.MarkInSync(ctx, u, match, o.sync)) // losing that costs only a plan
	}
	return record.Pin{Subject: saved.Subject, SHA256: digest, Follows: latest.LatestPlan()}, nil
}

// markReviewInUse leaves a trace of a pipeline's plan that skipped a review's
// unit, since gc takes a recent plan to mean that the branch is in use.
func markReviewInUse(ctx context.Context, origin record.Origin, outcomes []*outcome) error {
	for _, o := range outcomes {
		if o.skipped && !o.preview() && flow.IsReview(o.unit.Workspace()) && origin.Pipeline != 0 {
			return o.job.Unit.Records.MarkSkipped(ctx, origin, o.pin)
		}
	}
	return nil
}

// manifestOf pins the saved plans. It is nil unless every one of them was saved.
func manifestOf(origin record.Origin, scopes []*scope, outcomes []*outcome) *record.Manifest {
	if !slices.ContainsFunc(scopes, func(s *scope) bool { return !s.preview }) {
		return nil
	}
	manifest := newManifest(origin)
	for _, o := range outcomes {
		switch {
		case o.preview():
		case o.deferred:
			manifest.Deferred = append(manifest.Deferred, o.job.Subject().Name())
		case o.failure != nil:
			return nil
		default:
			manifest.Units = append(manifest.Units, o.pin)
		}
	}
	return manifest
}

func newManifest(origin record.Origin) *record.Manifest {
	return &record.Manifest{Origin: origin, Units: []record.Pin{}, Deferred: []record.UnitName{}}
}
