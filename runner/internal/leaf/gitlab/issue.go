package gitlab

import (
	"context"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	api "github.com/xanzy/go-gitlab"
)

const (
	issueLabel = "tfrun-drift"
	// An issue's first line names its workspace, and its second the stacks that have drifted.
	issueStart  = "<!-- tfrun:drift "
	stacksStart = "<!-- tfrun:stacks "
)

// An Issue is the state that one of our issues should be in.
type Issue struct {
	// Key tells it from our others. It must not hold "-->".
	Key         string
	Title, Body string
	Open        bool
	// Stacks are kept in the issue for [Client.DriftedStacks].
	Stacks []string
}

// KeepIssue makes our one issue for wanted.Key match wanted. It creates none
// just to close it. A new issue is confidential, since it shows infrastructure.
func (c *Client) KeepIssue(ctx context.Context, project string, wanted Issue) error {
	user, err := c.UserID(ctx)
	if err != nil {
		return err
	}
	marker := issueStart + wanted.Key + markerEnd + "\n"
	body := marker + stacksStart + url.Values{"stack": wanted.Stacks}.Encode() + markerEnd + "\n" + wanted.Body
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

// DriftedStacks returns the stacks that the open drift issues name, by workspace. It makes one request.
// Whoever wrote an issue is believed, since all that can come of it is one more plan.
func (c *Client) DriftedStacks(ctx context.Context, project string) (map[string][]string, error) {
	issues, err := one(ctx, c, func(option api.RequestOptionFunc) ([]*api.Issue, *api.Response, error) {
		open := &api.ListProjectIssuesOptions{ListOptions: api.ListOptions{PerPage: pageSize}, State: api.Ptr("opened"), Labels: &api.LabelOptions{issueLabel}}
		return c.api.Issues.ListProjectIssues(project, open, option)
	})
	if errors.Is(err, ErrForbidden) {
		return nil, nil // the project has switched its issues off
	}
	drifted := map[string][]string{}
	for _, issue := range issues {
		if found := issueMarkers.FindStringSubmatch(issue.Description); found != nil && issue.State == "opened" {
			fields, _ := url.ParseQuery(found[2]) // of an edited marker, what can be read counts
			drifted[found[1]] = append(drifted[found[1]], fields["stack"]...)
		}
	}
	return drifted, err
}

var issueMarkers = regexp.MustCompile(`^` + issueStart + `(\S+)` + markerEnd + `\s+` + stacksStart + `(\S*)` + markerEnd)
