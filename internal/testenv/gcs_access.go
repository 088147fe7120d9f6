package testenv

import (
	"net/http"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/testenv/iam"
)

const (
	policyObject     = "iam-plan.json"
	createPermission = "storage.objects.create"
	deletePermission = "storage.objects.delete"
)

func reads(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

// subject returns the bucket of a request, and its object if it has one.
func subject(r *http.Request) (bucket, object string) {
	_, path, isJSON := strings.Cut(r.URL.Path, "/storage/v1/b/")
	if !isJSON {
		bucket, object, _ = strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		return bucket, object
	}
	if bucket, isCollection := strings.CutSuffix(path, "/o"); isCollection {
		return bucket, r.URL.Query().Get("name")
	}
	bucket, object, _ = strings.Cut(path, "/o/")
	return bucket, object
}

// missingPermission returns one that r needs and token lacks, or "".
func (g *GCS) missingPermission(token string, r *http.Request) (string, error) {
	bucket, object := subject(r)
	account, isAccount := strings.CutPrefix(token, accountToken)
	plan, err := g.GetObject(bucket, policyObject)
	if hasPolicy := err == nil; !isAccount || !hasPolicy {
		return missingByName(account, r), nil
	}
	policy, err := g.policy(plan.Content)
	if err != nil {
		return "", err
	}
	for _, permission := range g.permissionsFor(r) {
		if allowed, err := policy.Allows(account, permission, iam.StorageName(bucket, object)); !allowed {
			return permission, err
		}
	}
	return "", nil
}

// missingByName tells readers from writers where no policy does. As
// global/project has it, a workspace's reader may add previews and replace none.
func missingByName(caller string, r *http.Request) string {
	query := r.URL.Query()
	addsPreview := strings.Contains(query.Get("name"), "/previews/") && query.Get("ifGenerationMatch") == "0"
	onlyReads := caller == ReaderToken || caller == "tfrun-drift" || strings.HasSuffix(caller, "-read") && !addsPreview
	if onlyReads && !reads(r) {
		return createPermission
	}
	return ""
}

func (g *GCS) policy(plan []byte) (iam.Policy, error) {
	if known, ok := g.policies.Load(string(plan)); ok {
		return known.(iam.Policy), nil
	}
	policy, err := iam.FromPlan(plan)
	if err == nil {
		g.policies.Store(string(plan), policy)
	}
	return policy, err
}

func (g *GCS) permissionsFor(r *http.Request) []string {
	bucket, object := subject(r)
	switch {
	case reads(r) && object != "":
		return []string{"storage.objects.get"}
	case reads(r) && strings.HasSuffix(r.URL.Path, "/o"):
		return []string{"storage.objects.list"}
	case reads(r):
		return []string{"storage.buckets.get"}
	case r.Method == http.MethodDelete:
		return []string{deletePermission}
	}
	// Replacing an object takes the right to delete it.
	if _, err := g.GetObject(bucket, object); err == nil {
		return []string{createPermission, deletePermission}
	}
	return []string{createPermission}
}
