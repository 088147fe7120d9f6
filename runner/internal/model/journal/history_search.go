package journal

import (
	"context"
	"path"
	"slices"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
)

// A bucket lists from the oldest entry on, a page at a time, and a history is never pruned.
// So the latest entries are found by listing one page from each of several times at once.

// smallestPage holds the whole of a short history.
const smallestPage = 250

// searchPoints are where the pages start, as parts of the time that is left to search. They crowd
// at its end for a workspace that is in use, and at its start for one that has long been idle.
var searchPoints = []float64{0, 1. / 256, 1. / 16, 1. / 4, 1. / 2, 3. / 4, 15. / 16, 63. / 64, 255. / 256}

// latest returns at least the wanted number of the latest entries of a workspace's history. Zero wants all.
func (j *Journal) latest(ctx context.Context, workspace string, wanted int) ([]store.Entry, error) {
	prefix := record.HistoryPrefix(workspace)
	if wanted == 0 {
		return j.plain.List(ctx, prefix)
	}
	query := store.Query{Prefix: prefix, Most: max(smallestPage, 4*wanted)}
	// crowded is the latest page that is known not to reach the end. Few entries, if any, are later than sparse.
	crowded, err := j.plain.Search(ctx, query)
	if err != nil || !crowded.More {
		return crowded.Entries, err
	}
	sparse := time.Now().Truncate(time.Hour).Add(time.Hour)
	for {
		from, err := record.EventTime(path.Base(crowded.Entries[len(crowded.Entries)-1].Key))
		if err != nil || sparse.Sub(from) < time.Millisecond {
			break // the keys do not tell times apart, or a clock was ahead
		}
		starts, pages, err := j.pagesBetween(ctx, query, from, sparse)
		if err != nil {
			return nil, err
		}
		whole := slices.IndexFunc(pages, func(page store.Listing) bool { return !page.More })
		switch {
		case whole == 0:
			return joined(crowded.Entries, pages[0].Entries), nil
		case whole < 0:
			crowded = pages[len(pages)-1]
		case len(pages[whole].Entries) >= wanted:
			return pages[whole].Entries, nil
		default:
			crowded, sparse = pages[whole-1], starts[whole]
		}
	}
	rest, err := j.plain.Search(ctx, store.Query{Prefix: prefix, After: crowded.Entries[len(crowded.Entries)-1].Key})
	return slices.Concat(crowded.Entries, rest.Entries), err
}

// pagesBetween lists a page from each of the search points.
func (j *Journal) pagesBetween(ctx context.Context, query store.Query, from, to time.Time) (starts []time.Time, pages []store.Listing, err error) {
	for _, part := range searchPoints {
		starts = append(starts, from.Add(time.Duration(part*float64(to.Sub(from)))))
	}
	pages = make([]store.Listing, len(starts))
	err = flow.Each(starts, store.RequestsAtOnce, func(i int, start time.Time) (err error) {
		own := query
		own.After = query.Prefix + record.EventStamp(start)
		pages[i], err = j.plain.Search(ctx, own)
		return err
	})
	return starts, pages, err
}

// joined returns the entries of two pages that overlap, each once.
func joined(first, second []store.Entry) []store.Entry {
	last := first[len(first)-1].Key
	return slices.Concat(first, slices.DeleteFunc(second, func(entry store.Entry) bool { return entry.Key <= last }))
}

// reviewRanges is how many parts the reviews' histories are listed in.
const reviewRanges = 32

// latestOfReviews is [Journal.latest] for every review. Their keys sort by
// review before time, so of many reviews it lists all, in ranges side by side.
func (j *Journal) latestOfReviews(ctx context.Context, wanted int) ([]store.Entry, error) {
	_, reviews, err := j.listReviews(ctx)
	if err != nil || len(reviews) == 0 {
		return nil, err
	}
	ranges := slices.Collect(slices.Chunk(reviews, (len(reviews)+reviewRanges-1)/reviewRanges))
	found := make([][]store.Entry, len(ranges))
	err = flow.Each(ranges, store.RequestsAtOnce, func(i int, names []string) (err error) {
		if len(names) == 1 {
			found[i], err = j.latest(ctx, names[0], wanted)
			return err
		}
		const afterEveryID = "~"
		query := store.Query{Prefix: allReviews, After: record.HistoryPrefix(names[0]), Before: record.HistoryPrefix(names[len(names)-1]) + afterEveryID}
		listing, err := j.plain.Search(ctx, query)
		found[i] = listing.Entries
		return err
	})
	return slices.Concat(found...), err
}
