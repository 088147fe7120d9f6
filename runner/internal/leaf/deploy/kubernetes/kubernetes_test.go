package kubernetes

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/internal/kube"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
)

// folder writes pairs of name and content.
func folder(t *testing.T, files ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "k8s")
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestManifestsAreReadAsPeopleSaveThem(t *testing.T) {
	const plain = "---\n# nothing\n--- # first\napiVersion: v1\nkind: X\nmetadata: {name: a, uid: old}\nmode: 0644\nbig: 9007199254740993\nrun: |\n  ---\n  ${HOST} ${HOME}\n...\n---\n"
	const want = `{"apiVersion":"v1","big":9007199254740993,"kind":"X","metadata":{"name":"a"},"mode":420,"run":"---\na: \"${B}\"\nb ${HOME}\n"}`
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	for name, content := range map[string]string{
		"plain.yaml": plain, "sub/crlf.YML": "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"), "wide.yaml": wide,
		"list.json": "\n\n\n{\"kind\":\"List\",\t\"items\":[" + strings.Replace(want, `a: \"${B}\"\nb`, "${HOST}", 1) + "]}",
	} {
		all, err := readManifests(folder(t, name, content, "README.md", "{", ".hidden/x.yaml", "{"), map[string]string{"HOST": "a: \"${B}\"\nb", "B": "no"})
		if err != nil || len(all) != 1 {
			t.Fatalf("%s: %d objects, %v", name, len(all), err)
		}
		if got, _ := json.Marshal(all[0].body); string(got) != want || all[0].source != "k8s/"+name+":4" {
			t.Errorf("%s gave %s", all[0].source, got)
		}
	}
}

func TestBadManifests(t *testing.T) {
	const good = "{apiVersion: v1, kind: X, metadata: {name: a}}\n---\n"
	for want, file := range map[string][2]string{
		"k8s/a.yaml:4: found":              {"a.yaml", good + "a:\n\tb: 1\n"},
		`k8s/a.yaml:4: key "a" already`:    {"a.yaml", good + "a: 1\na: 2\n"},
		"k8s/a.yaml:3: this document":      {"a.yaml", good + "password: *hunter2\n"},
		"k8s/a.yaml:3: a manifest needs":   {"a.yaml", good + "- hunter2\n"},
		"k8s/a.json:3: invalid character":  {"a.json", "{\n\"a\": 1,\n}"},
		"holds no manifest":                {"a.yaml", "# later\n"},
		"Kustomize or Helm, which tfrun d": {"kustomization.yaml", "resources: []"},
	} {
		_, err := readManifests(folder(t, file[:]...), nil)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") || fault.Hint(err) == "" {
			t.Errorf("want %q with a hint, got %v", want, err)
		}
	}
	if _, err := readManifests(folder(t), nil); err == nil || !strings.Contains(err.Error(), "no such file") {
		t.Errorf("an absent folder gave %v", err)
	}
}

func TestMutableTags(t *testing.T) {
	for want, images := range map[bool]string{
		true:  "web web:latest registry:5000/web web:stable web:main web:3-latest web:stable-arm64 web:alpine3.19 web:1.0-SNAPSHOT",
		false: "web:1.2.3 web:v2 registry:5000/web:17 web:main-4be91c0 web:abcdefa web:build1042 web:1.25-alpine web:latest@sha256:ab",
	} {
		for image := range strings.FieldsSeq(images) {
			if mutable(image) != want {
				t.Errorf("mutable(%s) is not %v", image, want)
			}
		}
	}
}

func TestProgress(t *testing.T) {
	for object, want := range map[string]string{
		`"kind":"Deployment","metadata":{"generation":2},"status":{"observedGeneration":1,"replicas":1,"updatedReplicas":1,"availableReplicas":1}`: "pending",
		`"kind":"Deployment","status":{"replicas":2,"updatedReplicas":1,"availableReplicas":1}`:                                                    "pending",
		`"kind":"Deployment","spec":{"replicas":0}`:                                                                                                                   "done",
		`"kind":"Deployment","spec":{"paused":true},"status":{"replicas":1,"availableReplicas":1}`:                                                                    "failed",
		`"kind":"StatefulSet","spec":{"updateStrategy":{"type":"OnDelete"}},"status":{"replicas":1,"readyReplicas":1}`:                                                "failed",
		`"kind":"StatefulSet","status":{"replicas":1,"updatedReplicas":1,"readyReplicas":1,"availableReplicas":0}`:                                                    "pending",
		`"kind":"StatefulSet","spec":{"replicas":3,"updateStrategy":{"rollingUpdate":{"partition":2}}},"status":{"replicas":3,"updatedReplicas":1,"readyReplicas":3}`: "done",
		`"kind":"DaemonSet","status":{"desiredNumberScheduled":2,"updatedNumberScheduled":1,"numberAvailable":2}`:                                                     "pending",
		`"kind":"Job","status":{"failed":1}`: "pending",
	} {
		var w state
		if err := json.Unmarshal([]byte("{"+object+"}"), &w); err != nil {
			t.Fatal(err)
		}
		if pending, err := w.progress(); (err != nil) != (want == "failed") || (pending == "") != (want == "done") {
			t.Errorf("%s: want %s, got %q, %v", object, want, pending, err)
		}
	}
}

func TestAnUnreachableClusterFails(t *testing.T) {
	connect := func() (*kube.Client, error) { return kube.Connect(kube.Access{Endpoint: "127.0.0.1:1"}) }
	_, failures := (&Target{Name: "app", Connect: connect, Restart: "a=b"}).Find(t.Context())
	apply := &Target{Name: "app", Connect: connect, Namespace: "a", Manifests: folder(t, "a.yaml", "{apiVersion: v1, kind: X, metadata: {name: a}}")}
	failures = append(failures, apply.Redeploy(t.Context(), deploy.Service{}, deploy.Order{}))
	for _, r := range failures {
		if len(failures) != 2 || r.Outcome != deploy.Failed || !strings.Contains(r.Reason, "connection refused") || r.Hint == "" {
			t.Errorf("got %+v", failures)
		}
	}
}
