package stack

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/hclread"
)

// pure holds the functions that the engines take from cty unchanged. One that
// is missing here gives an unknown value, which is always safe.
var pure = map[string]function.Function{
	"chomp": stdlib.ChompFunc, "coalescelist": stdlib.CoalesceListFunc, "compact": stdlib.CompactFunc,
	"concat": stdlib.ConcatFunc, "contains": stdlib.ContainsFunc, "csvdecode": stdlib.CSVDecodeFunc,
	"distinct": stdlib.DistinctFunc, "element": stdlib.ElementFunc, "flatten": stdlib.FlattenFunc,
	"format": stdlib.FormatFunc, "formatlist": stdlib.FormatListFunc, "join": stdlib.JoinFunc,
	"jsondecode": stdlib.JSONDecodeFunc, "keys": stdlib.KeysFunc, "lower": stdlib.LowerFunc,
	"max": stdlib.MaxFunc, "merge": stdlib.MergeFunc, "min": stdlib.MinFunc, "range": stdlib.RangeFunc,
	"regex": stdlib.RegexFunc, "regexall": stdlib.RegexAllFunc, "reverse": stdlib.ReverseListFunc,
	"setsubtract": stdlib.SetSubtractFunc, "setunion": stdlib.SetUnionFunc, "slice": stdlib.SliceFunc,
	"sort": stdlib.SortFunc, "split": stdlib.SplitFunc, "substr": stdlib.SubstrFunc, "trim": stdlib.TrimFunc,
	"trimprefix": stdlib.TrimPrefixFunc, "trimspace": stdlib.TrimSpaceFunc, "trimsuffix": stdlib.TrimSuffixFunc,
	"upper": stdlib.UpperFunc, "values": stdlib.ValuesFunc, "zipmap": stdlib.ZipmapFunc,
	"tobool": stdlib.MakeToFunc(cty.Bool), "tonumber": stdlib.MakeToFunc(cty.Number), "tostring": stdlib.MakeToFunc(cty.String),
	"tolist": stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType)),
	"tomap":  stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType)),
	"toset":  stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)),
}

// rearranging functions only move values about, so they can be given [unconverted] ones.
var rearranging = []string{"concat", "element", "flatten", "keys", "merge", "tolist", "tomap", "toset", "values"}

// unifying functions give their elements one type, which an unknown element helps to decide.
var unifying = []string{"distinct", "setsubtract", "setunion", "tolist", "tomap", "toset"}

// hugeWidth finds a format that pads to a megabyte or more.
var hugeWidth = regexp.MustCompile(`%[-+#. \d]*\d{7}`)

// compute calls a function that reads nothing.
func compute(name string, args []cty.Value) cty.Value {
	if len(args) == 0 {
		return cty.DynamicVal
	}
	first, isText := text(args[0])
	isText = isText && !args[0].HasMark(fromWorkspace)
	if strings.HasPrefix(name, "format") && (hugeWidth.MatchString(first) || slices.ContainsFunc(args, hclread.HugeAsNumber)) {
		return unknown(args...)
	}
	if dependsOnVersion(name, args) {
		return unknown(args...)
	}
	if _, ok := pure[name]; ok {
		return callPure(name, args)
	}
	switch {
	case name == "basename" && isText && len(args) == 1:
		return cty.StringVal(path.Base(first))
	case name == "dirname" && isText && len(args) == 1:
		return cty.StringVal(path.Dir(first)).WithSameMarks(args[0])
	case name == "length" && len(args) == 1:
		if all, known := elements(args[0]); known {
			return cty.NumberIntVal(int64(len(all)))
		}
		return cty.DynamicVal
	case name == "lookup" && (len(args) == 2 || len(args) == 3):
		return lookup(args)
	case name == "coalesce":
		return coalesce(args)
	case name == "replace" && len(args) == 3:
		if old, _ := text(args[1]); len(old) > 1 && old[0] == '/' && old[len(old)-1] == '/' {
			return apply(stdlib.RegexReplaceFunc, []cty.Value{args[0], cty.StringVal(old[1 : len(old)-1]).WithSameMarks(args[1]), args[2]})
		}
		return apply(stdlib.ReplaceFunc, args)
	case name == "basename", strings.HasPrefix(name, "sha"), name == "md5", strings.HasSuffix(name, "encode"):
		return cty.DynamicVal // whatever went in, no path comes out
	}
	return unknown(args...)
}

