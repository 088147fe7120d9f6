// Package setting fills in the templates of a redeploy target's settings.
//
// A template is Terraform's, with two names and no functions: workspace, and
// outputs, as in ${outputs["services/comments"].database.host}. A result that
// a sensitive output went into is sensitive itself.
package setting

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/hclread"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
)

// Form shows how a template is written.
const Form = `write ${workspace} or ${outputs["STACK"].NAME}, and $${ for a plain ${`

// Stacks returns the stacks whose outputs the template uses, or why it is no template.
func Stacks(template string) ([]string, error) {
	_, stacks, err := parse(template)
	return stacks, err
}

func parse(template string) (expr hclsyntax.Expression, stacks []string, err error) {
	expr, diags := hclread.Template(template, "", hcl.InitialPos)
	if diags.HasErrors() {
		return nil, nil, errors.New(diags[0].Summary)
	}
	for _, reference := range expr.Variables() {
		if reference.RootName() == "workspace" {
			continue
		} else if reference.RootName() != "outputs" {
			return nil, nil, fmt.Errorf("there is no %q", reference.RootName())
		}
		var index hcl.TraverseIndex
		if len(reference) > 2 {
			index, _ = reference[1].(hcl.TraverseIndex)
		}
		if index.Key.Type() != cty.String {
			return nil, nil, errors.New("outputs needs a stack and an output")
		}
		stacks = append(stacks, index.Key.AsString())
	}
	return expr, stacks, nil
}

// A Scope is what one workspace's templates can use.
type Scope struct {
	Workspace string
	Outputs   func(stack string) (map[string]tfstate.Output, error)
}

type sensitiveMark struct{}

func (s Scope) evaluate(template string) (value cty.Value, sensitive bool, err error) {
	expr, stacks, err := parse(template)
	if err != nil {
		return value, false, err
	}
	all := map[string]cty.Value{}
	for _, stack := range stacks {
		outputs, err := s.Outputs(stack)
		if err != nil {
			return value, false, err
		}
		if all[stack], err = object(outputs); err != nil {
			return value, false, err
		}
	}
	value, diags := expr.Value(&hcl.EvalContext{Variables: map[string]cty.Value{
		"workspace": cty.StringVal(s.Workspace), "outputs": cty.ObjectVal(all),
	}})
	if diags.HasErrors() {
		return value, false, errors.New(diags[0].Detail)
	}
	value, marks := value.UnmarkDeep()
	if !hclread.WithoutHuge(value).IsWhollyKnown() {
		return value, false, errors.New("a number in it has too many digits to write out")
	}
	return value, len(marks) > 0, nil
}

func object(outputs map[string]tfstate.Output) (cty.Value, error) {
	values := map[string]cty.Value{}
	for name, output := range outputs {
		var value ctyjson.SimpleJSONValue
		data, err := json.Marshal(output.Value)
		if err := errors.Join(err, value.UnmarshalJSON(data)); err != nil {
			return cty.NilVal, fmt.Errorf("the output %s cannot be read", name) // the cause could quote it
		}
		values[name] = hclread.WithoutHuge(value.Value)
		if output.Sensitive {
			values[name] = values[name].Mark(sensitiveMark{})
		}
	}
	return cty.ObjectVal(values), nil
}

// Text returns the template's result as text.
func (s Scope) Text(template string) (text string, sensitive bool, err error) {
	value, sensitive, err := s.evaluate(template)
	if err != nil {
		return "", false, err
	}
	if value, err = convert.Convert(value, cty.String); err != nil || value.IsNull() {
		return "", false, errors.New("it is null, a list or an object, and text is needed")
	}
	return value.AsString(), sensitive, nil
}

// JSON returns the result as JSON. A template that is one reference keeps that value's type.
func (s Scope) JSON(template string) (text string, sensitive bool, err error) {
	value, sensitive, err := s.evaluate(template)
	if err != nil {
		return "", false, err
	}
	data, err := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
	return string(data), sensitive, err
}
