package servers

import (
	"encoding/base64"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"gitlab.com/tfrun/tfrun/internal/testenv"
)

// ArgoCD is a real application controller, repository server and Redis. Its
// Applications lie in the namespace argocd, and use the project default.
//
// It knows the cluster by the name "test". The controller's metrics port binds
// every interface, so it refuses to start outside a loopback-only network.
type ArgoCD struct{}

// StartArgoCD starts Argo CD on k. It knows only the CRDs that k has by then, until it notices others.
func StartArgoCD(t testing.TB, k *Kubernetes) *ArgoCD {
	t.Helper()
	interfaces, err := net.Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			t.Fatalf("Argo CD would listen on %s; run this test through scripts/test-delivery.sh", i.Name)
		}
	}
	for _, kind := range []string{"Application", "AppProject"} {
		k.Apply(t, fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]ss.argoproj.io}
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]ss}
  versions:
    - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, kind, strings.ToLower(kind)))
	}
	k.Apply(t, fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: argocd}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
data: {cluster.inClusterEnabled: "false"}
---
apiVersion: v1
kind: Secret
metadata: {name: argocd-secret, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
stringData: {server.secretkey: test}
---
apiVersion: v1
kind: Secret
metadata: {name: test, namespace: argocd, labels: {argocd.argoproj.io/secret-type: cluster}}
stringData:
  name: test
  server: %q
  config: '{"bearerToken": %q, "tlsClientConfig": {"caData": %q}}'
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: default, namespace: argocd}
spec:
  sourceRepos: ["*"]
  destinations: [{server: "*", namespace: "*"}]
  clusterResourceWhitelist: [{group: "*", kind: "*"}]
`, k.Endpoint, k.Token, base64.StdEncoding.EncodeToString([]byte(k.CA))))

	port := func() string { return fmt.Sprint(FreePort(t)) }
	listening := func(p *Process, port string) {
		p.Await(t, func() error {
			conn, err := net.Dial("tcp", "127.0.0.1:"+port)
			if err != nil {
				return err
			}
			return conn.Close()
		})
	}
	redis, repositories, metrics := port(), port(), port()
	start := func(name string, args ...string) *Process {
		dir := t.TempDir()
		cmd := exec.Command(testenv.Tool(t, "packages/argocd/bin/argocd"), append(args, "--redis", "127.0.0.1:"+redis)...)
		cmd.Env = []string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir, "ARGOCD_BINARY_NAME=" + name,
			"ARGOCD_GPG_ENABLED=false", "GRPC_ENABLE_TXT_SERVICE_CONFIG=false",
		}
		return Start(t, name, cmd)
	}
	listening(Start(t, "redis", exec.Command(testenv.Tool(t, "packages/redis/bin/redis-server"),
		"--bind", "127.0.0.1", "--port", redis, "--save", "", "--dir", t.TempDir())), redis)
	listening(start("argocd-repo-server", "--address", "127.0.0.1", "--port", repositories,
		"--metrics-address", "127.0.0.1", "--metrics-port", port()), repositories)
	listening(start("argocd-application-controller", "--kubeconfig", k.Kubeconfig, "--namespace", "argocd",
		"--repo-server", "127.0.0.1:"+repositories, "--commit-server", "127.0.0.1:"+port(), "--metrics-port", metrics), metrics)
	return &ArgoCD{}
}

// Application returns the manifest of an Application that deploys a folder of
// main into a namespace of its own name. With automated, it heals itself too.
func (*ArgoCD) Application(name, repository, folder string, automated bool) string {
	policy := ""
	if automated {
		policy = ", automated: {selfHeal: true}"
	}
	return fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %[1]s, namespace: argocd}
spec:
  project: default
  destination: {name: test, namespace: %[1]s}
  source: {repoURL: %[2]q, targetRevision: main, path: %[3]q}
  syncPolicy: {syncOptions: [CreateNamespace=true]%[4]s}
`, name, repository, folder, policy)
}