// dependsOnVersion tells whether cty answers a call that some engines, built on an older cty, refuse.
func dependsOnVersion(name string, args []cty.Value) bool {
	last := args[len(args)-1]
	switch name {
	case "contains":
		return last.IsNull()
	case "element":
		position, _ := text(last)
		return strings.HasPrefix(position, "-")
	}
	return false
}

// callPure calls a function of cty's, and marks a result whose type may not be the engine's.
func callPure(name string, args []cty.Value) cty.Value {
	all := cty.TupleVal(args)
	moves := slices.Contains(rearranging, name) && isUnconverted(all)
	unifies := slices.Contains(unifying, name) && !all.IsWhollyKnown()
	if !moves && !unifies {
		return apply(pure[name], args)
	}
	if !slices.Contains(rearranging, name) {
		return unknown(args...)
	}
	result := applyAsGiven(pure[name], args)
	if result.Type().IsSetType() && result.Type().ElementType() != cty.String {
		if items, _ := elements(result); len(items) > 0 {
			return unknown(args...) // as text, they would be in another order
		}
	}
	return result.Mark(unconverted)
}

// lookup is the engines' own. Unlike cty's, its default may be null or left out.
func lookup(args []cty.Value) cty.Value {
	from, key := args[0], args[1]
	if _, ok := text(key); !ok || !isMapping(from) || from.IsNull() {
		return unknown(args...)
	}
	value, absent := index(from, key)
	if len(args) == 3 {
		fallback, ok := args[2], true
		if from.Type().IsMapType() {
			fallback, ok = convertTo(fallback, from.Type().ElementType())
		}
		if !ok {
			return unknown(args...)
		}
		if absent && from.HasMark(unconverted) {
			return inAnyType(args[2]) // it may be a map, of any type
		}
		if absent {
			return fallback
		}
	}
	if !value.IsKnown() {
		return unknown(args...)
	}
	return value
}

// coalesce is the engines' own. Unlike cty's, it passes over empty text.
func coalesce(args []cty.Value) cty.Value {
	i := slices.IndexFunc(args, func(v cty.Value) bool {
		s, ok := text(v)
		return !v.IsNull() && (!ok || s != "")
	})
	if i < 0 || !args[i].IsKnown() {
		return unknown(args...)
	}
	if !hasExactType(cty.TupleVal(args)) {
		return inAnyType(args[i])
	}
	plain, _ := cty.TupleVal(args).UnmarkDeep()
	want, err := stdlib.CoalesceFunc.ReturnTypeForValues(plain.AsValueSlice())
	if err != nil {
		return unknown(args...)
	}
	converted, ok := convertTo(args[i], want)
	if !ok {
		return unknown(args...)
	}
	return converted
}

func operate(op *hclsyntax.Operation, operands ...cty.Value) cty.Value {
	call := apply
	if slices.ContainsFunc(operands, cty.Value.IsNull) {
		call = applyAsGiven // a null is null in every type
	}
	result, _ := call(op.Impl, operands).Unmark()
	return result
}

// apply calls f, unless the result could depend on a type that is not known.
func apply(f function.Function, args []cty.Value) cty.Value {
	for i, arg := range args {
		if param := parameter(f, i); param != nil && param.Type.HasDynamicTypes() && isUnconverted(arg) {
			return unknown(args...)
		}
	}
	return applyAsGiven(f, args)
}

func parameter(f function.Function, i int) *function.Parameter {
	if params := f.Params(); i < len(params) {
		return &params[i]
	}
	return f.VarParam()
}

func applyAsGiven(f function.Function, args []cty.Value) cty.Value {
	converted := make([]cty.Value, len(args))
	for i, arg := range args {
		param := parameter(f, i)
		if param == nil || arg.HasMarkDeep(fromWorkspace) {
			return unknown(args...)
		}
		var ok bool
		if converted[i], ok = convertTo(arg, param.Type); !ok {
			return unknown(args...)
		}
	}
	result, err := f.Call(converted)
	if err != nil || !result.IsKnown() {
		return unknown(args...)
	}
	// A mark on the whole says nothing of which part is a written file.
	plain, _ := result.Unmark()
	plain = hclread.WithoutHuge(plain)
	if result.HasMark(fromPath) {
		return plain.Mark(fromPath)
	}
	return plain
}
