package gitlab

import (
	"cmp"
	"context"
	"net/url"
	"time"

	api "github.com/xanzy/go-gitlab"
)

// BranchTip returns the commit that branch is at.
func (c *Client) BranchTip(ctx context.Context, project, branch string) (string, error) {
	found, err := one(ctx, c, func(option api.RequestOptionFunc) (*api.Branch, *api.Response, error) {
		return c.api.Branches.GetBranch(project, branch, option)
	})
	if err != nil || found.Commit == nil {
		return "", err
	}
	return found.Commit.ID, nil
}

// MergedRequest returns the merge request that brought commit into branch, or
// 0. A commit also belongs to the open request that would promote it, and to
// those that brought it into other branches.
func (c *Client) MergedRequest(ctx context.Context, project, branch, commit string) (int, error) {
	// go-gitlab's own method for this cannot turn pages.
	path := "projects/" + api.PathEscape(project) + "/repository/commits/" + url.PathEscape(commit) + "/merge_requests"
	requests, err := getAll[*api.MergeRequest](ctx, c, path, query{})
	iid := 0
	for _, mr := range requests {
		// The pipeline can start while the merge is still finishing.
		if mr.TargetBranch != branch || mr.State != "merged" && mr.State != "locked" {
			continue
		}
		if mr.MergeCommitSHA == commit || mr.SquashCommitSHA == commit || mr.SHA == commit {
			return mr.IID, nil
		}
		iid = max(iid, mr.IID)
	}
	return iid, err
}

// A Fate is what became of a branch's merge requests. It is the zero value for
// a branch that has had none.
type Fate struct {
	IID int
	// State is opened if any of them is. Otherwise it is that of the one that
	// ended last, merged or closed.
	State string
	Ended time.Time
}

// FateOf looks at the merge requests from branch. Forks can have a branch of
// the same name, and do not count.
func (c *Client) FateOf(ctx context.Context, project, branch string) (fate Fate, err error) {
	requests, err := pages(ctx, c, func(page api.ListOptions, option api.RequestOptionFunc) ([]*api.MergeRequest, *api.Response, error) {
		return c.api.MergeRequests.ListProjectMergeRequests(project, &api.ListProjectMergeRequestsOptions{ListOptions: page, SourceBranch: &branch}, option)
	})
	for _, mr := range requests {
		ended := cmp.Or(mr.MergedAt, mr.ClosedAt)
		switch {
		case mr.SourceProjectID != mr.TargetProjectID:
		case mr.State != "merged" && mr.State != "closed":
			return Fate{IID: mr.IID, State: "opened"}, nil
		case ended != nil && ended.After(fate.Ended):
			fate = Fate{IID: mr.IID, State: mr.State, Ended: *ended}
		}
	}
	return fate, err
}

// OpenRequest returns the open merge request from branch, or 0.
func (c *Client) OpenRequest(ctx context.Context, project, branch string) (int, error) {
	fate, err := c.FateOf(ctx, project, branch)
	if fate.State != "opened" {
		return 0, err
	}
	return fate.IID, err
}
