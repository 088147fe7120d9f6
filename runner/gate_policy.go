package runner

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/policy"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/mask"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
)

// policyDir holds a repository's own rules.
const policyDir = "policy"

// A rulebook is the rules that judge a run, and the configuration beside them.
type rulebook struct {
	config *config.Config
	set    *policy.Set
	// digest is set where the rules can deny a plan that changes nothing.
	digest string
	// err says why there are none to go by, which shuts the gate.
	err error
}

// rulebookFor reads the rules of the branch into, or with none, the checkout's.
// A change is judged by its target's, so that it cannot switch off its own check.
func (r *Runner) rulebookFor(ctx context.Context, copies *copies, into string) *rulebook {
	if into == "" {
		return r.readRulebook(ctx, r.repo.Root)
	}
	var root string
	tip, err := r.tipOf(ctx, copies, into)
	if err == nil {
		root, err = copies.ofCommit(ctx, tip)
	}
	book := &rulebook{err: err}
	if err == nil {
		book = r.readRulebook(ctx, root)
	}
	if book.err != nil {
		book.err = fault.Errorf("the rules of %s: %w", into, book.err).
			Hintf("mend them on %s; a merge request that does so has to be merged in spite of this job", into)
	}
	return book
}

func (r *Runner) readRulebook(ctx context.Context, root string) *rulebook {
	book := &rulebook{}
	if book.config, book.err = r.config(root); book.err != nil {
		return book
	}
	files := map[string][]byte{}
	tree := os.DirFS(root)
	book.err = doublestar.GlobWalk(tree, policyDir+"/**", func(name string, entry fs.DirEntry) (err error) {
		if !entry.IsDir() && policy.Reads(name) {
			files[name], err = fs.ReadFile(tree, name)
		}
		return err
	}, doublestar.WithFailOnIOErrors())
	if book.err == nil {
		book.set, book.err = policy.Load(ctx, files)
	}
	if book.err == nil {
		book.err = book.checkExceptions()
	}
	if book.err == nil && book.set.Custom() {
		settings := []string{digestOf(files)}
		for _, e := range book.config.Policy.Exceptions {
			settings = append(settings, e.Rule, e.Workspace, e.Stack, e.Address, e.Level)
		}
		book.digest = digestOf(settings)
	}
	return book
}

// checkExceptions catches a misspelt rule, which may have been meant to tighten one.
func (b *rulebook) checkExceptions() error {
	rules := slices.Concat(policy.BuiltIn(), b.set.Packages())
	for _, e := range b.config.Policy.Exceptions {
		if !slices.Contains(rules, e.Rule) {
			return config.ErrorAt(e.Line, "there is no rule %q", e.Rule).Hintf("%s", config.Suggest(e.Rule, rules))
		}
	}
	return nil
}

func (b *rulebook) tier(workspace string) policy.Tier {
	switch {
	case flow.IsReview(workspace):
		return policy.Review
	case workspace == "staging" || workspace != "production" && workspace != "project" && b.config.IsSource(workspace):
		return policy.Staging
	}
	return policy.Production
}

// evaluate runs the rules on u's plan. With no JSON, the plan is empty.
func (b *rulebook) evaluate(ctx context.Context, u *unit, planJSON []byte) ([]policy.Finding, error) {
	if b.err != nil || planJSON == nil {
		return nil, b.err
	}
	settings := policy.Settings{MaxDeletes: b.config.Policy.MaxDeletes, Timeout: b.config.Policy.Timeout}
	for _, e := range b.config.Policy.Exceptions {
		if e.Covers(u.workspace) {
			settings.Exceptions = append(settings.Exceptions,
				policy.Exception{Rule: e.Rule, Stack: e.Stack, Address: e.Address, Level: policy.Level(e.Level), Reason: e.Reason})
		}
	}
	return b.set.Evaluate(ctx, planJSON, policy.Target{Workspace: u.workspace, Stack: u.path, Branch: u.branch, Tier: b.tier(u.workspace)}, settings)
}

// violations makes findings safe to show. A repository's rule can quote any value.
func violations(findings []policy.Finding, secrets *mask.Masker, addressesOnly bool) []report.Violation {
	var shown []report.Violation
	for _, f := range findings {
		v := report.Violation{Rule: f.Rule, Level: string(f.Level), Address: secrets.Address(f.Address), Message: f.Message, Reason: f.Reason}
		if v.Message = secrets.Message(v.Message); addressesOnly && !slices.Contains(policy.BuiltIn(), f.Rule) {
			v.Message = "its message may hold values, and this report shows only addresses"
		}
		shown = append(shown, v)
	}
	return shown
}

// policyVerdict gives none while a plan has failed and no other is denied.
func (r *Runner) policyVerdict(workspace string, plans []judged) []report.Gate {
	var denied []string
	var err error
	failed := false
	for _, p := range plans {
		failed = failed || p.shown.Status == report.Failed
		if err == nil && p.policyErr != nil {
			err = fault.Errorf("%s", r.secrets.Message(p.policyErr.Error())).Hintf("%s", policyHint(p.policyErr))
		}
		for _, v := range p.shown.Violations {
			if v.Denies() && !slices.Contains(denied, v.Rule) {
				denied = append(denied, v.Rule)
			}
		}
	}
	if err == nil && len(denied) > 0 {
		err = shutf("change the code, or add an exception with its reason under policy.exceptions in "+config.File+
			" (a merge request goes by its target branch's)", "denied by %s", strings.Join(denied, ", "))
	}
	if err == nil && failed {
		return nil
	}
	return []report.Gate{r.verdict(policyGate, workspace, "no rule denies the plan", err)}
}

// policyHint also finds the remedy in an error of the policy package.
func policyHint(err error) string {
	var hinted interface{ Hint() string }
	if hint := fault.Hint(err); hint != "" || !errors.As(err, &hinted) {
		return hint
	}
	return hinted.Hint()
}
