package argocd

import (
	"fmt"
	"slices"
	"strings"
)

const respectIgnored = "RespectIgnoreDifferences="

// syncOptions are the Application's own. Unless they say otherwise, the sync also
// leaves the fields in ignoreDifferences alone, since those are a controller's to set.
func (a *application) syncOptions() []string {
	options := a.Spec.SyncPolicy.SyncOptions
	decided := slices.ContainsFunc(options, func(option string) bool { return strings.HasPrefix(option, respectIgnored) })
	if decided || len(a.Spec.IgnoreDifferences) == 0 {
		return options
	}
	return append(slices.Clone(options), respectIgnored+"true")
}

// selectorWarning says if a sync replaces the whole selector of a Rollout's Services, or returns "".
func (a *application) selectorWarning() string {
	options := a.syncOptions()
	if len(a.deployedArgo("Rollout")) == 0 || slices.Contains(options, respectIgnored+"true") {
		return ""
	}
	for _, option := range []string{"ServerSideApply=true", "Replace=true"} {
		if slices.Contains(options, option) {
			return fmt.Sprintf("%s syncs with %s, which can remove a Rollout's revision from its Services' selectors; list that field in ignoreDifferences", a.Metadata.Name, option)
		}
	}
	return ""
}
