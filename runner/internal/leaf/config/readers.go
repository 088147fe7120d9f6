package config

import (
	"slices"
	"strconv"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/yamlnode"
)

func text(into *string) yamlnode.Reader {
	return yamlnode.Text(func(_ yamlnode.Value, s string) error {
		*into = s
		return nil
	})
}

func texts(into *[]string) yamlnode.Reader {
	return yamlnode.Each(yamlnode.Text(func(_ yamlnode.Value, s string) error {
		*into = append(*into, s)
		return nil
	}))
}

func oneOf(into *string, allowed ...string) yamlnode.Reader {
	return yamlnode.Text(func(v yamlnode.Value, s string) error {
		if !slices.Contains(allowed, s) {
			return v.Errorf("%s cannot be %q", v.Key, s).Hintf("%s", Suggest(s, allowed))
		}
		*into = s
		return nil
	})
}

func boolean(into *bool) yamlnode.Reader {
	return func(v yamlnode.Value) error {
		var word string
		err := oneOf(&word, "true", "false")(v)
		*into = word == "true"
		return err
	}
}

func count(into *int, least int) yamlnode.Reader {
	return yamlnode.Text(func(v yamlnode.Value, s string) (err error) {
		if *into, err = strconv.Atoi(s); err != nil || *into < least {
			return v.Errorf("%s must be a whole number from %d up, not %q", v.Key, least, s).Hintf("write it as in `%s: 2`", v.Key)
		}
		return nil
	})
}

func duration(into *time.Duration) yamlnode.Reader {
	return yamlnode.Text(func(v yamlnode.Value, s string) (err error) {
		if *into, err = time.ParseDuration(s); err != nil || *into <= 0 {
			return v.Errorf("%s must be a length of time, not %q", v.Key, s).
				Hintf("use hours, minutes or seconds, as in `%s: 72h`", v.Key)
		}
		return nil
	})
}

// Suggest names the choice that got is a likely typo of, or else lists them.
func Suggest(got string, choices []string) string { return yamlnode.Suggest(got, choices) }
