package kubernetes

import (
	"context"

	"gitlab.com/tfrun/tfrun/internal/kube"
)

// explainAbsentAPI says what to use in place of an API that the cluster does not have.
func explainAbsentAPI(ctx context.Context, c *kube.Client, m *manifest, absent error) error {
	const hint = "change the apiVersion, and the fields that changed with it: https://kubernetes.io/docs/reference/using-api/deprecation-guide/"
	release, replacement := removal(m.APIVersion, m.Kind)
	if release != "" {
		return m.errorf("%s %s was removed in Kubernetes %s; use %s", m.APIVersion, m.Kind, release, replacement).Hintf(hint)
	}
	if served := c.ServedAs(ctx, m.Ref); served != "" {
		return m.errorf("%w; use %s", absent, served).Hintf("change the apiVersion, and the fields that changed with it")
	}
	return m.errorf("%w", absent)
}

// removal knows the built-in kinds that moved to another group or ended, and the
// commonest of the rest. The cluster itself can name any other's successor.
func removal(apiVersion, kind string) (release, replacement string) {
	switch apiVersion + " " + kind {
	case "extensions/v1beta1 Ingress", "networking.k8s.io/v1beta1 Ingress", "networking.k8s.io/v1beta1 IngressClass":
		return "1.22", "networking.k8s.io/v1"
	case "extensions/v1beta1 Deployment", "extensions/v1beta1 DaemonSet", "extensions/v1beta1 ReplicaSet":
		return "1.16", "apps/v1"
	case "extensions/v1beta1 NetworkPolicy":
		return "1.16", "networking.k8s.io/v1"
	case "extensions/v1beta1 PodSecurityPolicy":
		return "1.16", "Pod Security Admission"
	case "policy/v1beta1 PodSecurityPolicy":
		return "1.25", "Pod Security Admission"
	case "policy/v1beta1 PodDisruptionBudget":
		return "1.25", "policy/v1"
	case "batch/v1beta1 CronJob":
		return "1.25", "batch/v1"
	case "autoscaling/v2beta1 HorizontalPodAutoscaler":
		return "1.25", "autoscaling/v2"
	case "autoscaling/v2beta2 HorizontalPodAutoscaler":
		return "1.26", "autoscaling/v2"
	}
	return "", ""
}
