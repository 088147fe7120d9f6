package config

import (
	"path"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/yamlnode"
)

// A NamedStack is a stack's path, and the line that names it.
type NamedStack struct {
	Stack string
	Line  int
}

func (c *Config) readStacks(v yamlnode.Value) error {
	entries, err := v.Entries()
	c.DependsOn = map[string][]NamedStack{}
	for _, entry := range entries {
		own := path.Clean(entry.Key)
		c.named = append(c.named, NamedStack{own, entry.Line})
		err := yamlnode.Fields(map[string]yamlnode.Reader{"depends_on": yamlnode.Each(yamlnode.Text(func(v yamlnode.Value, s string) error {
			upstream := NamedStack{path.Clean(s), v.Line}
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
