package operate

import (
	"context"
	"errors"
	"maps"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/model/journal"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// History returns the latest events, oldest first. With a branch, they are only its
// workspaces'. A limit of 0 means all. It may return a result along with an error.
func (in *Inspector) History(ctx context.Context, cfg *config.Config, branch string, limit int) (*report.History, error) {
	branches := append(cfg.Branches(), "") // which stands for all reviews
	if branch != "" {
		branches = []string{branch}
	}
	latest := map[string]journal.ListedEvent{}
	for _, name := range branches {
		listed, err := in.listEvents(ctx, cfg, name)
		if err != nil {
			return nil, err
		}
		for _, entry := range listed {
			latest[entry.ID] = entry // an event's end replaces its start
		}
	}
	ids := slices.Sorted(maps.Keys(latest))
	if limit > 0 {
		ids = ids[max(0, len(ids)-limit):]
	}

	history := &report.History{Events: []record.Event{}}
	var unreadable []error
	for _, id := range ids {
		event, err := latest[id].Read(ctx)
		if err != nil {
			unreadable = append(unreadable, err) // the rest is still worth showing
			continue
		}
		history.Events = append(history.Events, event)
	}
	return history, errors.Join(unreadable...)
}

func (in *Inspector) listEvents(ctx context.Context, cfg *config.Config, branch string) (events []journal.ListedEvent, err error) {
	loaded, err := in.Layouts.Branch(in.Layouts.Root, cfg, branch)
	if err != nil {
		return nil, err
	}
	for _, w := range loaded.Workspaces {
		opened, err := in.Storage.Workspace(ctx, storage.ToInspect, w)
		if err != nil {
			return nil, err
		}
		for _, records := range opened.Journals() {
			listed, err := records.Events(ctx, w.Workspace)
			if err != nil {
				return nil, err
			}
			events = append(events, listed...)
		}
	}
	return events, nil
}
