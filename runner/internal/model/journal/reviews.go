package journal

import (
	"context"
	"slices"
	"strings"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
)

// allReviews starts the keys of every review workspace.
const allReviews = record.Prefix + flow.ReviewPrefix

// A ReviewTrace is one record that a review workspace has left: a unit's, a saved plan, or some other.
type ReviewTrace struct {
	Workspace string
	// PlannedAt is set for a saved plan.
	PlannedAt time.Time
	// IsLock is set for the workspace's lock, and for an intent to lock a state.
	IsLock bool
	// Unit is set for a unit's record, and Err if that cannot be read.
	Unit *record.Unit
	Err  error
}

// ReviewTraces returns all that reviews have left, except what outlives a destroy.
func (j *Journal) ReviewTraces(ctx context.Context) ([]ReviewTrace, error) {
	entries, _, err := j.listReviews(ctx)
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(listed store.Entry) bool { return record.ParseKey(listed.Key).Lasting })
	traces := make([]ReviewTrace, len(entries))
	err = flow.Each(entries, store.RequestsAtOnce, func(i int, listed store.Entry) error {
		key := record.ParseKey(listed.Key)
		traces[i] = ReviewTrace{Workspace: key.Workspace, PlannedAt: key.PlannedAt, IsLock: key.IsLock}
		if key.IsUnit {
			traces[i].Unit, traces[i].Err = j.readListed(ctx, listed)
		}
		return nil
	})
	return traces, err
}

func (j *Journal) readListed(ctx context.Context, listed store.Entry) (*record.Unit, error) {
	object, err := j.fetchListed(ctx, listed)
	if err != nil {
		return nil, err
	}
	return j.decodeListed(listed.Key, object)
}

// listReviews lists what reviews have stored besides their histories, which only ever grow, and names the reviews that have one.
func (j *Journal) listReviews(ctx context.Context) (entries []store.Entry, withHistory []string, err error) {
	found, err := j.plain.Search(ctx, store.Query{Prefix: allReviews, Omit: record.HistoryFolder})
	if err != nil {
		return nil, nil, err
	}
	entries = found.Entries
	for _, parent := range found.Parents {
		folder := parent + "/" + record.HistoryFolder + "/"
		if key := record.ParseKey(folder); key.IsHistory {
			withHistory = append(withHistory, key.Workspace)
			continue
		}
		inStack, err := j.plain.List(ctx, folder) // a stack's folder has that name
		if err != nil {
			return nil, nil, err
		}
		entries = append(entries, inStack...)
	}
	entries = slices.DeleteFunc(entries, func(listed store.Entry) bool {
		key := record.ParseKey(listed.Key)
		if key.IsHistory { // the server has not omitted it
			withHistory = append(withHistory, key.Workspace)
		}
		return key.IsHistory
	})
	slices.SortStableFunc(entries, func(a, b store.Entry) int { return strings.Compare(a.Key, b.Key) })
	slices.SortFunc(withHistory, func(a, b string) int { return strings.Compare(record.HistoryPrefix(a), record.HistoryPrefix(b)) })
	return entries, slices.Compact(withHistory), nil
}
