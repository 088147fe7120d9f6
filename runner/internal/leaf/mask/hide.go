package mask

import (
	"slices"
	"strings"
)

// hide replaces the spans of s, and keeps its line breaks.
func hide(s string, spans []span) string {
	if len(spans) == 0 {
		return s
	}
	slices.SortFunc(spans, func(a, b span) int { return a.from - b.from })
	hidden := make([]bool, len(s))
	done := 0
	for _, place := range spans {
		if place.to <= done && !place.word || inPlaceholder(s, place) {
			continue
		}
		if place.word {
			place = wholeName(s, place, hidden)
		}
		for i := place.from; i < place.to; i++ {
			hidden[i] = s[i] != '\n'
		}
		done = max(done, place.to)
	}

	var out strings.Builder
	for i := range len(s) {
		switch {
		case !hidden[i]:
			out.WriteByte(s[i])
		case i == 0 || !hidden[i-1]:
			out.WriteString(Placeholder)
		}
	}
	return out.String()
}

// inPlaceholder matters because some text is masked twice, and a gap in the
// placeholder would spell out a secret such as "value".
func inPlaceholder(s string, place span) bool {
	from := max(0, place.to-len(Placeholder))
	to := min(len(s), place.from+len(Placeholder))
	return from < to && strings.Contains(s[from:to], Placeholder)
}

// wholeName widens a word to the name that it is part of. What was left of
// "administrators" or "storage.admin" would tell the reader the word. It stops
// at what is hidden already, so that a long name is not walked again and again.
func wholeName(s string, word span, hidden []bool) span {
	name := word
	for name.from > 0 && !hidden[name.from-1] && inName(s, name.from-1) {
		name.from--
	}
	for name.to < len(s) && !hidden[name.to] && inName(s, name.to) {
		name.to++
	}
	// Half an escape would break the JSON that it is in.
	if name.from > 0 && s[name.from-1] == '\\' {
		escape := len("n")
		if s[name.from] == 'u' {
			escape = len("u003c")
		}
		name.from = min(name.from+escape, word.from)
	}
	return name
}

// inName tells whether s[i] is a letter or a digit, or joins two of them.
func inName(s string, i int) bool {
	if isJoiner(s[i]) {
		return i > 0 && i+1 < len(s) && isAlphanumeric(s[i-1]) && isAlphanumeric(s[i+1])
	}
	return isAlphanumeric(s[i])
}
