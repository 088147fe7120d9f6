package values

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// filled tells whether value is a list or mapping with something in it.
func filled(value any) bool {
	list, _ := value.([]any)
	mapping, _ := value.(map[string]any)
	return len(list)+len(mapping) > 0
}

// block spells a filled value as YAML lines, each after a line break.
func (f yamlFile) block(value any, indent int) string {
	var out strings.Builder
	newLine := "\n" + strings.Repeat(" ", indent)
	after := func(value any, indent int) string {
		if s, ok := value.(string); ok {
			return " " + quote(s, 0, false)
		}
		if filled(value) {
			return f.block(value, indent)
		}
		return " " + flow(value)
	}
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			out.WriteString(newLine + quote(key, 0, false) + ":" + after(v[key], indent+f.step))
		}
	case []any:
		for _, item := range v {
			out.WriteString(newLine + "- " + strings.TrimLeft(after(item, indent+len("- ")), "\n "))
		}
	}
	return out.String()
}

// flow spells value as YAML on one line.
func flow(value any) string {
	var items []string
	switch v := value.(type) {
	case string:
		return quote(v, 0, true)
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			items = append(items, flow(key)+": "+flow(v[key]))
		}
		return "{" + strings.Join(items, ", ") + "}"
	case []any:
		for _, item := range v {
			items = append(items, flow(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	return encodeJSON(value, "", "")
}

// quote spells s in the style of the text that it replaces, where that is safe.
func quote(s string, style yaml.Style, inFlow bool) string {
	double := strconv.Quote(s) // YAML has all of Go's escapes
	switch {
	case style&yaml.SingleQuotedStyle != 0 && double[1:len(double)-1] == s:
		return "'" + strings.ReplaceAll(s, "'", "''") + "'"
	case style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0, !plain(s), inFlow && strings.Contains(s, ":"):
		return double
	}
	return s
}

// plain tells whether s is text without quotes, also to YAML 1.1, which Helm reads.
func plain(s string) bool {
	word, _ := regexp.MatchString(`^([A-Za-z/]([\w./@:-]*[\w/])?|\d+(\.\d+){2,3}(/\d+)?)$`, s)
	return word && !slices.Contains([]string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}, strings.ToLower(s))
}
