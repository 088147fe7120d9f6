package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/model/ci"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// A CollectRequest says how gc runs.
type CollectRequest struct {
	// DryRun changes nothing, and Yes asks nothing.
	DryRun, Yes bool
}

// Collect removes the review environments that are finished. It keeps any that
// it cannot prove is finished, and carries on past one that fails. It may return
// a result along with an error.
func (r *Remover) Collect(ctx context.Context, cfg *config.Config, req CollectRequest) (*report.Collection, error) {
	if !req.DryRun {
		if err := ci.CheckMayDestroy(r.Run, req.Yes); err != nil {
			return nil, err
		}
	}
	allReviews, err := r.Layouts.Review(cfg, "")
	if err != nil {
		return nil, err
	}
	reviews, err := r.Storage.Reviews(ctx, storage.ToCollect, allReviews)
	if err != nil {
		return nil, err
	}

	collection := &report.Collection{Reviews: []report.Collected{}}
	var failures []error
	for _, review := range reviews {
		atRisk := risksOf(ctx, review) // before its states are emptied
		result, reason, err := r.collect(ctx, cfg, review, req)
		if err != nil {
			result = report.CollectFailed
			failures = append(failures, fmt.Errorf("%s: %w", review.Name, fault.Opaque(err))) // others may have been removed
		}
		collected := report.Collected{Workspace: review.Name, Branch: review.Branch, Result: result, Reason: reason, AtRisk: atRisk}
		collection.Reviews = append(collection.Reviews, collected)
	}
	return collection, errors.Join(failures...)
}

func risksOf(ctx context.Context, review *storage.Review) (atRisk []string) {
	for _, u := range review.Units {
		for _, address := range u.LoadRisks(ctx).AtRisk {
			atRisk = append(atRisk, u.Path()+": "+address)
		}
	}
	return atRisk
}

func (r *Remover) collect(ctx context.Context, cfg *config.Config, review *storage.Review, req CollectRequest) (_ report.CollectResult, reason string, _ error) {
	if err := cmp.Or(ctx.Err(), review.Err); err != nil {
		return report.Kept, "it could not be checked", err
	}
	if len(review.Units) == 0 && !req.DryRun {
		// A destroy that was killed at its very end has left its lock. So may a plan that ran beside a destroy.
		clearedIntents := review.HasLocks && r.Locks.ClearAllLeftovers(ctx, review.Workspace)
		cleared, err := r.Locks.ClearAbandoned(ctx, review.Workspace.Records(), review.Name)
		if cleared || clearedIntents || err != nil {
			return report.Removed, "only the lock of a job that has ended was left", err
		}
	}
	if onlyRisksAreLeft(ctx, review) {
		return report.Kept, "it has been destroyed, but may have left resources", nil
	}
	finished, reason := isFinished(cfg, review, r.remoteOf(ctx, review.Branch), time.Now())
	if !finished {
		return report.Kept, reason, nil
	}

	// Destroying the ones before it took time, and a review in use is not finished.
	checkUnused := func() error { return r.checkUnused(ctx, review) }
	result, err := report.WouldRemove, checkUnused()
	if err == nil && !req.DryRun {
		result = report.Removed
		var w *layout.Workspace
		if w, err = r.Layouts.Review(cfg, review.Branch); err == nil {
			_, err = r.remove(ctx, removal{workspace: w, purpose: storage.ToCollect, yes: req.Yes, whyFinished: reason, checkUnused: checkUnused})
		}
	}
	for _, reasonToKeep := range []error{errInUse, ci.ErrNotConfirmed} {
		if errors.Is(err, reasonToKeep) {
			return report.Kept, reasonToKeep.Error(), nil
		}
	}
	return result, reason, err
}

// onlyRisksAreLeft is true of a destroyed review whose records stay until someone dismisses those.
func onlyRisksAreLeft(ctx context.Context, review *storage.Review) bool {
	if review.HasLocks {
		return false // removing it again clears what a killed run has left
	}
	for _, u := range review.Units {
		if u.Record.Latest != nil || !u.Record.Risks().Any() {
			return false
		}
		// A later plan of the branch makes its states again.
		if state, err := u.State.Read(ctx); err != nil || state.Revision != store.Absent {
			return false
		}
	}
	return len(review.Units) > 0
}

func (r *Remover) remoteOf(ctx context.Context, branch string) remote {
	return remote{
		lastRequest: func() (gitlab.Fate, error) {
			client, project, err := r.Run.Project(ctx)
			if err != nil {
				return gitlab.Fate{}, err
			}
			return client.FateOf(ctx, project, branch)
		},
		branchExists: func() (bool, error) {
			tip, err := r.Run.Tip(ctx, branch)
			return tip.Remote != "", err
		},
	}
}

var errInUse = errors.New("it is in use right now")

// checkUnused gives errInUse for a review that is locked, or was applied since it was listed.
func (r *Remover) checkUnused(ctx context.Context, review *storage.Review) error {
	for _, known := range review.Units {
		now, readErr := known.Records.Read(ctx)
		locked, lockErr := r.Locks.InUse(ctx, known.Unit)
		if err := cmp.Or(readErr, lockErr); err != nil {
			return err
		}
		if locked || now.Record.LatestPlan() != known.Record.LatestPlan() {
			return errInUse
		}
	}
	return nil
}
