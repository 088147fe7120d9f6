package operate

import (
	"context"
	"errors"
	"maps"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/model/journal"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// History returns the latest events, oldest first. With a branch, they are only its
// workspaces'. A limit of 0 means all. It may return a result along with an error.
func (in *Inspector) History(ctx context.Context, cfg *config.Config, branch string, limit int) (*report.History, error) {
	branches := append(cfg.Branches(), "") // which stands for all reviews
	if branch != "" {
		branches = []string{branch}
	}
	listed, err := in.listEvents(ctx, cfg, branches, limit)
	if err != nil {
		return nil, err
	}
	latest := map[string]journal.ListedEvent{}
	for _, entry := range listed {
		latest[entry.ID] = entry // an event's end replaces its start
	}
	ids := slices.Sorted(maps.Keys(latest))
	if limit > 0 {
		ids = ids[max(0, len(ids)-limit):]
	}

	events, unreadable := make([]record.Event, len(ids)), make([]error, len(ids))
	_ = flow.Each(ids, store.RequestsAtOnce, func(i int, id string) error { // the rest is still worth showing
		events[i], unreadable[i] = latest[id].Read(ctx)
		return nil
	})
	history := &report.History{Events: []record.Event{}}
	for i, event := range events {
		if unreadable[i] == nil {
			history.Events = append(history.Events, event)
		}
	}
	return history, errors.Join(unreadable...)
}

func (in *Inspector) listEvents(ctx context.Context, cfg *config.Config, branches []string, limit int) ([]journal.ListedEvent, error) {
	var workspaces []*layout.Workspace
	for _, branch := range branches {
		loaded, err := in.Layouts.Branch(in.Layouts.Root, cfg, branch)
		if err != nil {
			return nil, err
		}
		workspaces = append(workspaces, loaded.Workspaces...)
	}
	events := make([][]journal.ListedEvent, len(workspaces))
	err := flow.Each(workspaces, workspacesAtOnce, func(i int, w *layout.Workspace) error {
		opened, err := in.Storage.Workspace(ctx, storage.ToInspect, w)
		if err != nil {
			return err
		}
		for _, records := range opened.Journals() {
			listed, err := records.Events(ctx, w.Workspace, limit)
			if err != nil {
				return err
			}
			events[i] = append(events[i], listed...)
		}
		return nil
	})
	return slices.Concat(events...), err
}
