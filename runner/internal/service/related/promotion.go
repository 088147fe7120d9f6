package related

import (
	"cmp"
	"context"
	"slices"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/git"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// A Promotion is a commit on its way to a workspace from another branch.
type Promotion struct {
	To      *layout.Workspace
	Purpose storage.Purpose
	// Commit is what is promoted, and Base, if it is not "", what the workspace's branch had before.
	Commit, Base string
	// Last is what last got past the workspace's gates. After a squash, only it knows which of the source's commits have come through.
	Last record.Acceptance
}

// AskAheadOfCarried asks GitLab what [Finder.Carried] will need of any promotion. That reports the errors.
func (f *Finder) AskAheadOfCarried(ctx context.Context) {
	client, project, err := f.Run.Project(ctx)
	if err != nil {
		return
	}
	if _, err := f.mergedRequests(ctx, client, project); err == nil {
		_, _ = client.UserID(ctx) // for telling tfrun's notes from others
	}
}

// Carried lists the merge requests that a promotion brings, and says which of them the source has applied.
// It returns nil if there are none, or the workspace is not promoted from another branch.
func (f *Finder) Carried(ctx context.Context, p Promotion) (*report.Promotion, error) {
	sources := p.To.Config.Sources(p.To.Workspace)
	if len(sources) == 0 || sources[0].Branch == p.To.Branch {
		return nil, nil
	}
	client, project, err := f.Run.Project(ctx)
	if err != nil {
		return nil, nil //nolint:nilerr // the note's own warning says what is wrong with the token
	}
	source := sources[len(sources)-1] // the last to be applied
	requests, err := f.mergedBetween(ctx, p.Commit, cmp.Or(p.Base, p.Last.Accepted), p.Last.Promoted)
	requests = slices.DeleteFunc(requests, func(mr gitlab.Request) bool { return mr.Target == p.To.Branch })
	if err != nil || len(requests) == 0 {
		return nil, err
	}

	isApplied, err := f.appliedIn(ctx, p, source)
	if err != nil {
		return nil, err
	}
	carried := &report.Promotion{Source: source.Name}
	for i, mr := range requests {
		one := report.CarriedRequest{IID: mr.IID, Title: mr.Title, Applied: isApplied(mr.Landed)}
		if one.Applied && i < mostRequests {
			receipts, err := client.Receipts(ctx, project, mr.IID)
			if err != nil {
				return nil, err
			}
			one.AppliedAt = firstApply(receipts, source.Name)
		}
		carried.Requests = append(carried.Requests, one)
	}
	return carried, nil
}

// appliedIn returns a test for the promotion's commits that every stack of the source has had applied.
func (f *Finder) appliedIn(ctx context.Context, p Promotion, declared config.Workspace) (func(commit string) bool, error) {
	branch, err := f.Layouts.Branch(p.To.Root, p.To.Config, declared.Branch)
	if err != nil {
		return nil, err
	}
	source := branch.Workspace(declared.Name)
	// This pipeline cannot become the source's account, but its own may read these records.
	opened, err := f.Storage.As(p.Purpose, p.To.Config, p.To.Name).ToRead(ctx, source, p.To).Workspace(ctx, source)
	if err != nil {
		return nil, err
	}
	recorded, err := opened.RecordedUnits(ctx)
	if err != nil {
		return nil, err
	}
	applied := lastWholeApply(source, recorded)
	if applied == nil {
		return func(string) bool { return false }, nil
	}
	unapplied, err := f.Copies.Between(ctx, p.Commit, applied.Commit)
	return func(commit string) bool {
		return !slices.ContainsFunc(unapplied, func(c git.Summary) bool { return c.ID == commit })
	}, err
}

// lastWholeApply leaves out the stacks that the workspace no longer has, whose records stay old.
func lastWholeApply(w *layout.Workspace, recorded []storage.Recorded) *record.Apply {
	var records []*record.Unit
	for _, u := range recorded {
		if w.Unit(u.Path()) != nil {
			records = append(records, u.Record)
		}
	}
	return record.OldestApply(records)
}

// firstApply is the zero time if the note does not say, as after an apply from a laptop.
func firstApply(receipts []gitlab.Receipt, workspace string) time.Time {
	for _, r := range receipts {
		if r.Applied && slices.Contains(r.Workspaces, workspace) {
			return r.At
		}
	}
	return time.Time{}
}
