package stack

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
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

func (s scope) call(e *hclsyntax.FunctionCallExpr) cty.Value {
	name, at := strings.TrimPrefix(e.Name, "core::"), e.Range()
	if name == "try" && !e.ExpandFinal {
		return s.try(e.Args)
	}
	args := s.evalAll(e.Args)
	if e.ExpandFinal {
		rest, known := elements(args[len(args)-1])
		args = append(args[:len(args)-1], tuple(rest).AsValueSlice()...)
		if !known && !strings.HasPrefix(name, "file") && !strings.HasPrefix(name, "template") {
			return unknown(args...)
		}
	}
	// Terraform reports a missing argument.
	arg := func(i int) cty.Value {
		if i < len(args) {
			return args[i]
		}
		return cty.DynamicVal
	}
	switch name {
	case "timestamp", "plantimestamp", "uuid", "bcrypt":
		s.markUncertain(position(at), name+"() gives another value each time")
	case "file":
		if file, ok := s.readFile(arg(0), at); ok {
			if contents, ok := s.tree.text(file); ok && utf8.ValidString(contents) {
				return cty.StringVal(contents)
			}
		}
	case "fileexists", "filebase64", "filemd5", "filesha1", "filesha256", "filesha512", "filebase64sha256", "filebase64sha512":
		s.readFile(arg(0), at)
	case "fileset":
		return s.fileset(arg(0), arg(1), at)
	case "templatefile":
		return s.templateFile(arg(0), arg(1), at)
	case "templatestring":
		source, ok := text(arg(0))
		template, diags := hclsyntax.ParseTemplate([]byte(source), at.Filename, at.Start)
		if ok && !diags.HasErrors() {
			return s.render(template, arg(1), at)
		}
		s.markUnbounded(position(at), "the template is computed")
	case "abspath":
		s.namesCheckout = true
		if file, ok := text(arg(0)); ok && !path.IsAbs(file) {
			return cty.StringVal(path.Join(filepath.ToSlash(s.tree.physical), s.home, file)).WithSameMarks(arg(0)).Mark(fromPath)
		}
		return arg(0).Mark(fromPath)
	case "pathexpand", "sensitive", "nonsensitive":
		return arg(0)
	default:
		if strings.HasPrefix(name, "provider::") {
			s.notePaths("", cty.TupleVal(args), at)
		}
		return compute(name, args)
	}
	return cty.DynamicVal
}

// try passes over only the arguments that are sure to fail.
func (s scope) try(exprs []hclsyntax.Expression) cty.Value {
	for i, expr := range exprs {
		var value cty.Value
		var absent bool
		switch e := expr.(type) {
		case *hclsyntax.ScopeTraversalExpr:
			value, absent = s.reference(e.Traversal)
		case *hclsyntax.IndexExpr:
			value, absent = index(s.eval(e.Collection), s.eval(e.Key))
		default:
			value = s.eval(expr)
		}
		if absent {
			continue
		}
		if value.IsWhollyKnown() {
			return value
		}
		return unknown(append(s.evalAll(exprs[i+1:]), value)...)
	}
	return cty.DynamicVal
}

// compute calls a function that reads nothing.
func compute(name string, args []cty.Value) cty.Value {
	if f, ok := pure[name]; ok {
		return apply(f, args)
	}
	if len(args) == 0 {
		return cty.DynamicVal
	}
	first, isText := text(args[0])
	isText = isText && !args[0].HasMark(fromWorkspace)
	switch {
	case name == "basename" && isText:
		return cty.StringVal(path.Base(first))
	case name == "dirname" && isText:
		return cty.StringVal(path.Dir(first)).WithSameMarks(args[0])
	case name == "length":
		if all, known := elements(args[0]); known {
			return cty.NumberIntVal(int64(len(all)))
		}
		return cty.DynamicVal
	case name == "lookup" && len(args) > 1:
		if value, absent := index(args[0], args[1]); absent {
			return args[len(args)-1]
		} else if value.IsKnown() {
			return value
		}
	case name == "coalesce":
		i := slices.IndexFunc(args, func(v cty.Value) bool { s, ok := text(v); return !v.IsNull() && (!ok || s != "") })
		if i >= 0 && args[i].IsKnown() {
			return args[i]
		}
	case name == "replace" && len(args) == 3:
		if old, _ := text(args[1]); len(old) > 1 && old[0] == '/' && old[len(old)-1] == '/' {
			return apply(stdlib.RegexReplaceFunc, []cty.Value{args[0], cty.StringVal(old[1 : len(old)-1]), args[2]})
		}
		return apply(stdlib.ReplaceFunc, args)
	case name == "basename", strings.HasPrefix(name, "sha"), name == "md5", strings.HasSuffix(name, "encode"):
		return cty.DynamicVal // whatever went in, no path comes out
	}
	return unknown(args...)
}

func operate(op *hclsyntax.Operation, operands ...cty.Value) cty.Value {
	result, _ := apply(op.Impl, operands).Unmark()
	return result
}

func apply(f function.Function, args []cty.Value) cty.Value {
	converted := make([]cty.Value, len(args))
	params := f.Params()
	for i, arg := range args {
		param := f.VarParam()
		if i < len(params) {
			param = &params[i]
		}
		if param == nil || arg.HasMarkDeep(fromWorkspace) {
			return unknown(args...)
		}
		var err error
		if converted[i], err = convert.Convert(arg, param.Type); err != nil {
			return unknown(args...)
		}
	}
	result, err := f.Call(converted)
	if err != nil || !result.IsKnown() {
		return unknown(args...)
	}
	// A mark on the whole says nothing of which part is a written file.
	plain, _ := result.Unmark()
	if result.HasMark(fromPath) {
		return plain.Mark(fromPath)
	}
	return plain
}

func (s scope) templateFile(name, vars cty.Value, at hcl.Range) cty.Value {
	file, ok := s.readFile(name, at)
	if _, err := s.tree.node(file); !ok || err != nil {
		return cty.DynamicVal
	}
	source, ok := s.tree.text(file)
	template, err := s.tree.templates.get(file, func() (hclsyntax.Expression, error) {
		expr, diags := hclsyntax.ParseTemplate([]byte(source), file, hcl.InitialPos)
		if diags.HasErrors() {
			return nil, diags
		}
		return expr, nil
	})
	if !ok || err != nil {
		s.markUnbounded(position(at), "the template is too large, or does not parse")
		return cty.DynamicVal
	}
	return s.render(template, vars, at)
}

// maxTemplateDepth stops a template that renders itself.
const maxTemplateDepth = 16

func (s scope) render(template hclsyntax.Expression, vars cty.Value, at hcl.Range) cty.Value {
	if s.templates == maxTemplateDepth {
		s.markUnbounded(position(at), "templates are nested too deeply")
		return cty.DynamicVal
	}
	inner := scope{instance: s.instance, templates: s.templates + 1}
	all, _ := elements(vars)
	for _, v := range all {
		if name, ok := text(v.key); ok {
			inner = inner.with(name, v.value)
		}
	}
	if result := inner.eval(template); result.IsKnown() {
		return result
	}
	return cty.DynamicVal // a document, whatever paths it mentions
}
