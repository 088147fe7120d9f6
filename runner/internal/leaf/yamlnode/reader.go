package yamlnode

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agext/levenshtein"
)

// A Reader checks a value and stores it.
type Reader func(Value) error

// Fields reads a mapping whose keys are all known.
func Fields(known map[string]Reader) Reader {
	return func(v Value) error {
		entries, err := v.Entries()
		if err != nil {
			return err
		}
		for _, entry := range entries {
			read, ok := known[entry.Key]
			if !ok {
				return entry.Errorf("unknown key %q in %s", entry.Key, v.Key).
					Hintf("%s", Suggest(entry.Key, slices.Sorted(maps.Keys(known))))
			}
			if err := read(entry); err != nil {
				return err
			}
		}
		return nil
	}
}

// Each reads every item of a list.
func Each(read Reader) Reader {
	return func(v Value) error {
		items, err := v.Items()
		if err != nil {
			return err
		}
		for _, item := range items {
			if err := read(item); err != nil {
				return err
			}
		}
		return nil
	}
}

// Text reads one piece of text and passes it to store, which may reject it.
func Text(store func(v Value, text string) error) Reader {
	return func(v Value) error {
		text, _ := v.Scalar()
		if text == "" {
			return v.Errorf("%s must be one piece of text", v.Key).Hintf("give it one value, or remove the key")
		}
		return store(v, text)
	}
}

// Suggest names the choice that got is a likely typo of, or else lists them.
func Suggest(got string, choices []string) string {
	best, distance := "", len(got)/3+2
	for _, choice := range choices {
		if d := levenshtein.Distance(strings.ToLower(got), choice, nil); d < distance {
			best, distance = choice, d
		}
	}
	if best != "" {
		return "did you mean " + strconv.Quote(best) + "?"
	}
	return "use one of: " + strings.Join(choices, ", ")
}
