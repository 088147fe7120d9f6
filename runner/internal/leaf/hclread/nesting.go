package hclread

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

const (
	// MaxDepth is how deeply brackets, blocks, quotes and directives may nest.
	MaxDepth = 1000
	// MaxOperators is how many operators and indexes may follow each other in
	// one expression. Each nests the syntax tree one deeper.
	MaxOperators = 10_000
)

var (
	tooDeep = fmt.Sprintf("it is nested more than %d deep", MaxDepth)
	tooLong = fmt.Sprintf("an expression has more than %d operators", MaxOperators)
)

// Refused tells whether diags report a limit, and not a mistake in the syntax.
func Refused(diags hcl.Diagnostics) bool {
	return len(diags) > 0 && (diags[0].Summary == tooDeep || diags[0].Summary == tooLong)
}

func refusal(summary string, at hcl.Range) hcl.Diagnostics {
	return hcl.Diagnostics{{Severity: hcl.DiagError, Summary: summary, Subject: &at}}
}

type lexer func(data []byte, name string, start hcl.Pos) (hclsyntax.Tokens, hcl.Diagnostics)

func checkNesting(data []byte, name string, start hcl.Pos, lex lexer) hcl.Diagnostics {
	// Most files are too short to reach a limit, and need not be read twice.
	if countAny(data, `([{"<`) <= MaxDepth && countAny(data, "[!-+*/%<>=&|?") <= MaxOperators {
		return nil
	}
	// A token takes a hundred bytes, so try the start of a large file first.
	for size := 64 << 10; ; size *= 4 {
		tokens, _ := lex(data[:min(size, len(data))], name, start) // the parser reports these
		if diags := checkTokens(tokens); diags != nil || size >= len(data) {
			return diags
		}
	}
}

func countAny(data []byte, characters string) (n int) {
	for _, c := range []byte(characters) {
		n += bytes.Count(data, []byte{c})
	}
	return n
}

// A level is a bracket or a quote that is still open.
type level struct {
	// closer is the token that ends it.
	closer hclsyntax.TokenType
	// depth and operators include those of the levels around it.
	depth, operators int
	// outerOperators is how many operators there were when it opened.
	outerOperators int
	// byLine is set where a new line starts a new expression.
	byLine bool
}

var closers = map[hclsyntax.TokenType]hclsyntax.TokenType{
	hclsyntax.TokenOBrace:          hclsyntax.TokenCBrace,
	hclsyntax.TokenOBrack:          hclsyntax.TokenCBrack,
	hclsyntax.TokenOParen:          hclsyntax.TokenCParen,
	hclsyntax.TokenOQuote:          hclsyntax.TokenCQuote,
	hclsyntax.TokenOHeredoc:        hclsyntax.TokenCHeredoc,
	hclsyntax.TokenTemplateInterp:  hclsyntax.TokenTemplateSeqEnd,
	hclsyntax.TokenTemplateControl: hclsyntax.TokenTemplateSeqEnd,
}

func checkTokens(tokens hclsyntax.Tokens) hcl.Diagnostics {
	levels := []level{{}}
	for i, token := range tokens {
		top := &levels[len(levels)-1]
		switch token.Type {
		case top.closer:
			levels = levels[:max(len(levels)-1, 1)]
		case hclsyntax.TokenComma, hclsyntax.TokenEqual:
			top.operators = top.outerOperators
		case hclsyntax.TokenNewline, hclsyntax.TokenComment:
			if top.byLine && bytes.HasSuffix(token.Bytes, []byte("\n")) {
				top.operators = top.outerOperators
			}
		case hclsyntax.TokenIdent:
			top.byLine = top.byLine && string(token.Bytes) != "for"
		case hclsyntax.TokenTemplateControl:
			top.depth = max(top.depth+directiveStep(tokens[i+1:]), len(levels)-1)
		case hclsyntax.TokenOBrack, hclsyntax.TokenQuestion, hclsyntax.TokenBang, hclsyntax.TokenAnd, hclsyntax.TokenOr,
			hclsyntax.TokenPlus, hclsyntax.TokenMinus, hclsyntax.TokenStar, hclsyntax.TokenSlash, hclsyntax.TokenPercent,
			hclsyntax.TokenEqualOp, hclsyntax.TokenNotEqual, hclsyntax.TokenLessThan, hclsyntax.TokenLessThanEq,
			hclsyntax.TokenGreaterThan, hclsyntax.TokenGreaterThanEq:
			top.operators++
		}
		if top.operators > MaxOperators {
			return refusal(tooLong, token.Range)
		}
		closer, opens := closers[token.Type]
		if !opens {
			continue
		}
		if top.depth >= MaxDepth {
			return refusal(tooDeep, token.Range)
		}
		levels = append(levels, level{
			closer: closer, depth: top.depth + 1, operators: top.operators, outerOperators: top.operators,
			byLine: token.Type == hclsyntax.TokenOBrace,
		})
	}
	return nil
}

// directiveStep tells how a directive changes the depth, from the tokens after its %{.
func directiveStep(rest hclsyntax.Tokens) int {
	for _, token := range rest {
		if token.Type == hclsyntax.TokenNewline || token.Type == hclsyntax.TokenComment {
			continue
		}
		switch string(token.Bytes) {
		case "if", "for":
			return 1
		case "endif", "endfor":
			return -1
		}
		break
	}
	return 0
}

// checkJSONNesting does not use a JSON decoder, which would stop at the first
// mistake, where HCL's parser goes on.
func checkJSONNesting(data []byte, name string) hcl.Diagnostics {
	depth, line := 0, 1
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '\n':
			line++
		case '[', '{':
			depth++
		case ']', '}':
			depth = max(depth-1, 0)
		case '"':
			end := stringEnd(data, i)
			if diags := checkJSONString(data[i:end], name, line); diags != nil {
				return diags
			}
			i = end - 1
		}
		if depth > MaxDepth {
			return refusal(tooDeep, hcl.Range{Filename: name, Start: hcl.Pos{Line: line}})
		}
	}
	return nil
}

// stringEnd returns where the JSON string that starts at open ends.
func stringEnd(data []byte, open int) int {
	escaped := false
	for i := open + 1; i < len(data); i++ {
		if data[i] < ' ' {
			return i
		}
		if data[i] == '"' && !escaped {
			return i + 1
		}
		escaped = data[i] == '\\' && !escaped
	}
	return len(data)
}

// checkJSONString checks a string as the template that HCL takes it for.
func checkJSONString(quoted []byte, name string, line int) hcl.Diagnostics {
	if len(quoted) <= MaxDepth {
		return nil
	}
	var template string
	_ = json.Unmarshal(quoted, &template) // the parser reports a malformed string
	return checkNesting([]byte(template), name, hcl.Pos{Line: line, Column: 1}, hclsyntax.LexTemplate)
}
