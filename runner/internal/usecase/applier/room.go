package applier

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// checkRoomForReview refuses to bring up one review environment too many.
func (a *Applier) checkRoomForReview(ctx context.Context, w *layout.Workspace) error {
	limit := w.Config.Review.Max
	if limit == 0 || !flow.IsReview(w.Name) {
		return nil
	}
	live, err := a.reviewsInTheWay(ctx, w)
	if err != nil {
		return fault.Refusef("cannot count the review environments: %w", err)
	}
	if len(live) < limit {
		return nil
	}
	return fault.Refusef("review.max is %d, and these are live: %s", limit, strings.Join(live, ", ")).
		Hintf("stop one, with its merge request's stop job or `tfrun destroy --branch NAME`, then apply again")
}

// reviewsInTheWay describes the other reviews that are live, or about to be. None is in the way of one that is live itself.
func (a *Applier) reviewsInTheWay(ctx context.Context, w *layout.Workspace) (live []string, err error) {
	reviews, err := a.Storage.Reviews(ctx, storage.ToChange, w)
	if err != nil || slices.ContainsFunc(reviews, func(r *storage.Review) bool { return r.Name == w.Name && r.Applied != nil }) {
		return nil, err
	}
	starting, err := a.firstApplies(ctx, w.Name, reviews)
	if err != nil {
		return nil, err
	}
	// An apply that ended before its lock was read has written its record since the first listing.
	if reviews, err = a.Storage.Reviews(ctx, storage.ToChange, w); err != nil {
		return nil, err
	}
	for _, r := range reviews {
		switch {
		case r.Applied != nil:
			live = append(live, fmt.Sprintf("%s (branch %s, applied by %s on %s)", r.Name, r.Branch, r.Applied.By, r.Applied.At.Format(time.DateOnly)))
		case r.Err != nil:
			live = append(live, r.Name+" (its record cannot be read)")
		case starting[r.Name] != "":
			live = append(live, fmt.Sprintf("%s (being applied by %s)", r.Name, starting[r.Name]))
		}
	}
	return live, nil
}

// firstApplies says who is applying each other review that has no apply on record yet.
// Every apply locks its own workspace before it looks, so of two that race, at least one sees the other.
func (a *Applier) firstApplies(ctx context.Context, own string, reviews []*storage.Review) (map[string]string, error) {
	holders := map[string]string{}
	for _, r := range reviews {
		if r.Name == own || r.Applied != nil {
			continue
		}
		lock, err := r.Workspace.Records().WorkspaceLock(ctx, r.Name)
		if err != nil {
			return nil, err
		}
		if lock.Record.Doing == "apply" && !a.Locks.Abandoned(ctx, lock.Record.Holder) {
			holders[r.Name] = lock.Record.String()
		}
	}
	return holders, nil
}
