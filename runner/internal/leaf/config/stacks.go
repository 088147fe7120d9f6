package config

import "path"

// A NamedStack is a stack's path, and the line that names it.
type NamedStack struct {
	Stack string
	Line  int
}

func (c *Config) readStacks(v value) error {
	entries, err := v.entries(0)
	c.DependsOn = map[string][]NamedStack{}
	for _, entry := range entries {
		own := path.Clean(entry.key)
		c.named = append(c.named, NamedStack{own, entry.line})
		err := fields(map[string]reader{"depends_on": each(parsed(func(v value, s string) error {
			upstream := NamedStack{path.Clean(s), v.line}
			c.DependsOn[own], c.named = append(c.DependsOn[own], upstream), append(c.named, upstream)
			return nil
		}))})(entry)
		if err != nil {
			return err
		}
	}
	return err
}

// NamedStacks returns every path under the key stacks.
func (c *Config) NamedStacks() []NamedStack { return c.named }
