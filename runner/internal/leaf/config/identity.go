package config

import (
	"regexp"
	"slices"
	"strings"
)

var (
	providerName = regexp.MustCompile(`^projects/\d+/locations/global/workloadIdentityPools/[a-z0-9-]+/providers/[a-z0-9-]+$`)
	projectID    = regexp.MustCompile(`^[a-z][a-z0-9-]{4,28}[a-z0-9]$`)
	accountEmail = regexp.MustCompile(`^[a-z0-9-]+@[a-z0-9.-]+\.gserviceaccount\.com$`)
)

func (c *Config) readIdentity(v value) error {
	id := &c.Identity
	err := fields(map[string]reader{
		"provider": matching(&id.Provider, providerName, "the name of a workload identity provider",
			"write it as projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/PROVIDER"),
		"project": matching(&id.Project, projectID, "a GCP project's id", "give the id of the project that holds the accounts"),
		"accounts": func(v value) error {
			entries, err := v.entries(0)
			id.Accounts, c.roles = map[string]string{}, entries
			for _, entry := range entries {
				var email string
				if err := matching(&email, accountEmail, "a service account's email", "it ends in .gserviceaccount.com")(entry); err != nil {
					return err
				}
				id.Accounts[entry.key] = email
			}
			return err
		},
	})(v)
	if err == nil && (id.Provider == "" || id.Project == "") {
		return ErrorAt(v.line, "identity needs both provider and project").Hintf("add the missing one, or remove identity")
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
		if !slices.Contains(roles, role.key) {
			return ErrorAt(role.line, "there is no role %q", role.key).Hintf("%s", Suggest(role.key, roles))
		}
	}
	c.roles = nil
	return nil
}
