package servers

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"gitlab.com/tfrun/tfrun/internal/kube"
	"gitlab.com/tfrun/tfrun/internal/testenv"
)

// Kubernetes is a real etcd, API server and controller manager, with one Node.
//
// No container runs. A stand-in kubelet marks each Pod ready, or a Job's Pod
// succeeded, unless one of its images has "broken" in its name.
type Kubernetes struct {
	// Kubeconfig is a path, Endpoint an https URL and CA is PEM.
	Kubeconfig, Endpoint, CA string
	// Token is an administrator's. LimitedToken is that of the user "limited", who has no role.
	Token, LimitedToken string
	// Client is an administrator's.
	Client *kube.Client
}

// StartKubernetes starts version "1.34" or "1.20".
func StartKubernetes(t testing.TB, version string) *Kubernetes {
	t.Helper()
	dir := t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	start := func(pkg, name string, args ...string) *Process {
		return Start(t, name, exec.Command(testenv.Tool(t, "packages/"+pkg+"/bin/"+name), args...))
	}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	keyFile := write("sa.key", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	port := FreePort(t)
	k := &Kubernetes{Endpoint: fmt.Sprintf("https://127.0.0.1:%d", port), Token: "test-admin-token", LimitedToken: "test-limited-token"}
	caFile := filepath.Join(dir, "certs", "apiserver.crt")
	k.Kubeconfig = write("kubeconfig", fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: test
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: admin, user: {token: %q}}]
contexts: [{name: test, context: {cluster: test, user: admin}}]
`, k.Endpoint, caFile, k.Token))

	clients, peers := fmt.Sprintf("http://127.0.0.1:%d", FreePort(t)), fmt.Sprintf("http://127.0.0.1:%d", FreePort(t))
	start("etcd", "etcd", "--data-dir", filepath.Join(dir, "etcd"), "--listen-client-urls", clients, "--advertise-client-urls", clients,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default="+peers)
	server := []string{
		"--etcd-servers=" + clients, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", fmt.Sprint("--secure-port=", port),
		"--endpoint-reconciler-type=none", "--cert-dir=" + filepath.Dir(caFile), "--authorization-mode=RBAC",
		"--token-auth-file=" + write("tokens.csv", k.Token+",admin,1,system:masters\n"+k.LimitedToken+",limited,2\n"),
		"--service-account-issuer=" + k.Endpoint, "--service-account-key-file=" + keyFile, "--service-account-signing-key-file=" + keyFile,
		"--service-cluster-ip-range=10.0.0.0/24", "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
	}
	manager := []string{
		"--kubeconfig=" + k.Kubeconfig, "--bind-address=127.0.0.1", "--secure-port=0", "--leader-elect=false", "--kube-api-qps=200",
		"--controllers=deployment,replicaset,statefulset,daemonset,job,namespace,garbagecollector",
	}
	if version == "1.20" {
		server, manager = append(server, "--insecure-port=0"), append(manager, "--port=0")
	}
	start("kubernetes-"+version, "kube-apiserver", server...).Await(t, func() error {
		ca, err := os.ReadFile(caFile)
		if err != nil {
			return err
		}
		k.CA = string(ca)
		return k.request(http.MethodGet, "/readyz", "", "")
	})
	start("kubernetes-"+version, "kube-controller-manager", manager...)
	if k.Client, err = k.Connect(); err != nil {
		t.Fatal(err)
	}
	k.Apply(t, "{apiVersion: v1, kind: Node, metadata: {name: node}}")
	repeat(t, k.runPods)
	return k
}

// Connect returns a new client for an administrator.
func (k *Kubernetes) Connect() (*kube.Client, error) {
	return kube.Connect(kube.Access{Kubeconfig: k.Kubeconfig})
}

// Apply applies YAML documents in order. It waits for the kind that a CRD has just defined.
func (k *Kubernetes) Apply(t testing.TB, documents string) {
	t.Helper()
	for document := range strings.SplitSeq(documents, "\n---\n") {
		var head struct {
			APIVersion, Kind string
			Metadata         struct{ Namespace, Name string }
		}
		object, err := yaml.YAMLToJSON([]byte(document))
		if err == nil {
			err = json.Unmarshal(object, &head)
		}
		if err != nil {
			t.Fatalf("%v in\n%s", err, document)
		}
		if head.Kind == "" {
			continue
		}
		ref := kube.Ref{APIVersion: head.APIVersion, Kind: head.Kind, Namespace: head.Metadata.Namespace, Name: head.Metadata.Name}
		Eventually(t, func() error {
			_, err := k.Client.Namespaced(t.Context(), ref)
			return err
		})
		if err := k.Client.Apply(t.Context(), ref, json.RawMessage(object), false, nil); err != nil {
			t.Fatalf("applying %s: %v", ref, err)
		}
	}
}

// Get decodes an object into into.
func (k *Kubernetes) Get(t testing.TB, ref kube.Ref, into any) {
	t.Helper()
	if err := k.Client.Get(t.Context(), ref, into); err != nil {
		t.Fatalf("reading %s: %v", ref, err)
	}
}

// Patch sends a JSON merge patch to an object, or to its subresource.
func (k *Kubernetes) Patch(t testing.TB, ref kube.Ref, subresource, patch string) {
	t.Helper()
	if err := k.Client.Patch(t.Context(), ref, subresource, json.RawMessage(patch)); err != nil {
		t.Fatalf("patching %s: %v", ref, err)
	}
}

// PatchAs patches the object at a path in the name of another field manager, such as kubectl-edit.
// A patch that is a list is a JSON patch, and any other a merge patch.
func (k *Kubernetes) PatchAs(t testing.TB, manager, path, patch string) {
	t.Helper()
	if err := k.patchAs(manager, path, patch); err != nil {
		t.Fatal(err)
	}
}

func (k *Kubernetes) patchAs(manager, path, patch string) error {
	contentType := "application/merge-patch+json"
	if strings.HasPrefix(patch, "[") {
		contentType = "application/json-patch+json"
	}
	return k.request(http.MethodPatch, path+"?fieldManager="+manager, contentType, patch)
}

// Delete deletes the object at a path such as /api/v1/namespaces/shop/configmaps/settings.
func (k *Kubernetes) Delete(t testing.TB, path string) {
	t.Helper()
	if err := k.request(http.MethodDelete, path, "", ""); err != nil {
		t.Fatal(err)
	}
}

func (k *Kubernetes) request(method, path, contentType, body string) error {
	client, err := rest.HTTPClientFor(&rest.Config{BearerToken: k.Token, Timeout: 10 * time.Second, TLSClientConfig: rest.TLSClientConfig{CAData: []byte(k.CA)}})
	if err != nil {
		return err
	}
	req, err := http.NewRequest(method, k.Endpoint+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	if contentType != "" {
		req.Header.Set("Content-Type", contentType)
	}
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("%s %s: %s", method, path, resp.Status)
	}
	return nil
}

type podSpec struct {
	RestartPolicy string
	Containers    []struct{ Name, Image string }
}

// broken returns the first container whose image cannot run.
func (s podSpec) broken() (name, image string) {
	for _, c := range s.Containers {
		if strings.Contains(c.Image, "broken") {
			return c.Name, c.Image
		}
	}
	return "", ""
}

// runPods is one round of the stand-in kubelet. What fails is tried again in the next.
func (k *Kubernetes) runPods(ctx context.Context) {
	var pods []struct {
		Metadata struct{ Namespace, Name string }
		Spec     podSpec
		Status   struct{ StartTime string }
	}
	if k.Client.List(ctx, kube.Ref{APIVersion: "v1", Kind: "Pod"}, "", &pods) != nil {
		return
	}
	for _, pod := range pods {
		if pod.Status.StartTime != "" {
			continue
		}
		now := time.Now().UTC().Format(time.RFC3339)
		name, image := pod.Spec.broken()
		container := fmt.Sprintf(`"containerStatuses":[{"name":%q,"image":%q,"state":`, name, image)
		var status string
		switch once := pod.Spec.RestartPolicy != "Always"; {
		case once && image != "":
			status = `"phase":"Failed",` + container + `{"terminated":{"exitCode":1,"reason":"Error"}}}]`
		case once:
			status = `"phase":"Succeeded"`
		case image != "":
			status = `"phase":"Pending",` + container + `{"waiting":{"reason":"ImagePullBackOff","message":"Back-off pulling image"}}}]`
		default:
			status = fmt.Sprintf(`"phase":"Running","conditions":[{"type":"Ready","status":"True","lastTransitionTime":%q}]`, now)
		}
		ref := kube.Ref{APIVersion: "v1", Kind: "Pod", Namespace: pod.Metadata.Namespace, Name: pod.Metadata.Name}
		_ = k.Client.Patch(ctx, ref, "status", json.RawMessage(fmt.Sprintf(`{"status":{"startTime":%q,%s}}`, now, status)))
	}
}
