package gitlab

import (
	"cmp"
	"context"
	"slices"

	api "github.com/xanzy/go-gitlab"
)

// A Role is a user's access level in a project. A higher one can do all that a lower one can.
type Role int

// The roles. An administrator of the instance has all rights without being a member.
const (
	Reporter      = Role(api.ReporterPermissions)
	Developer     = Role(api.DeveloperPermissions)
	Maintainer    = Role(api.MaintainerPermissions)
	Owner         = Role(api.OwnerPermissions)
	Administrator = Role(api.AdminPermissions)
)

func (r Role) String() string {
	names := map[Role]string{Reporter: "Reporter", Developer: "Developer", Maintainer: "Maintainer", Owner: "Owner", Administrator: "Administrator"}
	return cmp.Or(names[r], "Guest")
}

func (c *Client) user(ctx context.Context) (*api.User, error) {
	if known := c.knownUser.Load(); known != nil {
		return known, nil
	}
	user, err := one(ctx, c, func(option api.RequestOptionFunc) (*api.User, *api.Response, error) {
		return c.api.Users.CurrentUser(option)
	})
	if err == nil {
		c.knownUser.Store(user)
	}
	return user, err
}

// UserID returns that of the token's user. GitLab is asked only until it has answered.
func (c *Client) UserID(ctx context.Context) (int, error) {
	user, err := c.user(ctx)
	if err != nil {
		return 0, err
	}
	return user.ID, nil
}

// HasAPIScope tells whether the token may write.
func (c *Client) HasAPIScope(ctx context.Context) (bool, error) {
	token, err := get[struct {
		Scopes []string `json:"scopes"`
	}](ctx, c, "personal_access_tokens/self", nil)
	return slices.Contains(token.Scopes, "api"), err
}

// Role returns the access level of the token's user in a project, however
// that user came by it.
func (c *Client) Role(ctx context.Context, project string) (Role, error) {
	user, err := c.user(ctx)
	if err != nil {
		return 0, err
	}
	if user.IsAdmin {
		return Administrator, nil
	}
	member, err := one(ctx, c, func(option api.RequestOptionFunc) (*api.ProjectMember, *api.Response, error) {
		return c.api.ProjectMembers.GetInheritedProjectMember(project, user.ID, option)
	})
	if err != nil {
		return 0, err
	}
	return Role(member.AccessLevel), nil
}

// A Protection is a rule for the branches whose names fit Pattern.
type Protection struct {
	Pattern string
	// DirectPush is set if anyone at all may push.
	DirectPush bool
	ForcePush  bool
}

// Protections returns the project's rules. Asking for one branch by name would
// miss a wildcard.
func (c *Client) Protections(ctx context.Context, project string) ([]Protection, error) {
	type level struct {
		Role      int `json:"access_level"`
		User      int `json:"user_id"`
		Group     int `json:"group_id"`
		DeployKey int `json:"deploy_key_id"`
	}
	rules, err := getAll[struct {
		Name  string  `json:"name"`
		Push  []level `json:"push_access_levels"`
		Force bool    `json:"allow_force_push"`
	}](ctx, c, "projects/"+api.PathEscape(project)+"/protected_branches", query{})
	var protections []Protection
	for _, rule := range rules {
		anyone := slices.ContainsFunc(rule.Push, func(l level) bool { return l != level{} })
		protections = append(protections, Protection{Pattern: rule.Name, DirectPush: anyone, ForcePush: rule.Force})
	}
	return protections, err
}
