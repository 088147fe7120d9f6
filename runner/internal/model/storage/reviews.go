package storage

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
)

// A Review is a review workspace, as its records describe it.
type Review struct {
	Name, Branch string
	Units        []Recorded
	// Workspace reaches its records and its locks. It has no code.
	Workspace *Workspace
	// Applied is its latest apply, or nil if it has only been planned.
	Applied *record.Apply
	// Planned is when it was last planned.
	Planned time.Time
	// Pushed is set if a pipeline has seen the branch. One that only a laptop
	// has seen is not on the remote, and yet not gone.
	Pushed bool
	// HasLocks is set if a run, live or killed, has the workspace's lock or an intent to lock a state.
	HasLocks bool
	// Err says why some of this is unknown.
	Err error
}

// LastUsed is the time that the review's life counts from.
func (r *Review) LastUsed() time.Time {
	if r.Applied != nil {
		return r.Applied.At
	}
	return r.Planned
}

// Expiry is the zero time if reviews have no time to live.
func (r *Review) Expiry(ttl time.Duration) time.Time {
	if ttl == 0 || r.LastUsed().IsZero() {
		return time.Time{}
	}
	return r.LastUsed().Add(ttl)
}

func (r *Review) addUnit(u Recorded) {
	r.Units = append(r.Units, u)
	if first := u.Record.FirstPlan; first != nil {
		r.addOrigin(*first)
	}
	latest := u.Record.Latest
	if latest == nil {
		return
	}
	r.addOrigin(latest.Origin)
	if r.Applied == nil || latest.At.After(r.Applied.At) {
		r.Applied = latest
	}
}

func (r *Review) addOrigin(o record.Origin) {
	r.Branch = o.Branch
	r.Pushed = r.Pushed || o.Pipeline != 0
	r.addPlan(o.PlannedAt)
}

func (r *Review) addPlan(at time.Time) {
	if at.After(r.Planned) {
		r.Planned = at
	}
}

// Reviews returns every review workspace that has records, by name. All reviews
// keep their records in the same places, so any one of them will do for w.
func (o *Opener) Reviews(ctx context.Context, p Purpose, w *layout.Workspace) ([]*Review, error) {
	opened, err := o.Workspace(ctx, p, w)
	if err != nil {
		return nil, err
	}
	byName := map[string]*Review{}
	for _, place := range opened.places {
		traces, err := place.records.ReviewTraces(ctx)
		if err != nil {
			return nil, err
		}
		for _, trace := range traces {
			if byName[trace.Workspace] == nil {
				own := &Workspace{Workspace: w.OfReview(trace.Workspace), Access: opened.Access, places: opened.places}
				byName[trace.Workspace] = &Review{Name: trace.Workspace, Workspace: own}
			}
			review := byName[trace.Workspace]
			review.addPlan(trace.PlannedAt)
			review.HasLocks = review.HasLocks || trace.IsLock
			review.Err = cmp.Or(trace.Err, review.Err)
			if trace.Unit == nil {
				continue
			}
			u, err := opened.recorded(ctx, place, trace.Unit)
			if err != nil {
				return nil, err
			}
			review.addUnit(u)
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *Review) int { return cmp.Compare(a.Name, b.Name) }), nil
}
