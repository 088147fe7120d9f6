package stack

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// An origin marks a value with where it came from.
type origin int

const (
	// fromPath is built on path.module or its kin. An unknown value also has
	// it when any part of it looked like a path.
	fromPath origin = iota
	// fromArchive is an attribute of the archive_file data source, which
	// writes its file afresh before anything can refer to it.
	fromArchive
	// fromWriter is an attribute of a resource that writes a file at apply.
	fromWriter
	// fromWorkspace has anyWorkspace in it.
	fromWorkspace
	// unconverted is a value that the engine converts to a type that is not
	// known here. Its 1 may be "1", and its object a map.
	unconverted
)

// anyWorkspace stands for terraform.workspace while a stack is loaded.
const anyWorkspace = "\x00workspace"

// unknown is a value that only Terraform can work out, from the given parts.
func unknown(parts ...cty.Value) cty.Value {
	if slices.ContainsFunc(parts, holdsPath) {
		return cty.DynamicVal.Mark(fromPath)
	}
	return cty.DynamicVal
}

func holdsPath(value cty.Value) bool {
	for _, v := range cty.DeepValues(value) {
		if v.HasMark(fromPath) {
			return true
		}
		if v.Type() == cty.String {
			if s, ok := text(v); ok && looksLikePath(s) {
				return true
			}
		}
	}
	return false
}

func looksLikePath(s string) bool {
	return couldBePath(s) && (hasDotDot(s) || strings.HasPrefix(s, "./"))
}

// couldBePath rules out scripts, documents and URLs.
func couldBePath(s string) bool {
	return s != "" && len(s) <= 4096 && !strings.ContainsAny(s, "\n\x00") && !strings.Contains(s, "://")
}

// text returns a known string, number or bool as a string.
func text(value cty.Value) (string, bool) {
	value, _ = value.Unmark()
	if !value.IsKnown() || value.IsNull() || !value.Type().IsPrimitiveType() {
		return "", false
	}
	value, _ = convert.Convert(value, cty.String) // every primitive converts
	return value.AsString(), true
}

// truth returns a known condition.
func truth(value cty.Value) (holds, known bool) {
	s, _ := text(value)
	return s == "true", s == "true" || s == "false"
}

type element struct{ key, value cty.Value }

// elements returns what a collection holds. If that is not known, it returns
// one unknown element to stand for them all.
func elements(collection cty.Value) (all []element, known bool) {
	plain, marks := collection.Unmark()
	if !plain.IsKnown() || plain.IsNull() || !plain.CanIterateElements() || plain.Type().IsSetType() && !plain.IsWhollyKnown() {
		some := unknown(collection).WithMarks(marks)
		return []element{{some, some}}, false
	}
	for key, value := range plain.Elements() {
		if plain.Type().IsSetType() {
			key = key.WithMarks(marks)
		}
		all = append(all, element{key, value.WithMarks(marks)})
	}
	return all, true
}

func isMapping(value cty.Value) bool { return value.Type().IsObjectType() || value.Type().IsMapType() }
