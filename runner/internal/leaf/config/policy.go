package config

import (
	"path"
	"slices"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/yamlnode"
)

// everyReview stands for all review workspaces in an exception.
const everyReview = "review"

// Policy holds the settings of the rules.
type Policy struct {
	MaxDeletes int
	// Timeout is for one plan.
	Timeout    time.Duration
	Exceptions []Exception
}

// An Exception sets the level of a rule's findings. An empty workspace, stack
// or address means any.
type Exception struct {
	Rule, Workspace, Stack, Address string
	Level, Reason                   string
	Line                            int
}

// Covers tells whether e holds in the named workspace.
func (e Exception) Covers(workspace string) bool {
	return e.Workspace == "" || e.Workspace == workspace || e.Workspace == everyReview && flow.IsReview(workspace)
}

func (p *Policy) read(v yamlnode.Value) error {
	return yamlnode.Fields(map[string]yamlnode.Reader{
		"max_deletes": count(&p.MaxDeletes, 0),
		"timeout":     duration(&p.Timeout),
		"exceptions":  yamlnode.Each(p.readException),
	})(v)
}

func (p *Policy) readException(v yamlnode.Value) error {
	e := Exception{Level: "off", Line: v.Line}
	err := yamlnode.Fields(map[string]yamlnode.Reader{
		"rule":      text(&e.Rule),
		"workspace": text(&e.Workspace),
		"stack":     yamlnode.Text(func(_ yamlnode.Value, s string) error { e.Stack = path.Clean(s); return nil }),
		"address":   text(&e.Address),
		"level":     oneOf(&e.Level, "off", "warn", "deny"),
		"reason":    text(&e.Reason),
	})(v)
	if err == nil && (e.Rule == "" || e.Reason == "") {
		return v.Errorf("an exception needs a rule and a reason").
			Hintf("write it as in `- {rule: open-ssh, workspace: staging, reason: the bastion}`")
	}
	p.Exceptions = append(p.Exceptions, e)
	return err
}

func (c *Config) checkExceptions() error {
	names := []string{everyReview}
	for _, w := range c.Workspaces {
		names = append(names, w.Name)
	}
	for _, e := range c.Policy.Exceptions {
		if e.Workspace != "" && !slices.Contains(names, e.Workspace) && !flow.IsReview(e.Workspace) {
			return ErrorAt(e.Line, "the exception is for %q, which is not a workspace", e.Workspace).Hintf("%s", Suggest(e.Workspace, names))
		}
	}
	return nil
}
