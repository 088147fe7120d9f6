package related

import (
	"context"
	"maps"
	"slices"
	"strings"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// mostPreviews is how many open merge requests are compared. Their previews come from the bucket, side by side.
const mostPreviews = 50

// Changes holds, by workspace and then by stack, the addresses of the resources that a merge request changes.
type Changes map[*layout.Workspace]map[string][]string

// AskAheadOfNeighbours asks GitLab what [Finder.Neighbours] will need. That reports the errors.
// Call it only once the plans are made, or a merge request that was opened meanwhile is missed.
func (f *Finder) AskAheadOfNeighbours(ctx context.Context) { _, _ = f.otherOpenRequests(ctx) }

// otherOpenRequests returns the latest of those with the same target as the run's own.
func (f *Finder) otherOpenRequests(ctx context.Context) ([]gitlab.Request, error) {
	mr := f.Run.Facts().MergeRequest
	if mr == nil {
		return nil, nil
	}
	client, _, err := f.Run.Project(ctx)
	if err != nil {
		return nil, nil //nolint:nilerr // the note's own warning says what is wrong with the token
	}
	return f.open.Do(mr.Target, func() ([]gitlab.Request, error) {
		open, err := client.OpenRequests(ctx, mr.Project, mr.Target)
		open = slices.DeleteFunc(open, func(other gitlab.Request) bool { return other.IID == mr.IID })
		return open[:min(len(open), mostPreviews)], err
	})
}

// Neighbours returns the other open merge requests whose last previews change any of the same resources.
func (f *Finder) Neighbours(ctx context.Context, own Changes) ([]report.Neighbour, error) {
	if len(own) == 0 {
		return nil, nil
	}
	open, err := f.otherOpenRequests(ctx)
	if err != nil || len(open) == 0 {
		return nil, err
	}

	var neighbours []report.Neighbour
	byName := func(a, b *layout.Workspace) int { return strings.Compare(a.Name, b.Name) }
	for _, w := range slices.SortedFunc(maps.Keys(own), byName) {
		opened, err := f.Storage.Workspace(ctx, storage.ToPreview, w)
		if err != nil {
			return nil, err
		}
		previews := make([]record.Preview, len(open))
		err = flow.Each(open, store.RequestsAtOnce, func(i int, other gitlab.Request) (err error) {
			previews[i], err = opened.Records().LastPreview(ctx, w.Name, other.IID)
			return err
		})
		if err != nil {
			return nil, err
		}
		for i, other := range open {
			for _, stack := range slices.Sorted(maps.Keys(own[w])) {
				if shared := f.sharedWith(previews[i], stack, own[w][stack]); len(shared) > 0 {
					neighbours = append(neighbours, report.Neighbour{IID: other.IID, Title: other.Title, Stack: stack, Workspace: w.Name, Addresses: shared})
				}
			}
		}
	}
	return neighbours, nil
}

// sharedWith returns those of the addresses that the other preview changes too, masked.
func (f *Finder) sharedWith(other record.Preview, stack string, addresses []string) (shared []string) {
	theirs := record.SetOf(other.Units[stack].Resources(other.Waiting[stack]))
	for _, address := range addresses {
		if theirs[address] {
			shared = append(shared, f.Masks.Address(address))
		}
	}
	return shared
}
