package mask

import (
	"strings"
	"unicode"
)

// A role is what a word is in the sensitive value that holds it.
type role int

// If a word has several roles, the later one here wins.
const (
	// A doubtful word is hidden.
	doubtful role = iota
	// An ordinary word describes something, as a user's name does. It is shown.
	ordinary
	// A password is hidden, even if a user has the same name.
	password
)

// words holds the role of each sensitive value that is a word.
type words map[string]role

func (w *words) note(word string, r role) {
	if *w == nil {
		*w = words{}
	}
	(*w)[word] = max((*w)[word], r)
}

func (w words) isOrdinary(s string) bool { return w[s] == ordinary }

// isWord tells whether s looks like a name that a person chose, such as admin,
// acme-prod, europe-west1 or 5432. Generated secrets are longer, or mix their
// cases and digits.
func isWord(s string) bool {
	const maxWord = 30
	if len(s) > maxWord {
		return false
	}
	from := 0
	for i := range len(s) {
		if isJoiner(s[i]) {
			if !isWordPart(s[from:i]) {
				return false
			}
			from = i + 1
		}
	}
	return isWordPart(s[from:])
}

// isWordPart accepts letters, as in admin, Admin or ADMIN, and then digits.
func isWordPart(s string) bool {
	const maxLetters, maxDigits = 15, 6
	letters := strings.TrimRightFunc(s, func(r rune) bool { return '0' <= r && r <= '9' })
	if s == "" || len(letters) > maxLetters || len(s)-len(letters) > maxDigits {
		return false
	}
	capitals := 0
	for i := range len(letters) {
		if isUpper(letters[i]) {
			capitals++
		} else if !isLower(letters[i]) {
			return false
		}
	}
	return capitals == 0 || capitals == len(letters) || capitals == 1 && isUpper(letters[0])
}

func isLower(c byte) bool { return 'a' <= c && c <= 'z' }

func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }

func isAlphanumeric(c byte) bool { return isLower(c) || isUpper(c) || '0' <= c && c <= '9' }

func isJoiner(c byte) bool { return c == '-' || c == '_' || c == '.' }

func setOf(list string) map[string]bool {
	set := map[string]bool{}
	for _, word := range strings.Fields(list) {
		set[word] = true
	}
	return set
}

// These lists are repeated in docs/reference/safety.md.
var (
	passwordNames = strings.Fields("password passwd passphrase pass pw pwd secret token key credential pin")

	descriptiveNames = setOf(`user username name role group owner team project account namespace cluster region zone location
		env environment stage tier schema dbname engine driver type kind version scheme protocol port mode ssl sslmode tls enabled`)

	// A map of passwords may well have a key with one of these names.
	descriptiveBesidePassword = setOf("database db service app")

	commonWords = setOf(`true false yes no on off null none enabled disabled default admin administrator root user
		dev development test staging prod production main master localhost http https tcp postgres postgresql mysql redis`)
)

// namesPassword tells whether a field's name is such as db_password, secret_data or apikeys.
func namesPassword(name string) bool {
	for name != "" {
		var part string
		name, part = cutLastPart(name)
		part = strings.TrimRightFunc(part, unicode.IsDigit)
		singular := strings.TrimSuffix(part, "s")
		for _, ending := range passwordNames {
			if strings.HasSuffix(part, ending) || strings.HasSuffix(singular, ending) {
				return true
			}
		}
	}
	return false
}

// isDescriptive tells whether a field's name is such as db_user or projectId.
func isDescriptive(name string, besidePassword bool) bool {
	rest, last := cutLastPart(name)
	if last == "id" {
		_, last = cutLastPart(rest)
	}
	return descriptiveNames[last] || besidePassword && descriptiveBesidePassword[last]
}

// cutLastPart splits a name in snake or camel case. The last part is in lower case.
func cutLastPart(name string) (rest, last string) {
	for i := len(name) - 1; i > 0; i-- {
		if isJoiner(name[i]) {
			return name[:i], strings.ToLower(name[i+1:])
		}
		if isUpper(name[i]) && isLower(name[i-1]) {
			return name[:i], strings.ToLower(name[i:])
		}
	}
	return "", strings.ToLower(name)
}
