package policy

import (
	"slices"
	"strings"
)

// An Exception sets the level of a rule's findings.
type Exception struct {
	Rule string
	// Stack is a stack's path. Empty matches every stack.
	Stack string
	// Address is a resource's address, in which * matches any run of
	// characters and nothing else is special. Empty matches every finding.
	Address string
	Level   Level
	Reason  string
}

func applyExceptions(findings []Finding, stack string, exceptions []Exception) {
	for i := range findings {
		f := &findings[i]
		if f.Level == Off {
			continue // the rule's own package has excused it
		}
		for _, e := range slices.Backward(exceptions) {
			if e.Rule == f.Rule && (e.Stack == "" || e.Stack == stack) && (e.Address == "" || matches(e.Address, f.Address)) {
				f.Level, f.Reason = e.Level, e.Reason
				break
			}
		}
	}
}

// matches is not path.Match, because addresses are full of brackets and slashes.
func matches(pattern, address string) bool {
	literal, pattern, wild := strings.Cut(pattern, "*")
	if !wild {
		return address == literal
	}
	address, ok := strings.CutPrefix(address, literal)
	for ok {
		literal, pattern, wild = strings.Cut(pattern, "*")
		if !wild {
			return strings.HasSuffix(address, literal)
		}
		_, address, ok = strings.Cut(address, literal)
	}
	return false
}
