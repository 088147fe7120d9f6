// Package related finds what bears on a plan from outside it: other merge
// requests, changes that are merged but not applied, and what a promotion carries.
//
// None of it decides anything. Each job makes a bounded number of requests for
// it, and the plan and the apply stand if any of those fails.
package related

import (
	"context"
	"fmt"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/model/checkout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/ci"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// mostRequests is how many merge requests are looked into, one by one.
const mostRequests = 20

// A Finder asks GitLab, git and the records.
type Finder struct {
	Run     ci.Run
	Layouts *layout.Loader
	Copies  *checkout.Copies
	Storage *storage.Opener
	Masks   *report.Masks

	// These are read once in a command, so that they can be read ahead. The key of merged is a project, and that of the others a target branch.
	merged, open flow.Once[string, []gitlab.Request]
	targets      flow.Once[string, map[string]*layout.Unit]
}

func (f *Finder) mergedRequests(ctx context.Context, client *gitlab.Client, project string) ([]gitlab.Request, error) {
	return f.merged.Do(project, func() ([]gitlab.Request, error) { return client.MergedRequests(ctx, project) })
}

// mergedBetween returns the merge requests that brought what tip has and the bases lack, newest first.
func (f *Finder) mergedBetween(ctx context.Context, tip string, bases ...string) ([]gitlab.Request, error) {
	client, project, err := f.Run.Project(ctx)
	if err != nil {
		return nil, err
	}
	merged, err := f.mergedRequests(ctx, client, project)
	if err != nil || len(merged) == 0 {
		return nil, err
	}
	commits, err := f.Copies.Between(ctx, tip, bases...)
	var requests []gitlab.Request
	for _, commit := range commits {
		for _, mr := range merged {
			if mr.Landed == commit.ID {
				requests = append(requests, mr)
			}
		}
	}
	return requests, err
}

// TellCarried adds an apply's receipt to the notes of the earlier merge requests that it has carried.
// Since is the commit that was applied before, or "" if there is none.
func (f *Finder) TellCarried(ctx context.Context, rep *report.Report, since string) error {
	if rep.Pipeline == 0 || !rep.AppliedWhole() || since == rep.Commit {
		return nil
	}
	receipt := ci.ReceiptOf(f.Masks, rep)
	client, project, err := f.Run.Project(ctx)
	if err != nil || receipt == nil || flow.IsReview(receipt.Workspaces[0]) {
		return nil //nolint:nilerr // the note's own warning says what is wrong with the token
	}
	requests, err := f.mergedBetween(ctx, rep.Commit, since)
	if err != nil {
		return err
	}
	for _, mr := range requests[:min(len(requests), mostRequests)] {
		amend := report.AfterApply
		switch {
		case mr.Target != rep.Branch:
			amend = report.Unamended // its own branch's button may still be due
		case mr.Landed == rep.Commit:
			continue // its note is the whole report
		}
		if err := client.AddReceipt(ctx, project, mr.IID, *receipt, amend); err != nil {
			return fmt.Errorf("!%d: %w", mr.IID, err)
		}
	}
	return nil
}
