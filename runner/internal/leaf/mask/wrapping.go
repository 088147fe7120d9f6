package mask

import "strings"

// gutter starts each line of an error that Terraform has drawn in a box.
const gutter = "│"

// spacing returns the length of the spacing with which s begins, or 0. Spacing
// is what wrapping may put into a text, or take out of it.
func spacing(s string) int {
	switch s[0] {
	case ' ', '\t', '\r', '\n':
		return 1
	case '\\': // a line break in quoted text
		if strings.HasPrefix(s, `\n`) || strings.HasPrefix(s, `\r`) {
			return 2
		}
	case gutter[0]:
		if strings.HasPrefix(s, gutter) {
			return len(gutter)
		}
	}
	return 0
}

// unwrap returns s without its spacing, which is the same however s was wrapped.
func unwrap(s string) string {
	var out strings.Builder
	copied := 0
	for i := 0; i < len(s); {
		n := spacing(s[i:])
		if n == 0 {
			i++
			continue
		}
		if copied == 0 {
			out.Grow(len(s))
		}
		out.WriteString(s[copied:i])
		i += n
		copied = i
	}
	if copied == 0 {
		return s
	}
	out.WriteString(s[copied:])
	return out.String()
}

// origins returns the offset in s of each byte of unwrap(s).
func origins(s string) []int {
	offsets := make([]int, 0, len(s))
	for i := 0; i < len(s); {
		n := spacing(s[i:])
		if n == 0 {
			offsets = append(offsets, i)
		}
		i += max(n, 1)
	}
	return offsets
}

func breaksLine(s string) bool { return strings.Contains(s, "\n") || strings.Contains(s, `\n`) }
