package journal

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
)

// AddEvent adds an entry to the history. Entries are never changed or removed.
func (j *Journal) AddEvent(ctx context.Context, e *record.Event) error {
	if err := newEntry(j.plain, e.Key(), e).Save(ctx); err != nil {
		return fmt.Errorf("adding to the history: %w", err)
	}
	return nil
}

// EndEvent adds how e ended, even if ctx has.
func (j *Journal) EndEvent(ctx context.Context, e *record.Event, outcome record.Outcome) error {
	e.Outcome = outcome
	return j.AddEvent(context.WithoutCancel(ctx), e)
}

// OutcomeOf returns the outcome of work that ended with err.
func OutcomeOf(err error) record.Outcome {
	switch {
	case err == nil:
		return record.Succeeded
	case errors.Is(err, terraform.ErrInterrupted):
		return record.Interrupted
	}
	return record.Failed
}

// A ListedEvent is an event that has not been read yet.
type ListedEvent struct {
	// ID sorts by time.
	ID string

	in  store.Store
	key string
}

// Events lists a workspace's history, or that of all reviews if it is a review workspace with no branch.
// An event that has ended is listed twice, its end last. With a limit, it may leave out all but so many of the latest.
func (j *Journal) Events(ctx context.Context, w config.Workspace, limit int) ([]ListedEvent, error) {
	const entriesPerEvent = 2
	var entries []store.Entry
	var err error
	if w.Branch == "" {
		entries, err = j.latestOfReviews(ctx, entriesPerEvent*limit)
	} else {
		entries, err = j.latest(ctx, w.Name, entriesPerEvent*limit)
	}
	var events []ListedEvent
	for _, listed := range entries {
		if record.ParseKey(listed.Key).IsHistory {
			id, _, _ := strings.Cut(path.Base(listed.Key), ".")
			events = append(events, ListedEvent{ID: id, in: j.plain, key: listed.Key})
		}
	}
	return events, err
}

// Read fetches the event.
func (e ListedEvent) Read(ctx context.Context) (record.Event, error) {
	entry, err := read(ctx, e.in, e.key, &record.Event{})
	return *entry.Record, err
}
