// Package iam decides requests by the bindings in a Terraform plan, for tests.
//
// It follows Google's documentation, and is not Google's evaluator. It knows
// only those permissions of the predefined roles that the tests ask about.
package iam

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
)

var predefinedRoles = map[string][]string{
	"roles/cloudsql.client":              {"cloudsql.instances.connect"},
	"roles/secretmanager.secretAccessor": {"secretmanager.versions.access"},
	"roles/storage.legacyBucketReader":   {"storage.buckets.get", "storage.objects.list"},
	"roles/storage.objectCreator":        {"storage.objects.create"},
	"roles/storage.objectUser":           {"storage.objects.create", "storage.objects.delete", "storage.objects.get", "storage.objects.list"},
	"roles/storage.objectViewer":         {"storage.objects.get", "storage.objects.list"},
}

// A Binding gives a service account a role.
type Binding struct {
	// Account is the part of the email before the @.
	Account string
	Role    string
	// Bucket is empty for a binding on the project.
	Bucket string
	// Condition is empty if the binding always holds.
	Condition string

	program cel.Program
}

// A Policy is the bindings on a project and on its buckets.
type Policy struct {
	Bindings []Binding

	customRoles map[string][]string
}

type plannedResource struct {
	Type   string `json:"type"`
	Change struct {
		After struct {
			Project     string   `json:"project"`
			Bucket      string   `json:"bucket"`
			Member      string   `json:"member"`
			Role        string   `json:"role"`
			RoleID      string   `json:"role_id"`
			Permissions []string `json:"permissions"`
			Condition   []struct {
				Expression string `json:"expression"`
			} `json:"condition"`
		} `json:"after"`
	} `json:"change"`
}

// FromPlan returns the policy that applying a plan would leave. data is the
// output of `terraform show -json`.
func FromPlan(data []byte) (Policy, error) {
	var plan struct {
		Resources []plannedResource `json:"resource_changes"`
	}
	if err := json.Unmarshal(data, &plan); err != nil {
		return Policy{}, fmt.Errorf("reading the plan: %w", err)
	}
	policy := Policy{customRoles: map[string][]string{}}
	for _, resource := range plan.Resources {
		after := resource.Change.After
		switch resource.Type {
		case "google_project_iam_custom_role":
			policy.customRoles["projects/"+after.Project+"/roles/"+after.RoleID] = after.Permissions
		case "google_project_iam_member", "google_storage_bucket_iam_member":
			account, _, _ := strings.Cut(strings.TrimPrefix(after.Member, "serviceAccount:"), "@")
			binding := Binding{Account: account, Role: after.Role, Bucket: after.Bucket}
			for _, condition := range after.Condition {
				program, err := compile(condition.Expression)
				if err != nil {
					return Policy{}, fmt.Errorf("the condition on %s for %s: %w", after.Role, account, err)
				}
				binding.Condition, binding.program = condition.Expression, program
			}
			policy.Bindings = append(policy.Bindings, binding)
		}
	}
	return policy, nil
}

// StorageName returns IAM's name for an object or, with none, for the bucket.
func StorageName(bucket, object string) string {
	if object == "" {
		return "projects/_/buckets/" + bucket
	}
	return "projects/_/buckets/" + bucket + "/objects/" + object
}

// Allows tells whether account has permission on the resource of that name.
func (p Policy) Allows(account, permission, name string) (bool, error) {
	for _, b := range p.Bindings {
		inReach := b.Bucket == "" || strings.HasPrefix(name+"/", StorageName(b.Bucket, "")+"/")
		inRole := slices.Contains(predefinedRoles[b.Role], permission) || slices.Contains(p.customRoles[b.Role], permission)
		if b.Account != account || !inReach || !inRole {
			continue
		}
		if b.program == nil {
			return true, nil
		}
		if holds, err := evaluate(b.program, permission, name); holds || err != nil {
			return holds, err
		}
	}
	return false, nil
}
