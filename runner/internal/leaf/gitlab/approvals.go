package gitlab

import (
	"context"
	"fmt"
	"slices"

	api "github.com/xanzy/go-gitlab"
)

type account struct {
	ID   int    `json:"id"`
	Name string `json:"username"`
}

// Approvers names, once each, those who approved a merge request but not its
// author, nor the token's own user, whose token every branch can read. It reads
// only what every GitLab tier gives: the reply's own verdict follows rules that
// GitLab Free lacks.
func (c *Client) Approvers(ctx context.Context, project string, iid int) ([]string, error) {
	path := fmt.Sprintf("projects/%s/merge_requests/%d", api.PathEscape(project), iid)
	request, err := get[struct {
		Author account `json:"author"`
	}](ctx, c, path, nil)
	if err != nil {
		return nil, err
	}
	self, err := c.UserID(ctx)
	if err != nil {
		return nil, err
	}
	approvals, err := get[struct {
		By []struct {
			User account `json:"user"`
		} `json:"approved_by"`
	}](ctx, c, path+"/approvals", nil)
	var names []string
	seen := []int{request.Author.ID, self}
	for _, approval := range approvals.By {
		if !slices.Contains(seen, approval.User.ID) {
			names, seen = append(names, approval.User.Name), append(seen, approval.User.ID)
		}
	}
	return names, err
}
