package git

import (
	"fmt"
	"strconv"
)

// TrustEnv returns the variables to add to env, so that every git that gets
// them verifies the servers with the certificates in caFile. That includes
// the git with which Terraform downloads modules.
func TrustEnv(env map[string]string, caFile string, servers []string) []string {
	count, _ := strconv.Atoi(env["GIT_CONFIG_COUNT"]) // unset means none
	var added []string
	for _, server := range servers {
		added = append(added,
			fmt.Sprintf("GIT_CONFIG_KEY_%d=http.%s.sslCAInfo", count, server),
			fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, caFile),
			fmt.Sprintf("GIT_CONFIG_COUNT=%d", count+1))
		count++
	}
	return added
}
