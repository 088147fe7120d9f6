package skip

import (
	"strings"
	"testing"
)

func TestWhichVariablesSteerAProvider(t *testing.T) {
	for want, names := range map[bool]string{
		true: "AWS_REGION AWS_DEFAULT_REGION AWS_PROFILE AWS_ENDPOINT_URL_S3 ARM_SUBSCRIPTION_ID ARM_TENANT_ID ARM_ENVIRONMENT " +
			"CLOUDFLARE_ACCOUNT_ID GITHUB_OWNER GITLAB_BASE_URL VAULT_ADDR VAULT_NAMESPACE KUBE_CTX KUBE_HOST DD_SITE OS_REGION PGHOST",
		false: "AWS_SESSION_TOKEN AWS_ACCESS_KEY_ID ARM_OIDC_TOKEN CI_PROJECT_ID CI_SERVER_HOST KUBERNETES_NAMESPACE " +
			"REDIS_SERVICE_HOST REDIS_PORT_6379_TCP_ADDR TF_VAR_REGION HOSTNAME PATH",
	} {
		for _, name := range strings.Fields(names) {
			if steersAProvider(name) != want {
				t.Errorf("%s: want %t", name, want)
			}
		}
	}
}
