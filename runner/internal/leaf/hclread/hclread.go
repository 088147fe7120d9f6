// Package hclread parses HCL within limits. HCL's own parser overflows the
// stack on deep nesting, and its numbers take hours to print if the exponent
// is large.
//
// Text that is nested too deeply gives diagnostics that [Refused] recognises.
// A number that is too large is read as an unknown one.
package hclread

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
)

// Config parses a file in native syntax.
func Config(data []byte, name string) (hcl.Body, hcl.Diagnostics) {
	if diags := checkNesting(data, name, hcl.InitialPos, hclsyntax.LexConfig); diags != nil {
		return nil, diags
	}
	file, diags := hclsyntax.ParseConfig(data, name, hcl.InitialPos)
	if diags.HasErrors() {
		return nil, diags
	}
	forgetHugeNumbers(file.Body.(*hclsyntax.Body))
	return file.Body, nil
}

// JSON parses a file in JSON syntax. Its values can still be [Huge].
func JSON(data []byte, name string) (hcl.Body, hcl.Diagnostics) {
	if diags := checkJSONNesting(data, name); diags != nil {
		return nil, diags
	}
	file, diags := hcljson.Parse(data, name)
	return file.Body, diags
}

// Expression parses one expression.
func Expression(text, name string) (hclsyntax.Expression, hcl.Diagnostics) {
	if diags := checkNesting([]byte(text), name, hcl.InitialPos, hclsyntax.LexExpression); diags != nil {
		return nil, diags
	}
	expr, diags := hclsyntax.ParseExpression([]byte(text), name, hcl.InitialPos)
	if diags.HasErrors() {
		return nil, diags
	}
	forgetHugeNumbers(expr)
	return expr, nil
}

// Template parses a template that lies at start in the file called name.
func Template(text, name string, start hcl.Pos) (hclsyntax.Expression, hcl.Diagnostics) {
	if diags := checkNesting([]byte(text), name, start, hclsyntax.LexTemplate); diags != nil {
		return nil, diags
	}
	expr, diags := hclsyntax.ParseTemplate([]byte(text), name, start)
	if diags.HasErrors() {
		return nil, diags
	}
	forgetHugeNumbers(expr)
	return expr, nil
}
