package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// A review is a review workspace, as its records describe it.
type review struct {
	name, branch string
	units        []recordedUnit
	// applied is its latest apply, or nil if it has only been planned.
	applied *record.Apply
	planned time.Time
	// pushed is set if a pipeline has seen the branch. One that only a laptop
	// has seen is not on the remote, and yet not gone.
	pushed bool
	// unreadable says why some of this is unknown.
	unreadable error
}

// lastUsed is the time that the review's life counts from.
func (v *review) lastUsed() time.Time {
	if v.applied != nil {
		return v.applied.At
	}
	return v.planned
}

// expiry is the zero time where reviews do not expire.
func (v *review) expiry(cfg *config.Config) time.Time {
	if cfg.Review.TTL == 0 || v.lastUsed().IsZero() {
		return time.Time{}
	}
	return v.lastUsed().Add(cfg.Review.TTL)
}

func (v *review) add(k recordedUnit) {
	v.units = append(v.units, k)
	origins := []*record.Origin{k.FirstPlan}
	if k.Latest != nil {
		origins = append(origins, &k.Latest.Origin)
		if v.applied == nil || k.Latest.At.After(v.applied.At) {
			v.applied = k.Latest
		}
	}
	for _, o := range origins {
		if o != nil {
			v.branch, v.pushed = o.Branch, v.pushed || o.Pipeline != 0
			v.sawPlan(o.PlannedAt)
		}
	}
}

func (v *review) sawPlan(at time.Time) {
	if at.After(v.planned) {
		v.planned = at
	}
}

// listReviews returns every review workspace that has records, by name.
func (r *Runner) listReviews(ctx context.Context, work *workdir.Dir, cfg *config.Config, p purpose) ([]*review, error) {
	template, err := r.loadReviewTemplate(cfg, p)
	if err != nil {
		return nil, err
	}
	storages, err := r.storages(ctx, work, template)
	if err != nil {
		return nil, err
	}
	var reviews []*review
	byName := map[string]*review{}
	for _, s := range storages {
		entries, err := s.records.List(ctx, strings.TrimSuffix(record.WorkspacePrefix(flow.ReviewPrefix), "/"))
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			key := record.ParseKey(entry.Key)
			if key.Lasting {
				continue
			}
			v := byName[key.Workspace]
			if v == nil {
				v = &review{name: key.Workspace}
				reviews, byName[v.name] = append(reviews, v), v
			}
			if v.sawPlan(key.PlannedAt); !key.IsUnit {
				continue
			}
			if k, err := s.readUnit(ctx, entry.Key); err != nil {
				v.unreadable = err
			} else if k.Stack != "" {
				v.add(k)
			}
		}
	}
	slices.SortFunc(reviews, func(a, b *review) int { return cmp.Compare(a.name, b.name) })
	return reviews, nil
}

// checkRoomForReview refuses to bring up one review environment too many.
func (r *Runner) checkRoomForReview(ctx context.Context, work *workdir.Dir, cfg *config.Config, name string) error {
	if cfg.Review.Max == 0 {
		return nil
	}
	reviews, err := r.listReviews(ctx, work, cfg, toChange)
	if err != nil {
		return fault.Refusef("cannot count the review environments: %w", err)
	}
	var live []string
	for _, v := range reviews {
		switch {
		case v.applied != nil && v.name == name:
			return nil
		case v.applied != nil:
			live = append(live, fmt.Sprintf("%s (branch %s, applied by %s on %s)", v.name, v.branch, v.applied.By, v.applied.At.Format(time.DateOnly)))
		case v.unreadable != nil:
			live = append(live, v.name+" (its record cannot be read)")
		}
	}
	if len(live) < cfg.Review.Max {
		return nil
	}
	return fault.Refusef("review.max is %d, and these are live: %s", cfg.Review.Max, strings.Join(live, ", ")).
		Hintf("stop one, with its merge request's stop job or `tfrun destroy --branch NAME`, then apply again")
}
