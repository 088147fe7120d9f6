package iam

import (
	"regexp"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("resource.name", cel.StringType),
		cel.Variable("resource.service", cel.StringType),
		cel.Function("extract",
			cel.MemberOverload("string_extract", []*cel.Type{cel.StringType, cel.StringType}, cel.StringType, cel.BinaryBinding(extract))),
	)
})

func compile(expression string) (cel.Program, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(expression)
	if err := issues.Err(); err != nil {
		return nil, err
	}
	return env.Program(checked)
}

func evaluate(condition cel.Program, permission, name string) (bool, error) {
	service, _, _ := strings.Cut(permission, ".")
	if service == "cloudsql" {
		service = "sqladmin"
	}
	result, _, err := condition.Eval(map[string]any{"resource.name": name, "resource.service": service + ".googleapis.com"})
	return result == types.True, err
}

var extractTemplate = regexp.MustCompile(`^([^{}]*)\{\w+\}([^{}]*)$`)

// extract is IAM's own function. Given "prefix{name}suffix", it returns what
// lies between the first prefix and the next suffix, or "" if either is missing.
func extract(text, template ref.Val) ref.Val {
	parts := extractTemplate.FindStringSubmatch(template.Value().(string))
	if parts == nil {
		return types.NewErr("%q does not hold exactly one {name}", template.Value())
	}
	prefix, suffix := parts[1], parts[2]
	_, value, found := strings.Cut(text.Value().(string), prefix)
	if found && suffix != "" {
		value, _, found = strings.Cut(value, suffix)
	}
	if !found {
		return types.String("")
	}
	return types.String(value)
}
