package policy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// A check is all the rules of one name, such as deny_public, in one of the repository's packages.
type check struct {
	pkg, name string
	path      ast.Ref       // of the package
	at        *ast.Location // of the first rule
}

// checkName matches the names that conftest queries.
var checkName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(deny|violation|warn)(_[a-zA-Z0-9]+)*$`)
})

func findChecks(modules map[string]*ast.Module) ([]check, error) {
	var checks []check
	var errs []error
	for _, file := range slices.Sorted(maps.Keys(modules)) {
		module := modules[file]
		for _, rule := range module.Rules {
			c := check{pkg: packageName(module), name: ruleName(rule), path: module.Package.Path, at: rule.Location}
			switch {
			case !checkName().MatchString(c.name):
			case !mayBeMessages(rule.Head):
				errs = append(errs, c.shapeError("is not a set of messages"))
			case !slices.ContainsFunc(checks, func(seen check) bool { return seen.pkg == c.pkg && seen.name == c.name }):
				checks = append(checks, c)
			}
		}
	}
	return checks, errors.Join(errs...)
}

// mayBeMessages rejects the shapes that show in a rule's head. Left until
// evaluation, they would look sound on every plan that does not trip them.
func mayBeMessages(head *ast.Head) bool {
	if len(head.Args) > 0 || len(head.Ref()) > 1 {
		return false
	}
	return head.Value == nil || !ast.IsScalar(head.Value.Value)
}

func (c check) shapeError(problem string) error {
	hint := fmt.Sprintf("write `%s contains msg if { ... }`, where msg is a string or {\"msg\": string}; rename it if it is only a helper", c.name)
	return errorAt(c.at, hint, "%s %s", c.name, problem)
}

func (s *Set) evaluateCustom(ctx context.Context, planJSON []byte, target Target) ([]Finding, error) {
	if !s.Custom() {
		return nil, nil
	}
	input, err := ast.ValueFromReader(bytes.NewReader(planJSON))
	if err != nil {
		return nil, fmt.Errorf("reading the plan: %w", err)
	}
	run := evaluation{compiler: s.compiler, store: targetStore(target), input: input, mistyped: map[string]Finding{}}
	var findings []Finding
	for _, c := range s.checks {
		found, err := run.findings(ctx, c)
		if err != nil {
			return nil, err
		}
		findings = append(findings, found...)
	}
	return slices.AppendSeq(findings, maps.Values(run.mistyped)), nil
}

func targetStore(t Target) storage.Store {
	return inmem.NewFromObject(map[string]any{"tfrun": map[string]any{
		"workspace": t.Workspace, "stack": t.Stack, "branch": t.Branch, "tier": string(t.Tier),
	}})
}

// An evaluation runs the repository's rules over one plan.
type evaluation struct {
	compiler *ast.Compiler
	store    storage.Store
	input    ast.Value
	// mistyped holds, by place, a warning for each function that was given a wrong type.
	mistyped map[string]Finding
}

func (e evaluation) findings(ctx context.Context, c check) ([]Finding, error) {
	value, defined, err := e.value(ctx, c, c.name)
	if err != nil || !defined {
		return nil, err
	}
	results, ok := value.([]any)
	if !ok {
		return nil, c.shapeError("is not a set of messages")
	}
	if len(results) == 0 {
		return nil, nil
	}

	base := Finding{Rule: c.pkg, Level: Deny}
	if strings.HasPrefix(c.name, "warn") {
		base.Level = Warn
	}
	hasException, err := e.hasException(ctx, c)
	if err != nil {
		return nil, err
	}
	if hasException {
		base.Level, base.Reason = Off, "excused by an exception rule in package "+c.pkg
	}

	findings := make([]Finding, len(results))
	for i, result := range results {
		f := base
		if fields, isObject := result.(map[string]any); isObject {
			result = fields["msg"]
			f.Address, _ = fields["address"].(string)
		}
		if f.Message, ok = result.(string); !ok {
			return nil, c.shapeError(`holds something other than a string or {"msg": string}`)
		}
		if f.Message == "" {
			f.Message = c.name + " gave no message"
		}
		findings[i] = f
	}
	return findings, nil
}

// hasException follows conftest: exception is a set of lists of names, in which
// "x" stands for deny_x, violation_x and warn_x, and "" for the bare forms.
func (e evaluation) hasException(ctx context.Context, c check) (bool, error) {
	value, _, err := e.value(ctx, c, "exception")
	_, suffix, _ := strings.Cut(c.name, "_")
	lists, _ := value.([]any)
	return slices.ContainsFunc(lists, func(list any) bool {
		names, _ := list.([]any)
		return slices.Contains(names, any(suffix))
	}), err
}

// value evaluates the rule called name in c's package.
func (e evaluation) value(ctx context.Context, c check, name string) (value any, defined bool, err error) {
	var failures []topdown.Error
	results, err := rego.New(
		rego.Query(c.path.Append(ast.StringTerm(name)).String()),
		rego.Compiler(e.compiler),
		rego.Store(e.store),
		parseConfig().Func,
		rego.ParsedInput(e.input),
		// Otherwise a function that fails makes its rule silently not apply.
		rego.BuiltinErrorList(&failures),
	).Eval(ctx)
	if err != nil || ctx.Err() != nil {
		return nil, false, runError(ctx, err, c.at)
	}
	for _, failure := range failures {
		err := runError(ctx, &failure, c.at)
		if failure.Code != topdown.TypeErr {
			return nil, false, err
		}
		// Rules written for conftest count on this to pass over a plan's nulls.
		e.mistyped[failure.Location.String()] = Finding{Rule: c.pkg, Level: Warn, Message: err.Error() + ", so the rule did not apply there"}
	}
	if len(results) == 0 {
		return nil, false, nil
	}
	return results[0].Expressions[0].Value, true, nil
}
