package values

import (
	"cmp"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
)

type jsonFormat struct{}

func decodeJSON(text string) (value any, err error) {
	// Unlike a Decoder, Unmarshal refuses text after the value.
	var syntax *json.SyntaxError
	if errors.As(json.Unmarshal([]byte(text), new(json.RawMessage)), &syntax) {
		return nil, lineError(1+strings.Count(text[:syntax.Offset], "\n"), "%v", syntax)
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

func (jsonFormat) decode(text string) (any, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	return decodeJSON(text)
}

// A span is a stretch of text.
type span struct{ from, to int }

func (jsonFormat) set(text string, path []string, value any) (string, error) {
	if strings.TrimSpace(text) == "" {
		text = "{}\n"
	}
	at := span{len(text) - len(strings.TrimLeft(text, " \t\r\n")), len(strings.TrimRight(text, " \t\r\n"))}
	step := jsonIndent(text[at.from:at.to])
	for ; len(path) > 0 && strings.ContainsRune("{[", rune(text[at.from])); path = path[1:] {
		members, last, err := jsonMembers(text, at)
		if err != nil {
			return "", err
		}
		if len(members) == 0 {
			break
		}
		member, ok := members[path[0]]
		if !ok {
			// The new member goes on a line of its own if the closing brace has one.
			gap, indent := " ", ""
			if strings.Contains(text[last:at.to], "\n") {
				indent = margin(text, last-1)
				gap = "\n" + indent
			} else {
				step = ""
			}
			return splice(text, last, last, ","+gap+encodeJSON(path[0], "", "")+": "+encodeJSON(nest(path[1:], value), indent, step)), nil
		}
		at = member
	}
	return splice(text, at.from, at.to, encodeJSON(nest(path, value), margin(text, at.from), step)), nil
}

// jsonIndent returns a document's step of indentation, or "" if it is on one line.
func jsonIndent(document string) string {
	if i := strings.IndexByte(document, '\n'); i >= 0 {
		return cmp.Or(margin(document, i+1), "  ")
	}
	if document == "{}" {
		return "  "
	}
	return ""
}

// jsonMembers finds the values of an object or array, and the end of its last.
func jsonMembers(text string, of span) (members map[string]span, last int, err error) {
	decoder := json.NewDecoder(strings.NewReader(text[of.from:of.to]))
	open, err := decoder.Token()
	if err != nil {
		return nil, 0, err
	}
	members = map[string]span{}
	for i := 0; decoder.More(); i++ {
		key := strconv.Itoa(i)
		if open == json.Delim('{') {
			token, err := decoder.Token()
			if err != nil {
				return nil, 0, err
			}
			key, _ = token.(string)
		}
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			return nil, 0, err
		}
		last = of.from + int(decoder.InputOffset())
		members[key] = span{last - len(raw), last}
	}
	return members, last, nil
}

// encodeJSON spells value on one line if step is "".
func encodeJSON(value any, indent, step string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if step != "" {
		encoder.SetIndent(indent, step)
	}
	_ = encoder.Encode(value) // it was decoded from JSON
	return strings.TrimSuffix(out.String(), "\n")
}
