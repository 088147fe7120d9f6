package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// HistoryOptions are the options of [Runner.History].
type HistoryOptions struct {
	// Branch, if set, is the only branch whose workspaces are listed.
	Branch string
	// Limit is how many of the latest events to list. 0 means all.
	Limit int
	JSON  bool
}

func (r *Runner) newEvent(ctx context.Context, kind, workspace, stack string) *record.Event {
	p := r.presser("")
	commit, _ := r.repo.Head(ctx)
	return &record.Event{ID: record.NewEventID(p.At), Kind: kind, Workspace: workspace, Stack: stack, Commit: commit, Presser: p, Outcome: record.Started}
}

func addEvent(ctx context.Context, records store.Store, e *record.Event) error {
	absent := store.Absent
	if err := writeRecord(ctx, records, e.Key(), e, &absent); err != nil {
		return fmt.Errorf("adding to the history: %w", err)
	}
	return nil
}

// endEvent records how e ended. The thing is done by now, so failing to is only a warning.
func (r *Runner) endEvent(ctx context.Context, records store.Store, e *record.Event, cause error) {
	switch {
	case cause == nil:
		e.Outcome = record.Succeeded
	case errors.Is(cause, terraform.ErrInterrupted):
		e.Outcome = record.Interrupted
	case errors.As(cause, &unitRefusal{}):
		e.Outcome = record.Refused
	default:
		e.Outcome = record.Failed
	}
	if err := addEvent(context.WithoutCancel(ctx), records, e); err != nil {
		r.console.Warn(r.tokens.Text(err.Error()), "")
	}
}

// History prints each apply, destroy, unlock and recovery, oldest first.
func (r *Runner) History(ctx context.Context, o HistoryOptions) (err error) {
	ctx, end := r.begin(ctx)
	defer end(&err)
	work, err := r.openWork()
	if err != nil {
		return err
	}
	defer r.close(work)
	entries, err := r.historyEntries(ctx, work, o.Branch)
	if err != nil {
		return err
	}
	if o.Limit > 0 {
		entries = entries[max(0, len(entries)-o.Limit):]
	}
	events := []record.Event{}
	for _, entry := range entries {
		var e record.Event
		if _, readErr := readRecord(ctx, entry.records, entry.key, &e); readErr != nil {
			err = errors.Join(err, readErr) // the rest is still worth showing
		} else {
			events = append(events, e)
		}
	}
	if o.JSON {
		return errors.Join(err, r.printJSON(struct {
			Events []record.Event `json:"events"`
		}{events}))
	}
	r.console.History(events)
	return err
}

type historyEntry struct {
	id, key string
	records store.Store
}

// historyEntries returns the latest entry of each event, oldest event first.
func (r *Runner) historyEntries(ctx context.Context, work *workdir.Dir, branch string) ([]historyEntry, error) {
	cfg, err := r.config(r.repo.Root)
	if err != nil {
		return nil, err
	}
	branches := append(cfg.Branches(), "")
	if branch != "" {
		branches = []string{branch}
	}
	latest := map[string]historyEntry{}
	for _, name := range branches {
		workspaces, _, err := r.loadWorkspaces(r.repo.Root, cfg, name, toInspect)
		if err != nil {
			return nil, err
		}
		for _, w := range workspaces {
			prefix := record.HistoryPrefix(w.Name)
			if name == "" {
				prefix = strings.TrimSuffix(record.WorkspacePrefix(flow.ReviewPrefix), "/")
			}
			storages, err := r.storages(ctx, work, w)
			if err != nil {
				return nil, err
			}
			for _, s := range storages {
				listed, err := s.records.List(ctx, prefix)
				if err != nil {
					return nil, err
				}
				for _, entry := range listed {
					if id, _, _ := strings.Cut(path.Base(entry.Key), "."); record.ParseKey(entry.Key).IsHistory {
						latest[id] = historyEntry{id, entry.Key, s.records}
					}
				}
			}
		}
	}
	return slices.SortedFunc(maps.Values(latest), func(a, b historyEntry) int { return cmp.Compare(a.id, b.id) }), nil
}
