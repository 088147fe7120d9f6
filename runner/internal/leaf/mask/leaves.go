package mask

import (
	"encoding/json"
	"strings"
)

// DecodeCollection decodes s if it is a JSON object or array.
func DecodeCollection(s string) (value any, ok bool) {
	s = strings.TrimSpace(s)
	if !strings.HasPrefix(s, "{") && !strings.HasPrefix(s, "[") || !json.Valid([]byte(s)) {
		return nil, false
	}
	decoder := json.NewDecoder(strings.NewReader(s))
	decoder.UseNumber()
	ok = decoder.Decode(&value) == nil
	return value, ok
}

// Leaves returns the strings and numbers in a decoded JSON value, whose numbers
// must be [json.Number]. A word whose field shows it to be ordinary, or to be a
// password, is followed by a label that says so to [Masker.Add].
func Leaves(value any) []string { return NamedLeaves("", value) }

// NamedLeaves is [Leaves] for the value of a variable, an output or an attribute.
// The name tells more about the words in it.
func NamedLeaves(name string, value any) (leaves []string) {
	eachLeaf(value, positionOf(name), func(leaf string, r role) {
		leaves = append(leaves, leaf)
		if r != doubtful && isWord(leaf) {
			leaves = append(leaves, labels[r]+leaf)
		}
	})
	return leaves
}

// labels go in front of a word. They start with a NUL, which no variable of
// the environment can hold, so that one list can carry secrets and labels.
var labels = [...]string{ordinary: "\x00ordinary\x00", password: "\x00password\x00"}

func cutLabel(s string) (word string, r role, ok bool) {
	for _, r := range []role{ordinary, password} {
		if word, ok := strings.CutPrefix(s, labels[r]); ok {
			return word, r, true
		}
	}
	return "", doubtful, false
}

// A position is what the names above a value say about it.
type position struct {
	inCollection, descriptive, password bool
	// unnamed is set in a value that, for all we know, is a map of passwords.
	unnamed bool
}

func positionOf(name string) position {
	return position{password: namesPassword(name), unnamed: name == ""}
}

func (p position) roleOf(leaf string) role {
	switch {
	case p.inCollection && (leaf == "true" || leaf == "false"):
		return ordinary
	case p.password:
		return password
	case p.unnamed:
		return doubtful
	case p.descriptive, p.inCollection && commonWords[strings.ToLower(leaf)]:
		return ordinary
	}
	return doubtful
}

func eachLeaf(value any, at position, visit func(leaf string, r role)) {
	switch v := value.(type) {
	case string:
		visit(v, at.roleOf(v))
	case json.Number:
		visit(v.String(), at.roleOf(v.String()))
	case []any:
		at.inCollection = true
		for _, item := range v {
			eachLeaf(item, at, visit)
		}
	case map[string]any:
		// In passwords = {user = …, database = …}, every field is a password. An
		// object that names its password has other things in its other fields.
		hasPassword := false
		for name := range v {
			hasPassword = hasPassword || namesPassword(name)
		}
		for name, item := range v {
			eachLeaf(item, position{
				inCollection: true,
				descriptive:  isDescriptive(name, hasPassword),
				password:     namesPassword(name) || at.password && !hasPassword,
				unnamed:      at.unnamed && !hasPassword,
			}, visit)
		}
	}
}
