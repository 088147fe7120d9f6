package deploy

import (
	"regexp"
	"strings"
)

// Matches tells whether name fits pattern. As in GitLab's environment scopes,
// * stands for any text, slashes included, so review/* covers review/fix/login.
func Matches(pattern, name string) bool {
	expression := strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")
	matched, _ := regexp.MatchString("^"+expression+"$", name) // a pattern that is not text matches nothing
	return matched
}
