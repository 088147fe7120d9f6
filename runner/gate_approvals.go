package runner

import (
	"context"
	"fmt"
	"strings"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
)

// GitLab makes no pipeline for a merge request without commits.
const needsACommit = "it needs a commit, which may be empty"

type mergeRequest struct {
	client  *gitlab.Client
	project string
	iid     int
}

func (g *gatekeeper) findRequest(ctx context.Context) (mr mergeRequest, err error) {
	if g.merging && (g.job == nil || g.job.MergeRequest == nil || g.job.MergeRequest.Target != g.branch) {
		return mr, nil
	}
	if mr.client, mr.project, err = g.ownProject(ctx); err != nil {
		return mr, err
	}
	if g.merging {
		mr.project, mr.iid = g.job.MergeRequest.Project, g.job.MergeRequest.IID
		return mr, nil
	}
	mr.iid, err = mr.client.MergedRequest(ctx, mr.project, g.branch, g.commit)
	return mr, err
}

func (g *gatekeeper) checkApprovals(ctx context.Context, needed int) (string, error) {
	mr, err := g.request()
	switch {
	case err != nil:
		return "", err
	case mr.iid == 0 && g.merging:
		return "", shutf("open a merge request, and have it approved", "0 of %d approvals, with no merge request yet", needed)
	case mr.iid == 0:
		return "", shutf("bring the change by a merge request, and have that approved", "no merge request brought commit %.8s, and it needs approvals (%d)", g.commit, needed)
	}
	approvers, err := mr.client.Approvers(ctx, mr.project, mr.iid)
	if err != nil {
		return "", err
	}
	message := fmt.Sprintf("merge request %d has %d of %d approvals, not counting its author or the user of GITLAB_TOKEN", mr.iid, len(approvers), needed)
	if len(approvers) > 0 {
		message += " (" + strings.Join(approvers, ", ") + ")"
	}
	switch {
	case len(approvers) >= needed:
		return message, nil
	case g.merging:
		return "", shutf("have it approved before the merge; the apply counts again", "%s", message)
	}
	return "", shutf("a merged request cannot be approved, so merge a further one that is approved first; "+needsACommit, "%s", message)
}
