package report

import (
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable writes out, as escapes, the characters that could break a line,
// steer a terminal or reorder the text around them.
func Printable(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' }) {
		return s
	}
	var out strings.Builder
	for _, r := range s {
		if r == '\t' || unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// code shows s as inline code, in which GitLab finds no mention, reference or
// markup. It is safe in a table.
func code(s string) string {
	if s = Printable(s); strings.ContainsAny(s, "`|") || strings.TrimSpace(s) != s || s == "" {
		return htmlCode(s)
	}
	return "`" + s + "`"
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

// ShellWord keeps a branch's name text in a command that someone will paste.
func ShellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// htmlCode is code for inside HTML, and for text that backticks cannot hold.
func htmlCode(s string) string {
	var out strings.Builder
	for _, r := range Printable(s) {
		if r < utf8.RuneSelf && !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("/-", r) {
			fmt.Fprintf(&out, "&#%d;", r)
		} else {
			out.WriteRune(r)
		}
	}
	return "<code>" + out.String() + "</code>"
}

// Words and full stops, with no underscore at a word's edge.
var plainProse = regexp.MustCompile(`^[A-Za-z]([A-Za-z0-9 ,;'()-]|[A-Z]_[A-Z]|[.:] |tfrun\.yaml|redeploy\.timeout|policy\.exceptions)*$`)

// prose shows a sentence as it is if nothing in it can be markup, or else as code.
func prose(s string) string {
	if plainProse.MatchString(s) {
		return s
	}
	return code(s)
}

// link makes text, which is tfrun's own, a link if address is a web address.
func link(text, address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return text
	}
	escaped := strings.NewReplacer("(", "%28", ")", "%29", " ", "%20", "<", "%3C", ">", "%3E", `\`, "%5C", "|", "%7C").Replace(parsed.String())
	return "[" + text + "](" + escaped + ")"
}

// fenceFor returns a fence longer than any run of backticks in the entries.
// Their lines are indented too, so that none can start a quick action.
func fenceFor(entries []entry) string {
	longest := 2
	for _, e := range entries {
		run := 0
		for i := range len(e.text) {
			run++
			if e.text[i] != '`' {
				run = 0
			}
			longest = max(longest, run)
		}
	}
	return strings.Repeat("`", longest+1)
}
