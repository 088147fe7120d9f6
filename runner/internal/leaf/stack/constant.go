package stack

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/hclread"
)

// constant returns the value of an expression that may refer to nothing.
func constant(expr hcl.Expression) cty.Value {
	if expr != nil {
		if value, diags := expr.Value(nil); !diags.HasErrors() {
			return hclread.WithoutHuge(value)
		}
	}
	return cty.DynamicVal
}

// literal returns the value of expr as text, if it needs nothing to evaluate.
func literal(expr hcl.Expression) (string, bool) { return text(constant(asNative(expr))) }

// asNative translates expr if it is JSON, so that its strings are templates.
func asNative(expr hcl.Expression) hcl.Expression {
	if _, native := expr.(hclsyntax.Expression); native || expr == nil {
		return expr
	}
	return nativeSyntax(expr)
}
