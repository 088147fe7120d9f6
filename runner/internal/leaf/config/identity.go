package config

import (
	"regexp"
	"slices"
	"strings"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/yamlnode"
)

var (
	providerName = regexp.MustCompile(`^projects/\d+/locations/global/workloadIdentityPools/[a-z0-9-]+/providers/[a-z0-9-]+$`)
	projectID    = regexp.MustCompile(`^[a-z][a-z0-9-]{4,28}[a-z0-9]$`)
	accountEmail = regexp.MustCompile(`^[a-z0-9-]+@[a-z0-9.-]+\.gserviceaccount\.com$`)
)

func (c *Config) readIdentity(v yamlnode.Value) error {
	id := &c.Identity
	err := yamlnode.Fields(map[string]yamlnode.Reader{
		"provider": matching(&id.Provider, providerName, "the name of a workload identity provider",
			"write it as projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/PROVIDER"),
		"project": matching(&id.Project, projectID, "a GCP project's id", "give the id of the project that holds the accounts"),
		"accounts": func(v yamlnode.Value) error {
			entries, err := v.Entries()
			id.Accounts, c.roles = map[string]string{}, entries
			for _, entry := range entries {
				var email string
				if err := matching(&email, accountEmail, "a service account's email", "it ends in .gserviceaccount.com")(entry); err != nil {
					return err
				}
				id.Accounts[entry.Key] = email
			}
			return err
		},
	})(v)
	if err == nil && (id.Provider == "" || id.Project == "") {
		return v.Errorf("identity needs both provider and project").Hintf("add the missing one, or remove identity")
	}
	return err
}

// checkRoles runs once the workspaces are known, since they name the roles.
func (c *Config) checkRoles() error {
	roles := []string{"review", "drift", "gc"}
	for _, w := range c.Workspaces {
		// A writer must never get the account of a reader, or of a schedule.
		if c.Identity.Provider != "" && (slices.Contains(roles[:3], w.Name) || strings.HasSuffix(w.Name, "-read")) {
			return ErrorAt(w.line, "the workspace %s would share an account with another role", w.Name).Hintf("rename it, and keep its state with state_workspace")
		}
		roles = append(roles, w.Name, w.Name+"-read")
	}
	for _, role := range c.roles {
		if !slices.Contains(roles, role.Key) {
			return role.Errorf("there is no role %q", role.Key).Hintf("%s", Suggest(role.Key, roles))
		}
	}
	c.roles = nil
	return nil
}
