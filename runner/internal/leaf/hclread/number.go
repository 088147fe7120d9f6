package hclread

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// maxExponent is a power of two, about 1e1233. A float64 ends at 1e308.
const maxExponent = 4096

// Huge tells whether value is a number with too many digits to write out, on
// either side of the point. cty writes a number out even to compare it.
func Huge(value cty.Value) bool {
	value, _ = value.Unmark()
	if value.Type() != cty.Number || !value.IsKnown() || value.IsNull() {
		return false
	}
	number := value.AsBigFloat()
	exponent := number.MantExp(nil)
	return number.IsInf() || exponent > maxExponent || exponent < -maxExponent
}

// HugeAsNumber tells whether anything in value is [Huge], or is text that
// would be as a number, such as the key "5e8172635".
func HugeAsNumber(value cty.Value) bool {
	for _, v := range cty.DeepValues(value) {
		v, _ = v.Unmark()
		if v.Type() == cty.String && v.IsKnown() && !v.IsNull() {
			v, _ = cty.ParseNumberVal(v.AsString()) // other text gives no value
		}
		if v.Type() != cty.NilType && Huge(v) {
			return true
		}
	}
	return false
}

// WithoutHuge returns value with an unknown number for each [Huge] one.
func WithoutHuge(value cty.Value) cty.Value {
	for _, v := range cty.DeepValues(value) {
		if Huge(v) {
			value, _ = cty.Transform(value, forgetIfHuge) // which never fails
			break
		}
	}
	return value
}

func forgetIfHuge(_ cty.Path, v cty.Value) (cty.Value, error) {
	if Huge(v) {
		return cty.UnknownVal(cty.Number), nil
	}
	return v, nil
}

// forgetHugeNumbers makes them unknown in a syntax tree, before any evaluation.
func forgetHugeNumbers(root hclsyntax.Node) {
	_ = hclsyntax.VisitAll(root, func(n hclsyntax.Node) hcl.Diagnostics {
		switch e := n.(type) {
		case *hclsyntax.LiteralValueExpr:
			e.Val = WithoutHuge(e.Val)
		case *hclsyntax.ScopeTraversalExpr:
			forgetHugeKeys(e.Traversal)
		case *hclsyntax.RelativeTraversalExpr:
			forgetHugeKeys(e.Traversal)
		case *hclsyntax.UnaryOpExpr:
			e.Val = operand(e.Op, e.Val)
		case *hclsyntax.BinaryOpExpr:
			e.LHS, e.RHS = operand(e.Op, e.LHS), operand(e.Op, e.RHS)
		}
		return nil
	})
}

func forgetHugeKeys(steps hcl.Traversal) {
	for i, step := range steps {
		if index, ok := step.(hcl.TraverseIndex); ok {
			index.Key = WithoutHuge(index.Key)
			steps[i] = index
		}
	}
}

// operand forgets quoted text that op would turn into a huge number.
func operand(op *hclsyntax.Operation, expr hclsyntax.Expression) hclsyntax.Expression {
	quoted, ok := expr.(*hclsyntax.TemplateExpr)
	if !ok || !quoted.IsStringLiteral() || op.Impl.Params()[0].Type != cty.Number {
		return expr
	}
	if value, _ := quoted.Value(nil); !HugeAsNumber(value) {
		return expr
	}
	return &hclsyntax.LiteralValueExpr{Val: cty.UnknownVal(cty.Number), SrcRange: expr.Range()}
}
