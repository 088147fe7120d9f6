package gate

import (
	"context"
	"fmt"
	"strings"

	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
)

// GitLab makes no pipeline for a merge request without commits.
const needsACommit = "it needs a commit, which may be empty"

// The approvalsGate is open when enough people have approved the merge request that brings the change.
type approvalsGate struct {
	change  Change
	needed  int
	request func() (mergeRequest, error)
}

func (g approvalsGate) Judge(ctx context.Context, w *layout.Workspace, _ []Plan) Verdict {
	message, err := g.check(ctx)
	return verdictOf(approvalsName, w.Name, message, err)
}

func (g approvalsGate) check(ctx context.Context) (string, error) {
	mr, err := g.request()
	switch {
	case err != nil:
		return "", err
	case mr.iid == 0 && g.change.Merging:
		return "", shutf("open a merge request, and have it approved", "0 of %d approvals, with no merge request yet", g.needed)
	case mr.iid == 0:
		return "", shutf("bring the change by a merge request, and have that approved",
			"no merge request brought commit %.8s, and it needs approvals (%d)", g.change.Commit, g.needed)
	}
	approvers, err := mr.client.Approvers(ctx, mr.project, mr.iid)
	if err != nil {
		return "", err
	}
	message := fmt.Sprintf("merge request %d has %d of %d approvals", mr.iid, len(approvers), g.needed)
	if len(approvers) > 0 {
		message += " (" + strings.Join(approvers, ", ") + ")"
	}
	message += ", not counting its author or the user of GITLAB_TOKEN"
	switch {
	case len(approvers) >= g.needed:
		return message, nil
	case g.change.Merging:
		return "", shutf("have it approved before the merge; the apply counts again", "%s", message)
	}
	return "", shutf("a merged request cannot be approved, so merge a further one that is approved first; "+needsACommit, "%s", message)
}
