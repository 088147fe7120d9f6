package ecs

import (
	"strconv"
	"strings"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/yamlnode"
)

// list reads a sequence. An empty one gives an empty slice that is not nil.
func list[T any](into *[]T, item func(*T) yamlnode.Reader) yamlnode.Reader {
	return func(v yamlnode.Value) error {
		if !v.IsList() {
			return v.Errorf("%s must be a list", v.Key).Hintf("start each item with `- `, or write [] for none")
		}
		*into = []T{}
		return yamlnode.Each(func(v yamlnode.Value) error {
			var read T
			err := item(&read)(v)
			*into = append(*into, read)
			return err
		})(v)
	}
}

// variables looks up the target's variables by name.
type variables func(name string) (string, bool)

// text reads a string and fills in its variables. That comes after parsing, so
// no value can add keys, and in one pass, so no value is searched for more.
func (vars variables) text(into *string) yamlnode.Reader {
	return func(v yamlnode.Value) error {
		rest, ok := v.Scalar()
		if !ok {
			return v.Errorf("%s must be one piece of text", v.Key).Hintf("give it one value, or remove the key")
		}
		var filled strings.Builder
		for rest != "" {
			before, after, found := strings.Cut(rest, "${")
			filled.WriteString(before)
			if !found {
				break
			}
			name, after, closed := strings.Cut(after, "}")
			if !closed {
				return v.Errorf("%s has a ${ without its }", v.Key).Hintf("write a variable as ${NAME}")
			}
			replacement, ok := vars(name)
			if !ok {
				return v.Errorf("${%s} is not one of the target's variables", name).Hintf("add it under `variables:` in tfrun.yaml")
			}
			filled.WriteString(replacement)
			rest = after
		}
		*into = strings.TrimSpace(filled.String())
		// To ECS an empty cluster means the default one.
		if *into == "" {
			return v.Errorf("%s is empty", v.Key).Hintf("give it a value, and check the variables that it uses")
		}
		return nil
	}
}

func number(into **int32, least, most int64) yamlnode.Reader {
	return func(v yamlnode.Value) error {
		digits, _ := v.Scalar()
		n, err := strconv.ParseInt(digits, 10, 32)
		if err != nil || n < least || n > most {
			return v.Errorf("%s must be a whole number from %d to %d", v.Key, least, most).Hintf("write it in digits; variables are for text only")
		}
		*into = new(int32(n))
		return nil
	}
}

// boolean also takes the words of YAML 1.1, such as yes and off.
func boolean(into **bool) yamlnode.Reader {
	return func(v yamlnode.Value) error {
		word, _ := v.Scalar()
		switch strings.ToLower(word) {
		case "true", "yes", "y", "on":
			*into = new(true)
		case "false", "no", "n", "off":
			*into = new(false)
		default:
			return v.Errorf("%s must be true or false", v.Key).Hintf("write `%s: true`, or remove the key", v.Key)
		}
		return nil
	}
}
