package stack

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/hclread"
)

// convertTo converts value, unless that fails or would make a huge number.
func convertTo(value cty.Value, want cty.Type) (cty.Value, bool) {
	if holdsNumbers(want) && hclread.HugeAsNumber(value) {
		return cty.DynamicVal, false
	}
	converted, err := convert.Convert(value, want)
	return converted, err == nil
}

func holdsNumbers(t cty.Type) bool {
	switch {
	case t.IsCollectionType():
		return holdsNumbers(t.ElementType())
	case t.IsTupleType():
		return slices.ContainsFunc(t.TupleElementTypes(), holdsNumbers)
	case t.IsObjectType():
		return slices.ContainsFunc(slices.Collect(maps.Values(t.AttributeTypes())), holdsNumbers)
	}
	return t == cty.Number
}

// conditional takes one branch, and converts it to the type that suits both:
// true ? 1 : "a" is the text "1".
func (s scope) conditional(e *hclsyntax.ConditionalExpr) cty.Value {
	holds, known := truth(s.eval(e.Condition))
	if !known {
		return unknown(s.eval(e.TrueResult), s.eval(e.FalseResult))
	}
	taken, untaken := e.TrueResult, e.FalseResult
	if !holds {
		taken, untaken = untaken, taken
	}
	value := s.eval(taken)
	if !value.IsKnown() {
		return value
	}
	s.untaken = true
	before := s.mayFail
	other := s.eval(untaken)
	if s.mayFail != before || !hasExactType(value) || !hasExactType(other) {
		s.mayFail++ // the types may not go together
		return besides(value, other)
	}

	other, _ = other.UnmarkDeep()
	branches := [2]cty.Value{value, other}
	if !holds {
		branches = [2]cty.Value{other, value}
	}
	return constant(&hclsyntax.ConditionalExpr{
		Condition:   &hclsyntax.LiteralValueExpr{Val: cty.BoolVal(holds)},
		TrueResult:  &hclsyntax.LiteralValueExpr{Val: branches[0]},
		FalseResult: &hclsyntax.LiteralValueExpr{Val: branches[1]},
	})
}

// besides returns what is sure of value once the engine has converted it to
// suit other, whose type is not wholly known.
func besides(value, other cty.Value) cty.Value {
	if isOrdered(value) && isOrdered(other) && !value.IsNull() && !other.HasMark(unconverted) {
		items, _ := elements(value)
		for i, item := range items {
			items[i].value = inAnyType(item.value)
		}
		return tuple(items).Mark(unconverted)
	}
	return inAnyType(value)
}

// inAnyType returns what no conversion changes about value. Keys and text stay,
// but a tuple may become a set, which has another order and other keys.
func inAnyType(value cty.Value) cty.Value {
	if !value.IsKnown() || isText(value) {
		return value
	}
	if value.IsNull() || value.Type().IsPrimitiveType() {
		return value.Mark(unconverted)
	}
	items, _ := elements(value)
	if len(items) == 0 {
		return value.Mark(unconverted)
	}
	if !isMapping(value) && !value.Type().IsListType() {
		return unknown(value)
	}
	for i, item := range items {
		items[i].value = inAnyType(item.value)
	}
	if isMapping(value) {
		return object(items, false).Mark(unconverted)
	}
	return tuple(items).Mark(unconverted)
}

// hasExactType tells whether value has the very type that the engine gives it.
func hasExactType(value cty.Value) bool { return value.IsWhollyKnown() && !isUnconverted(value) }

// isUnconverted tells whether the engine may hold any known part of value in another type.
func isUnconverted(value cty.Value) bool {
	for _, v := range cty.DeepValues(value) {
		if v.HasMark(unconverted) && v.IsKnown() && !isText(v) {
			return true
		}
	}
	return false
}

func isText(value cty.Value) bool { return value.Type() == cty.String && !value.IsNull() }

func isOrdered(value cty.Value) bool { return value.Type().IsTupleType() || value.Type().IsListType() }
