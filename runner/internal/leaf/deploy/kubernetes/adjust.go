package kubernetes

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/kube"
)

const settingsAnnotation = "tfrun/settings"

// encodeSecret moves stringData to data. The server does not record who set
// such a key, and would keep it after it left the manifest.
func encodeSecret(m *manifest) {
	if !m.is("", "Secret") {
		return
	}
	for key := range branch(m.body, "stringData") {
		set(m.body, base64.StdEncoding.EncodeToString([]byte(text(m.body, "stringData", key))), "data", key)
	}
	delete(m.body, "stringData")
}

// stampSettings puts a digest of the folder's ConfigMaps and Secrets that a
// workload uses on its Pod template. Otherwise a new database host would reach
// the ConfigMap, and the Pods would keep the old one.
func (a *application) stampSettings(m *manifest) {
	if !longRunning(m.Ref) {
		return
	}
	used := map[kube.Ref]bool{}
	walk(at(m.body, "spec", "template", "spec"), func(key string, value any) {
		switch key {
		case "configMap", "configMapRef", "configMapKeyRef":
			used[kube.Ref{Kind: "ConfigMap", Name: text(value, "name")}] = true
		case "secret", "secretRef", "secretKeyRef":
			used[kube.Ref{Kind: "Secret", Name: text(value, "name") + text(value, "secretName")}] = true
		}
	})
	var settings []string
	for _, s := range a.manifests {
		if s.Group() == "" && used[kube.Ref{Kind: s.Kind, Name: s.Name}] {
			// The UID is a salt: who may read only the workload cannot test guesses at a password.
			content, _ := json.Marshal([]any{a.uids[s], s.body["data"], s.body["binaryData"]}) // it came from JSON
			settings = append(settings, string(content))
		}
	}
	if len(settings) > 0 {
		slices.Sort(settings)
		set(m.body, fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(nil, settings))), "spec", "template", "metadata", "annotations", settingsAnnotation)
	}
}
