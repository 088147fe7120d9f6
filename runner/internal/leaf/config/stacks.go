package config

import (
	"path"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/yamlnode"
)

// A NamedStack is a stack's path, and the line that names it.
type NamedStack struct {
	Stack string
	Line  int
	// MayBeRetired is set where the stack may have left the code.
	MayBeRetired bool
}

func (c *Config) readStacks(v yamlnode.Value) error {
	entries, err := v.Entries()
	c.DependsOn, c.Counterparts = map[string][]NamedStack{}, map[string]string{}
	for _, entry := range entries {
		own := path.Clean(entry.Key)
		c.named = append(c.named, NamedStack{Stack: own, Line: entry.Line, MayBeRetired: true})
		err := yamlnode.Fields(map[string]yamlnode.Reader{
			"depends_on": yamlnode.Each(yamlnode.Text(func(v yamlnode.Value, s string) error {
				upstream := NamedStack{Stack: path.Clean(s), Line: v.Line}
				c.DependsOn[own], c.named = append(c.DependsOn[own], upstream), append(c.named, upstream)
				return nil
			})),
			"counterpart": yamlnode.Text(func(v yamlnode.Value, s string) error {
				c.Counterparts[own] = path.Clean(s)
				c.named = append(c.named, NamedStack{Stack: path.Clean(s), Line: v.Line, MayBeRetired: true})
				return nil
			}),
		})(entry)
		if err != nil {
			return err
		}
	}
	return err
}

// NamedStacks returns every path under the key stacks.
func (c *Config) NamedStacks() []NamedStack { return c.named }
