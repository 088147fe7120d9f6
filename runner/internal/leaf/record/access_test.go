package record_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gitlab.com/tfrun/tfrun/internal/testenv"
	"gitlab.com/tfrun/tfrun/internal/testenv/iam"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
)

const (
	bucket = "acme-tfstate"

	get    = "storage.objects.get"
	create = "storage.objects.create"
	remove = "storage.objects.delete"
)

// variables are those of global/project. One that is nil keeps its default.
type variables struct {
	Services       []string            `json:"services,omitzero"`
	ExistingStates map[string]string   `json:"existing_states,omitzero"`
	SharedStates   map[string][]string `json:"shared_states,omitzero"`
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// planProject plans this repository's global/project with the real provider.
func planProject(t *testing.T, vars variables) iam.Policy {
	t.Helper()
	root := t.TempDir()
	for _, folder := range []string{"global", "modules"} {
		check(t, os.CopyFS(filepath.Join(root, folder), os.DirFS(filepath.Join(testenv.Root(t), folder))))
	}
	dir := filepath.Join(root, "global/project")
	values, err := json.Marshal(vars)
	check(t, err)
	check(t, os.WriteFile(filepath.Join(dir, "test.auto.tfvars.json"), values, 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "override.tf"), []byte("terraform {\n  backend \"local\" {}\n}\n"), 0o600))

	terraform := func(args ...string) []byte {
		var stderr strings.Builder
		cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "bin/terraform"), args...)
		cmd.Dir, cmd.Stderr = dir, &stderr
		cmd.Env = append(testenv.OfflineEnv(t), "HOME="+root, "GOOGLE_OAUTH_ACCESS_TOKEN=unused")
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("terraform %s: %v\n%s", args[0], err, &stderr)
		}
		return out
	}
	terraform("init", "-input=false")
	terraform("plan", "-input=false", "-out=plan", "-var=state_bucket="+bucket)
	policy, err := iam.FromPlan(terraform("show", "-json", "plan"))
	check(t, err)
	return policy
}

// expect checks that just these accounts, written without "tfrun-", have the permission.
func expect(t *testing.T, policy iam.Policy, permission, name, accounts string) {
	t.Helper()
	var got []string
	for _, b := range policy.Bindings {
		allowed, err := policy.Allows(b.Account, permission, name)
		check(t, err)
		if allowed {
			got = append(got, strings.TrimPrefix(b.Account, "tfrun-"))
		}
	}
	got = slices.Compact(slices.Sorted(slices.Values(got)))
	if want := slices.Sorted(slices.Values(strings.Fields(accounts))); !slices.Equal(got, want) {
		t.Errorf("%s on %s is open to %q, want %q", permission, name, got, want)
	}
}

func object(key string) string { return iam.StorageName(bucket, key) }

func TestDefaultSettings(t *testing.T) {
	policy := planProject(t, variables{})

	t.Run("only the state of global/project is shared, and only to read", func(t *testing.T) {
		shared := object("global/project/project.tfstate")
		expect(t, policy, get, shared, "project project-read production production-read staging staging-read review gc drift")
		expect(t, policy, create, shared, "project")
		expect(t, policy, remove, shared, "project")
		expect(t, policy, create, object("global/project/project.tflock"), "project")
		expect(t, policy, get, object("global/secrets/project.tfstate"), "project project-read drift")
		expect(t, policy, get, object("services/app/production.tfstate"), "production production-read drift")
		expect(t, policy, get, object(record.PlanKey("project", "1", "global/project")), "project")
	})

	t.Run("history is only added to", func(t *testing.T) {
		for workspace, who := range map[string]struct{ writers, readers string }{
			"project":    {"project", "project-read drift"},
			"production": {"production", "production-read drift"},
			"staging":    {"staging", "staging-read drift"},
			"review-a":   {"review gc", "drift"},
		} {
			for _, outcome := range []record.Outcome{record.Started, record.Succeeded} {
				entry := object((&record.Event{ID: "id", Workspace: workspace, Outcome: outcome}).Key())
				expect(t, policy, create, entry, who.writers)
				expect(t, policy, get, entry, who.writers+" "+who.readers)
				expect(t, policy, remove, entry, "")
			}
			for _, key := range []string{record.UnitKey(workspace, "history/app"), record.WorkspaceLockKey(workspace), record.RescueKey(workspace, "app.1")} {
				expect(t, policy, remove, object(key), who.writers)
			}
		}
	})

	t.Run("writers share an empty default state", func(t *testing.T) {
		const writers = "project production staging review gc"
		expect(t, policy, get, object("app/default.tfstate"), writers)
		expect(t, policy, create, object("app/default.tfstate"), writers)
		expect(t, policy, remove, object("app/default.tfstate"), "")
		expect(t, policy, remove, object("app/default.tflock"), writers)
	})

	t.Run("a password goes by the start of its name", func(t *testing.T) {
		const secrets, access = "projects/1/secrets/", "secretmanager.versions.access"
		for _, review := range []string{"review-a", "review-db-password", "review-db-password-rotation"} {
			secret := secrets + "comments-" + review + "-db-password"
			expect(t, policy, "secretmanager.secrets.delete", secret, "review gc")
			expect(t, policy, access, secret+"/versions/1", "review gc drift")
		}
		expect(t, policy, access, secrets+"comments-staging-db-password/versions/1", "staging staging-read drift deployer-staging")
		expect(t, policy, access, secrets+"comments-staging-api-key/versions/1", "")
	})
}

