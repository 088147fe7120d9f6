package yamlnode

import (
	"strings"

	"github.com/goccy/go-yaml/token"
)

// joinColonsInLists keeps the item of {hosts: [db:5432]} in one piece, as YAML
// has it. Anywhere inside braces, the lexer takes a colon for the end of a key.
func joinColonsInLists(tokens token.Tokens) (joined token.Tokens) {
	var brackets []token.Type
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets = append(brackets, t.Type)
		case token.SequenceEndType, token.MappingEndType:
			brackets = brackets[:max(len(brackets)-1, 0)]
		}
		inList := len(brackets) > 0 && brackets[len(brackets)-1] == token.SequenceStartType
		if inList && i+2 < len(tokens) && isOneWord(t, tokens[i+1], tokens[i+2]) {
			rest := tokens[i+2]
			t = token.String(t.Value+":"+rest.Value, t.Origin+":"+rest.Origin, t.Position)
			i += 2
		}
		joined.Add(t)
	}
	return joined
}

func isOneWord(before, colon, after *token.Token) bool {
	unquoted := before.Indicator == token.NotIndicator && after.Indicator == token.NotIndicator
	return unquoted && colon.Type == token.MappingValueType && strings.HasPrefix(after.Origin, after.Value)
}
