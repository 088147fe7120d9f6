package kubernetes

import (
	"context"
	"encoding/base64"
	"errors"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/kube"
)

// check finds what is wrong with the manifests without sending them, and gives each its namespace.
func (r *run) check(ctx context.Context, manifests []*manifest) error {
	var problems []error
	seen := map[kube.Ref]*manifest{}
	for _, m := range manifests {
		namespaced, err := r.client.Namespaced(ctx, m.Ref)
		if crd := definition(manifests, m); crd != nil {
			namespaced, err = text(crd.body, "spec", "scope") == "Namespaced", nil
		}
		switch {
		case errors.Is(err, kube.ErrNoAPI):
			problems = append(problems, explainAbsentAPI(ctx, r.client, m, err))
			continue
		case err != nil:
			return err
		case !namespaced:
			m.Namespace = ""
			delete(branch(m.body, "metadata"), "namespace")
		case m.Namespace != "" && m.Namespace != r.Namespace:
			problems = append(problems, m.errorf("it names namespace %s, but this target deploys to %s", m.Namespace, r.Namespace).
				Hintf("remove metadata.namespace, or give the object a target of its own"))
		default:
			m.Namespace = r.Namespace
			set(m.body, r.Namespace, "metadata", "namespace")
		}
		identity := kube.Ref{APIVersion: m.Group(), Kind: m.Kind, Name: m.Name}
		if first := seen[identity]; first != nil {
			problems = append(problems, m.errorf("it is also in %s", first.source).Hintf("keep one of them"))
		}
		seen[identity] = m
		problems = append(problems, r.checkTags(m), checkSecret(m))
	}
	return join(problems)
}

// Check finds what is wrong with the manifests, as far as that takes no cluster
// and no variable's real value.
func (t *Target) Check() error {
	manifests, err := t.read()
	if err != nil {
		return err
	}
	var problems []error
	for _, m := range manifests {
		problems = append(problems, t.checkTags(m))
	}
	return join(problems)
}

func (t *Target) checkTags(m *manifest) error {
	if err := checkImages(m.body["spec"]); err != nil && !t.AllowMutableTags {
		return m.errorf("%w", err)
	}
	return nil
}

// definition returns the CRD among the manifests that serves m's kind and version, or nil.
func definition(manifests []*manifest, m *manifest) *manifest {
	for _, crd := range manifests {
		if !crd.isCRD() || !m.is(text(crd.body, "spec", "group"), text(crd.body, "spec", "names", "kind")) {
			continue
		}
		isMine := func(version string) bool { return m.APIVersion == m.Group()+"/"+version }
		versions, _ := at(crd.body, "spec", "versions").([]any)
		if isMine(text(crd.body, "spec", "version")) ||
			slices.ContainsFunc(versions, func(v any) bool { return isMine(text(v, "name")) && at(v, "served") == true }) {
			return crd
		}
	}
	return nil
}

// checkSecret catches the mistakes whose description by the server would quote the value.
func checkSecret(m *manifest) error {
	if !m.is("", "Secret") {
		return nil
	}
	for _, section := range []string{"data", "stringData"} {
		if m.body[section] != nil && branch(m.body, section) == nil {
			return m.errorf("%s is not a map", section).Hintf("write it as key: value lines")
		}
		for key, value := range branch(m.body, section) {
			s, isText := value.(string)
			if !isText && value != nil {
				return m.errorf("%s.%s is not text", section, key).Hintf("put the value in quotes")
			}
			if _, err := base64.StdEncoding.DecodeString(s); err != nil && section == "data" {
				return m.errorf("data.%s is not base64", key).Hintf("put plain values, and variables, under stringData")
			}
		}
	}
	return nil
}
