package journal

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
)

// listedStore only lists, and counts the entries that it has given.
type listedStore struct {
	store.Store
	all   []store.Entry
	given atomic.Int64
	// listsAll ignores a query's Omit, as a server may.
	listsAll bool
}

func newListedStore(keys []string) *listedStore {
	s := &listedStore{}
	for _, key := range slices.Sorted(slices.Values(keys)) {
		s.all = append(s.all, store.Entry{Key: key, Revision: "1"})
	}
	return s
}

func (s *listedStore) List(ctx context.Context, prefix string) ([]store.Entry, error) {
	found, err := s.Search(ctx, store.Query{Prefix: prefix})
	return found.Entries, err
}

func (s *listedStore) Search(_ context.Context, q store.Query) (store.Listing, error) {
	if s.listsAll {
		q.Omit = ""
	}
	found := q.Select(slices.DeleteFunc(slices.Clone(s.all), func(e store.Entry) bool { return !strings.HasPrefix(e.Key, q.Prefix) }))
	s.given.Add(int64(len(found.Entries)))
	return found, nil
}

// eventKeys returns those of n events, of which the last was that long ago.
func eventKeys(workspace string, n int, ago, apart time.Duration) (keys []string) {
	last := time.Now().Add(-ago)
	for i := range n {
		e := record.Event{ID: record.NewEventID(last.Add(-time.Duration(i) * apart)), Workspace: workspace}
		for _, e.Outcome = range []record.Outcome{record.Started, record.Succeeded} {
			keys = append(keys, e.Key())
		}
	}
	return keys
}

// checkLatest compares a search for 20 events with a whole listing, and returns how many entries the search was given.
func checkLatest(t *testing.T, s *listedStore, w config.Workspace) int64 {
	t.Helper()
	const limit = 20
	latest := func(events []ListedEvent) (keys []string) {
		slices.SortStableFunc(events, func(a, b ListedEvent) int { return strings.Compare(a.ID, b.ID) })
		for _, e := range events[max(0, len(events)-2*limit):] {
			keys = append(keys, e.key)
		}
		return keys
	}
	var all []ListedEvent
	for _, entry := range s.all {
		id, _, _ := strings.Cut(path.Base(entry.Key), ".")
		all = append(all, ListedEvent{ID: id, key: entry.Key})
	}
	found, err := New(s, s, s).Events(t.Context(), w, limit)
	check(t, err)
	if got, want := latest(found), latest(all); !slices.Equal(got, want) {
		t.Errorf("the latest are\n%q, want\n%q", got, want)
	}
	return s.given.Load()
}

func TestTheLatestEventsAreFoundWithoutListingAll(t *testing.T) {
	const year = 365 * 24 * time.Hour
	staging := config.Workspace{Name: "staging", Branch: "staging"}
	for name, c := range map[string]struct {
		keys      []string
		mostGiven int64
	}{
		"short":                   {eventKeys("staging", 10, 0, time.Hour), 20},
		"just over a page":        {eventKeys("staging", 130, 0, time.Hour), 500},
		"in use":                  {eventKeys("staging", 10_000, 0, time.Hour), 2500},
		"long idle":               {eventKeys("staging", 10_000, year, time.Second), 8000},
		"a few after a long gap":  {slices.Concat(eventKeys("staging", 10_000, year, time.Minute), eventKeys("staging", 3, 0, time.Hour)), 8000},
		"a clock that was ahead":  {slices.Concat(eventKeys("staging", 500, 0, time.Hour), eventKeys("staging", 500, -year, time.Hour)), 8000},
		"all in one instant":      {eventKeys("staging", 500, time.Hour, 0), 8000},
		"names that are no times": {slices.Concat(eventKeys("staging", 124, 0, time.Hour), []string{"tfrun/staging/history/a", "tfrun/staging/history/b", "tfrun/staging/history/c"}), 500},
	} {
		t.Run(name, func(t *testing.T) {
			if given := checkLatest(t, newListedStore(c.keys), staging); given > c.mostGiven {
				t.Errorf("it listed %d entries, want at most %d", given, c.mostGiven)
			}
		})
	}
}

func TestTheLatestEventsOfAllReviewsAreFound(t *testing.T) {
	for _, reviews := range []int{0, 3, 100} {
		for _, listsAll := range []bool{false, true} {
			var keys []string
			for i := range reviews {
				// The names begin with one another, and a hyphen sorts before a slash.
				name := "review-a" + strings.Repeat("-b", i%4) + strings.Repeat("c", i/4)
				keys = append(keys, eventKeys(name, 5, time.Duration(i)*time.Second, time.Hour)...)
			}
			s := newListedStore(keys)
			s.listsAll = listsAll
			checkLatest(t, s, config.Workspace{})
		}
	}
}

func TestReviewsAreListedWithoutTheirHistories(t *testing.T) {
	plan := record.PlanKey("review-a", record.NewPlanID(time.Now()), "services/history")
	s := newListedStore(append(eventKeys("review-a", 100, 0, time.Hour), plan, record.WorkspaceLockKey("review-a")))
	traces, err := New(s, s, s).ReviewTraces(t.Context())
	check(t, err)
	if len(traces) != 2 || !traces[0].IsLock || traces[1].PlannedAt.IsZero() || s.given.Load() != 2 {
		t.Errorf("%d entries gave %+v, want the lock and the plan", s.given.Load(), traces)
	}
}
