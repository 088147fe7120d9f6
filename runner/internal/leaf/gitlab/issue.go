package gitlab

import (
	"context"
	"slices"
	"strings"

	api "github.com/xanzy/go-gitlab"
)

const issueLabel = "tfrun-drift"

// An Issue is the state that one of our issues should be in.
type Issue struct {
	// Key tells it from our others. It must not hold "-->".
	Key         string
	Title, Body string
	Open        bool
}

// KeepIssue makes our one issue for wanted.Key match wanted. It creates none
// just to close it. A new issue is confidential, since it shows infrastructure.
func (c *Client) KeepIssue(ctx context.Context, project string, wanted Issue) error {
	user, err := c.userID(ctx)
	if err != nil {
		return err
	}
	marker := "<!-- tfrun:drift " + wanted.Key + " -->\n"
	body := marker + wanted.Body
	// Each try looks first, so a POST whose reply was lost is not repeated.
	return persist(ctx, func() error {
		issues, err := pages(ctx, c, func(page api.ListOptions, option api.RequestOptionFunc) ([]*api.Issue, *api.Response, error) {
			return c.api.Issues.ListProjectIssues(project, &api.ListProjectIssuesOptions{ListOptions: page, AuthorID: &user}, option)
		})
		if err != nil {
			return err
		}
		at := slices.IndexFunc(issues, func(i *api.Issue) bool { return strings.HasPrefix(i.Description, marker) })
		if !wanted.Open && (at < 0 || issues[at].State == "closed") {
			return nil
		}
		return c.once(ctx, func(option api.RequestOptionFunc) (response *api.Response, err error) {
			if at < 0 {
				_, response, err = c.api.Issues.CreateIssue(project, &api.CreateIssueOptions{
					Title: &wanted.Title, Description: &body, Labels: &api.LabelOptions{issueLabel}, Confidential: api.Ptr(true),
				}, option)
				return response, err
			}
			update := &api.UpdateIssueOptions{Description: &body}
			if !wanted.Open {
				update.StateEvent = api.Ptr("close")
			} else if issues[at].State == "closed" {
				update.StateEvent = api.Ptr("reopen")
			}
			_, response, err = c.api.Issues.UpdateIssue(project, issues[at].IID, update, option)
			return response, err
		})
	})
}
