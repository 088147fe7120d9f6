package gitlabci

import (
	"fmt"
	"regexp"
	"strings"
)

var tokenPattern = regexp.MustCompile(`^\s*(\$\w+|"[^"]*"|'[^']*'|/(?:[^/\\]|\\.)+/|null|==|!=|=~|!~|&&|\|\||[()])\s*`)

// matches evaluates the rule's `if`. A rule without one always matches.
func (r rule) matches(variables map[string]string) (bool, error) {
	if r.If == "" {
		return true, nil
	}
	e := &expression{variables: variables}
	for rest := r.If; rest != ""; {
		match := tokenPattern.FindStringSubmatch(rest)
		if match == nil {
			return false, fmt.Errorf("invalid expression syntax: %s", r.If)
		}
		e.tokens = append(e.tokens, match[1])
		rest = rest[len(match[0]):]
	}
	result := e.anyOf()
	if e.malformed || len(e.tokens) > 0 {
		return false, fmt.Errorf("invalid expression syntax: %s", r.If)
	}
	return result, nil
}

// An expression is evaluated as it is parsed. && binds more tightly than ||.
type expression struct {
	tokens    []string
	variables map[string]string
	malformed bool
}

// accept consumes the next token if it is the wanted one.
func (e *expression) accept(wanted string) bool {
	if len(e.tokens) == 0 || e.tokens[0] != wanted {
		return false
	}
	e.tokens = e.tokens[1:]
	return true
}

func (e *expression) anyOf() bool {
	result := e.allOf()
	for e.accept("||") {
		result = e.allOf() || result
	}
	return result
}

func (e *expression) allOf() bool {
	result := e.comparison()
	for e.accept("&&") {
		result = e.comparison() && result
	}
	return result
}

func (e *expression) comparison() bool {
	if e.accept("(") {
		result := e.anyOf()
		e.malformed = !e.accept(")") || e.malformed
		return result
	}
	left := e.operand()
	switch {
	case e.accept("=="):
		return left == e.operand()
	case e.accept("!="):
		return left != e.operand()
	case e.accept("=~"):
		return e.matchesPattern(left)
	case e.accept("!~"):
		return !e.matchesPattern(left)
	}
	return left.text != ""
}

// An operand that is not set is null, which differs from empty text.
type operand struct {
	text  string
	isSet bool
}

func (e *expression) operand() operand {
	if len(e.tokens) == 0 {
		e.malformed = true
		return operand{}
	}
	token := e.tokens[0]
	e.tokens = e.tokens[1:]
	switch {
	case token == "null":
		return operand{}
	case token[0] == '$':
		text, isSet := e.variables[token[1:]]
		return operand{text, isSet}
	case strings.ContainsAny(token[:1], `"'/`):
		return operand{token[1 : len(token)-1], true}
	}
	e.malformed = true
	return operand{}
}

func (e *expression) matchesPattern(subject operand) bool {
	matches, err := regexp.MatchString(e.operand().text, subject.text)
	e.malformed = e.malformed || err != nil
	return matches
}
