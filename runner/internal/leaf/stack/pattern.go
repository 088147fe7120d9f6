package stack

import (
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// CheckPattern refuses a glob that would take too long to match.
func CheckPattern(glob string) error {
	const hint = "list several simpler patterns, or use * in place of the alternatives"
	switch {
	case len(glob) > MaxPatternLength:
		return fault.Errorf("the pattern %.40q... is longer than %d bytes", glob, MaxPatternLength).Hintf(hint)
	case strings.Count(glob, "**") > MaxPatternDoubleStars:
		return fault.Errorf("the pattern %q has ** more than %d times", glob, MaxPatternDoubleStars).Hintf(hint)
	case expandsTooFar(glob):
		return fault.Errorf("the pattern %q expands to more than %d patterns", glob, MaxPatternExpansion).Hintf(hint)
	}
	return nil
}

// expandsTooFar counts the patterns that the braces stand for: {a,b}/{c,d} is four.
// The glob library expands them even between [ and ].
func expandsTooFar(glob string) bool {
	// A group counts the patterns of its finished alternatives, and of the current one.
	type group struct{ finished, current int }
	groups := []group{{current: 1}}
	for i := 0; i < len(glob); i++ {
		last := len(groups) - 1
		switch c := glob[i]; {
		case c == '\\':
			i++
		case c == '{':
			groups = append(groups, group{current: 1})
		case c == ',' && last > 0:
			groups[last] = group{finished: groups[last].finished + groups[last].current, current: 1}
		case c == '}' && last > 0:
			groups[last-1].current *= groups[last].finished + groups[last].current
			groups = groups[:last]
		}
		if top := groups[len(groups)-1]; top.finished+top.current > MaxPatternExpansion {
			return true
		}
	}
	return false
}
