package kubernetes

import (
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/internal/kube"
)

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}

// explain words the server's refusal of m.
func (r *run) explain(m *manifest, err error) error {
	var refused *kube.StatusError
	if !errors.As(err, &refused) {
		return m.errorf("%w", err)
	}
	var fields, fixed []string
	for _, cause := range refused.Details.Causes {
		fields = append(fields, cause.Field)
		if containsAny(cause.Message, "immutable", "may not change", "cannot change", "updates to statefulset spec") {
			fixed = append(fixed, cause.Field)
		}
	}
	secret := m.is("", "Secret")
	switch {
	case len(fixed) > 0 && (secret || m.is("", "ConfigMap")) && strings.Contains(refused.Message, "`immutable` is set"):
		return m.errorf("it is immutable in the cluster, and the manifest differs from it").
			Hintf("give it a new name, in the workloads too, or delete it and redeploy; tfrun deletes nothing")
	case len(fixed) > 0:
		return m.errorf("%s is immutable, and the manifest changes it", strings.Join(slices.Compact(fixed), ", ")).
			Hintf("restore the old value, give the object a new name, or delete it and redeploy; tfrun deletes nothing")
	case secret && refused.Code != http.StatusUnauthorized && !deniedByRole(refused):
		where := ""
		if len(fields) > 0 {
			where = " over " + strings.Join(fields, ", ")
		}
		return m.errorf("the server refused it%s (status %d); its message is withheld, as it may quote the data", where, refused.Code).
			Hintf("check the Secret's type and keys; `kubectl apply --server-side --dry-run=server` shows the message")
	}
	// The server escapes the values that it quotes, and masking would not know them in that form.
	message := refused.Message
	for name, value := range r.Variables {
		if quoted := strconv.Quote(value); quoted[1:len(quoted)-1] != value {
			message = strings.ReplaceAll(message, quoted[1:len(quoted)-1], "${"+name+"}")
		}
	}
	if isSchemaError(err) {
		return m.errorf("%s", message).Hintf("correct the field that the message names")
	}
	return m.errorf("%s", message).Hintf("%s", fault.Hint(err))
}

func deniedByRole(refused *kube.StatusError) bool {
	return refused.Code == http.StatusForbidden && containsAny(refused.Message, "cannot patch resource", "cannot create resource", "cannot get resource")
}

// isSchemaError recognises an unknown or mistyped field, which the server reports as an error of its own.
func isSchemaError(err error) bool {
	return strings.Contains(err.Error(), "failed to create typed patch object")
}

// mayNeedEarlierStage tells whether a dry run may have failed only because what comes before it is not applied yet.
func mayNeedEarlierStage(err error) bool {
	var refused *kube.StatusError
	return errors.As(err, &refused) && (refused.Code == http.StatusNotFound ||
		refused.Code == http.StatusForbidden && containsAny(refused.Message, "not found", "no PriorityClass") ||
		containsAny(refused.Message, "failed calling webhook", "does not support dry run"))
}
