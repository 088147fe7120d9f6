package engine

import (
	"context"
	"encoding/json"
	"io"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/simulation/code"
)

type planJSON struct {
	FormatVersion string                  `json:"format_version"`
	Resources     []resourceChange        `json:"resource_changes"`
	Outputs       map[string]outputChange `json:"output_changes"`
}

type resourceChange struct {
	Address string `json:"address"`
	Reason  string `json:"action_reason,omitempty"`
	Change  struct {
		Actions []string    `json:"actions"`
		Before  *attributes `json:"before"`
		After   *attributes `json:"after"`
		Unknown struct {
			ID bool `json:"id"`
		} `json:"after_unknown"`
	} `json:"change"`
}

type attributes struct {
	ID      string `json:"id,omitempty"`
	Input   string `json:"input"`
	Trigger string `json:"triggers_replace"`
}

type outputChange struct {
	Actions         []string `json:"actions"`
	Before          string   `json:"before,omitempty"`
	After           string   `json:"after,omitempty"`
	BeforeSensitive bool     `json:"before_sensitive"`
	AfterSensitive  bool     `json:"after_sensitive"`
}

// Show implements [terraform.Program].
func (t *Terraform) Show(_ context.Context, w io.Writer, planFile string, _ bool) error {
	p, err := readPlan(planFile)
	if err != nil {
		return err
	}
	shown := planJSON{FormatVersion: "1.2", Outputs: map[string]outputChange{}}
	for _, name := range keysOfBoth(p.From.Objects, p.Wanted.Resources) {
		shown.Resources = append(shown.Resources, p.resourceChange(name))
	}
	for _, name := range keysOfBoth(p.From.Outputs, p.Wanted.Outputs) {
		shown.Outputs[name] = p.outputChange(name)
	}
	return json.NewEncoder(w).Encode(shown)
}

func (p savedPlan) resourceChange(name string) resourceChange {
	r := resourceChange{Address: code.AddressPrefix + name}
	r.Change.Actions = p.actions(name)
	object, exists := p.From.Objects[name]
	if exists {
		r.Change.Before = &attributes{object.ID, object.Input, object.Trigger}
	}
	wanted, stays := p.Wanted.Resources[name]
	if !stays {
		return r
	}
	r.Change.After = &attributes{object.ID, wanted.Input, wanted.Trigger}
	if slices.Contains(r.Change.Actions, "create") {
		r.Change.After.ID = ""
		r.Change.Unknown.ID = true
	}
	if object.Tainted {
		r.Reason = "replace_because_tainted"
	}
	return r
}

func (p savedPlan) outputChange(name string) outputChange {
	before, after := p.From.Outputs[name], p.Wanted.Outputs[name]
	action := "update"
	switch {
	case before == after:
		action = "no-op"
	case before == "":
		action = "create"
	case after == "":
		action = "delete"
	}
	sensitive := name == "password"
	return outputChange{[]string{action}, before, after, sensitive, sensitive}
}
