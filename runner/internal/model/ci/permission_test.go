package ci

import (
	"errors"
	"strings"
	"testing"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
)

func detect(t *testing.T, variables string) Run {
	t.Helper()
	env := map[string]string{}
	if variables != "" {
		env = map[string]string{"GITLAB_CI": "true", "CI_PIPELINE_ID": "1", "CI_PROJECT_ID": "42", "CI_JOB_MANUAL": "true"}
	}
	for _, setting := range strings.Fields(variables) {
		name, value, _ := strings.Cut(setting, "=")
		env[name] = value
	}
	run, err := Detect(Surroundings{Env: env})
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func mergeRequest(source, sourceProject string) string {
	return "CI_MERGE_REQUEST_IID=7 CI_MERGE_REQUEST_PROJECT_ID=42 CI_MERGE_REQUEST_TARGET_BRANCH_NAME=master" +
		" CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=" + source + " CI_MERGE_REQUEST_SOURCE_PROJECT_ID=" + sourceProject
}

func TestWhoMayApplyToABranch(t *testing.T) {
	cfg, err := config.Parse(nil, config.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		variables, branch string
		may               bool
	}{
		"a laptop":                                   {"", "master", true},
		"the branch's own pipeline":                  {"CI_COMMIT_BRANCH=master", "master", true},
		"its job that is not manual":                 {"CI_COMMIT_BRANCH=master CI_JOB_MANUAL=", "master", false},
		"another branch's pipeline":                  {"CI_COMMIT_BRANCH=staging", "master", false},
		"a tag with the branch's name":               {"CI_COMMIT_TAG=master CI_COMMIT_REF_NAME=master", "master", false},
		"a merge request, for its review":            {mergeRequest("login", "42"), "login", true},
		"a merge request, for its target":            {mergeRequest("login", "42"), "master", false},
		"a promotion, for its long-lived source":     {mergeRequest("staging", "42"), "staging", false},
		"a fork, for a branch of the same name here": {mergeRequest("login", "99"), "login", false},
	} {
		err := CheckMayApply(detect(t, c.variables), cfg, c.branch)
		if (err == nil) != c.may || err != nil && !errors.Is(err, fault.ErrRefused) {
			t.Errorf("%s: got %v, want may = %t", name, err, c.may)
		}
	}
}

func TestWhoMayDestroy(t *testing.T) {
	for name, c := range map[string]struct {
		variables string
		yes, may  bool
	}{
		"a laptop":             {"", false, true},
		"a manual job":         {"CI_COMMIT_BRANCH=login", false, true},
		"a schedule":           {"CI_COMMIT_BRANCH=master CI_JOB_MANUAL=", false, false},
		"a schedule, with yes": {"CI_COMMIT_BRANCH=master CI_JOB_MANUAL=", true, true},
		"a fork, with yes":     {mergeRequest("login", "99"), true, false},
	} {
		if err := CheckMayDestroy(detect(t, c.variables), c.yes); (err == nil) != c.may {
			t.Errorf("%s: got %v, want may = %t", name, err, c.may)
		}
	}
}