func TestExistingStatesHaveOneOwner(t *testing.T) {
	policy := planProject(t, variables{
		ExistingStates: map[string]string{
			"app/default.tfstate": "production", "app/dev.tfstate": "staging", "default.tfstate": "project",
		},
		SharedStates: map[string][]string{},
	})
	for state, owner := range map[string]string{"app/default": "production", "app/dev": "staging", "default": "project"} {
		for _, key := range []string{state + ".tfstate", state + ".tflock"} {
			expect(t, policy, get, object(key), owner+" "+owner+"-read drift")
			expect(t, policy, create, object(key), owner)
			expect(t, policy, remove, object(key), owner)
		}
	}
	for _, key := range []string{"unlisted/default.tfstate", "other/app/dev.tfstate", "app/dev2.tfstate"} {
		expect(t, policy, get, object(key), "")
	}
	expect(t, policy, get, object("global/project/project.tfstate"), "project project-read drift")
}

func TestTheLargestSettingsFitIAMsLimits(t *testing.T) {
	vars := variables{ExistingStates: map[string]string{}, SharedStates: map[string][]string{}}
	for i := range 36 {
		vars.Services = append(vars.Services, fmt.Sprint("service", i))
	}
	for i := range 100 {
		// One state each for two owners leaves the most conditions part empty.
		vars.ExistingStates[fmt.Sprintf("stack%d/live.tfstate", i)] = []string{"project", "staging", "production"}[min(i, 2)]
	}
	for i := range 13 {
		vars.SharedStates[fmt.Sprintf("global/%d/project.tfstate", i)] = []string{"project", "production", "staging", "review"}
	}
	policy := planProject(t, vars)

	operator := regexp.MustCompile(`&&|\|\||![^=]`)
	inPolicy, ofOneRole := map[string]int{}, map[iam.Binding]int{}
	for _, b := range policy.Bindings {
		if b.Condition == "" {
			continue
		}
		if n := len(operator.FindAllString(b.Condition, -1)); n > 12 {
			t.Errorf("%d operators in %s", n, b.Condition)
		}
		inPolicy[b.Bucket]++
		ofOneRole[iam.Binding{Account: b.Account, Role: b.Role, Bucket: b.Bucket}]++
	}
	if inPolicy[""] > 100 || inPolicy[bucket] > 100 {
		t.Errorf("%d conditional bindings on the project, and %d on the bucket", inPolicy[""], inPolicy[bucket])
	}
	for b, n := range ofOneRole {
		if n > 20 {
			t.Errorf("%d conditions on %s for %s", n, b.Role, b.Account)
		}
	}

	for state, owner := range vars.ExistingStates {
		expect(t, policy, remove, object(state), owner)
	}
	for _, service := range vars.Services {
		expect(t, policy, "container.clusters.delete", "projects/p/locations/l/clusters/"+service+"-production", "production")
		expect(t, policy, "cloudsql.instances.delete", "projects/p/instances/"+service+"-review-a", "review gc")
		expect(t, policy, "cloudsql.instances.connect", "projects/my-gcp-project/instances/"+service+"-staging-replica", "deployer-staging")
		expect(t, policy, "secretmanager.versions.access", "projects/1/secrets/"+service+"-production-db-password/versions/1",
			"production production-read drift deployer-production")
	}
}
