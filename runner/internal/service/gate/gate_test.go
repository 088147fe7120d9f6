package gate

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/policy"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
)

func TestTiers(t *testing.T) {
	cfg, err := config.Parse([]byte(`workspaces:
  qa: {branch: qa, stacks: [a]}
  sandbox: {branch: sandbox, stacks: [a]}
  staging: {branch: staging, stacks: [a]}
  production: {branch: main, stacks: [a], promoted_from: qa}
  archive: {branch: archive, stacks: [a], promoted_from: production}
  pre-prod: {branch: pre, stacks: [a]}
  prod: {branch: prod, stacks: [a], promoted_from: pre-prod}
  prod-eu: {branch: eu, stacks: [a], promoted_from: prod}
  canary: {branch: canary, stacks: [a], tier: production}
  demo: {branch: demo, stacks: [a], promoted_from: canary, tier: staging}
`), config.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	for workspace, want := range map[string]policy.Tier{
		"review-login": policy.Review,
		"staging":      policy.Staging,
		"qa":           policy.Staging,    // another is promoted from it
		"production":   policy.Production, // even so
		"prod":         policy.Production,
		"pre-prod":     policy.Staging,
		"canary":       policy.Production, // as it is set
		"demo":         policy.Staging,
		"project":      policy.Production,
		"sandbox":      policy.Production, // a name that says nothing gets the strictest
	} {
		if got := tierOf(cfg, workspace); got != want {
			t.Errorf("%s: got %v, want %v", workspace, got, want)
		}
	}
}

func TestThePolicyGate(t *testing.T) {
	finding := func(level policy.Level) Plan {
		return Plan{Policy: PolicyResult{Findings: []policy.Finding{{Rule: "no_delete", Level: level}}}}
	}
	for name, c := range map[string]struct {
		plans []Plan
		want  report.GateStatus
	}{
		"no finding":                 {[]Plan{{}}, report.Open},
		"a warning":                  {[]Plan{finding(policy.Warn)}, report.Open},
		"a denial":                   {[]Plan{{}, finding(policy.Deny)}, report.Shut},
		"rules that cannot be run":   {[]Plan{{Policy: PolicyResult{Err: errors.New("broken")}}}, report.Shut},
		"a failed plan":              {[]Plan{{}, {Failed: true}}, ""},
		"a failed plan and a denial": {[]Plan{{Failed: true}, finding(policy.Deny)}, report.Shut},
	} {
		if got := (policyGate{}).Judge(t.Context(), &layout.Workspace{}, c.plans); got.Status != c.want {
			t.Errorf("%s: got %+v, want %q", name, got, c.want)
		}
	}
}

func TestAGateThatCannotBeCheckedIsShut(t *testing.T) {
	unreachable := func() (mergeRequest, error) { return mergeRequest{}, errors.New("GitLab is down") }
	changes := []Plan{{HasChanges: true}}
	for name, c := range map[string]struct {
		gate  Gate
		plans []Plan
		want  report.GateStatus
	}{
		"approvals":                       {approvalsGate{needed: 1, request: unreachable}, changes, report.Shut},
		"a required review":               {reviewGate{required: true, request: unreachable}, changes, report.Shut},
		"a required review of no changes": {reviewGate{required: true, request: unreachable}, []Plan{{}}, report.Noted},
		"a review that is not required":   {reviewGate{request: unreachable}, changes, report.Noted},
	} {
		got := c.gate.Judge(t.Context(), &layout.Workspace{}, c.plans)
		if got.Status != c.want || !strings.Contains(got.Reason.Error(), "GitLab is down") {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}

func TestAnOverrideOpensOnlyShutGates(t *testing.T) {
	verdicts := Verdicts{verdictOf(policyName, "w", "fine", nil), verdictOf(approvalsName, "w", "", shutf("ask", "too few"))}
	overridden := verdicts.Override()
	if !errors.Is(verdicts.Refusal(), fault.ErrRefused) || overridden.Refusal() != nil {
		t.Errorf("the refusals are %v before, and %v after", verdicts.Refusal(), overridden.Refusal())
	}
	if got := overridden.Overridden(); !slices.Equal(got, []string{approvalsName}) {
		t.Errorf("overridden: %v", got)
	}
}
