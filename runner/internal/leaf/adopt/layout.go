// Package adopt works out a tfrun.yaml and a pipeline for a repository that
// already has stacks and state. It is pure: the caller reads the repository
// and writes the files.
package adopt

import (
	"slices"
	"strings"
)

// A Stack is what is known of one root module.
type Stack struct {
	Path string
	// States names its Terraform workspaces that have resources.
	States []string
	// StatesKnown is false when the bucket could not be read.
	StatesKnown bool
	// PerWorkspace is set when its code uses terraform.workspace.
	PerWorkspace bool
	// ReviewValues is set when a review workspace would have all its variables.
	ReviewValues bool
}

// A Workspace is one entry of the layout.
type Workspace struct {
	Name, Branch string
	// State is Terraform's name for it.
	State  string
	Stacks []string
	After  []string
}

// A Layout assigns stacks to workspaces.
type Layout struct {
	Workspaces []Workspace
	Review     []string
	// Unplaced names the stacks that no workspace takes, and the states, as "stack: state".
	Unplaced []string
}

// A tier is one of the default workspaces, and the words that teams use for it.
type tier struct {
	name  string
	words []string
}

var (
	project    = tier{"project", []string{"project", "global", "shared", "common"}}
	production = tier{"production", []string{"production", "prod", "prd"}}
	staging    = tier{"staging", []string{"staging", "stage", "stg"}}
	// other environments have no branch in the default flow.
	other = tier{"", []string{"dev", "development", "test", "qa", "uat", "sandbox", "demo", "preprod"}}
)

// first returns the first of the tier's words that is among names, or "".
func (t tier) first(names []string) string {
	if at := slices.IndexFunc(t.words, func(word string) bool { return slices.Contains(names, word) }); at >= 0 {
		return t.words[at]
	}
	return ""
}

// tiersOf returns the tiers that a stack belongs to. One tier alone means that
// the stack is that environment, and may well keep its state in default.
func tiersOf(s Stack) []tier {
	if production.first(s.States) != "" && staging.first(s.States) != "" {
		return []tier{production, staging}
	}
	words := strings.FieldsFunc(strings.ToLower(s.Path), func(r rune) bool { return strings.ContainsRune("/-_.", r) })
	if other.first(words) != "" {
		return nil
	}
	for _, t := range []tier{production, staging} {
		if t.first(words) != "" {
			return []tier{t}
		}
	}
	hasTierState := production.first(s.States) != "" || staging.first(s.States) != ""
	if !hasTierState && (project.first(words) != "" || project.first(s.States) != "" || slices.Contains(s.States, "default")) {
		return []tier{project}
	}
	return []tier{production, staging}
}

// stateOf returns Terraform's name for the workspace that a stack has in t.
func stateOf(s Stack, t tier, alone bool) string {
	switch existing := t.first(s.States); {
	case existing != "":
		return existing
	case alone && (slices.Contains(s.States, "default") || !s.StatesKnown && !s.PerWorkspace):
		return "default"
	default:
		return t.name
	}
}

// Arrange lays stacks out so that each keeps the state that it has.
func Arrange(stacks []Stack, mainBranch, stagingBranch string) Layout {
	var layout Layout
	taken := map[string][]string{}
	var first []string
	for _, t := range []tier{project, production, staging} {
		branch, start := mainBranch, len(layout.Workspaces)
		if t.name == staging.name {
			branch = stagingBranch
		}
		for _, s := range stacks {
			tiers := tiersOf(s)
			if !slices.ContainsFunc(tiers, func(own tier) bool { return own.name == t.name }) {
				continue
			}
			state := stateOf(s, t, len(tiers) == 1)
			taken[s.Path] = append(taken[s.Path], state)
			at := slices.IndexFunc(layout.Workspaces[start:], func(w Workspace) bool { return w.State == state })
			if at < 0 {
				w := Workspace{Name: t.name, Branch: branch, State: state}
				at = len(layout.Workspaces) - start
				if at > 0 {
					w.Name += "-" + state
				}
				switch t.name {
				case project.name:
					first = append(first, w.Name)
				case production.name:
					w.After = first
				}
				layout.Workspaces = append(layout.Workspaces, w)
			}
			layout.Workspaces[start+at].Stacks = append(layout.Workspaces[start+at].Stacks, s.Path)
		}
	}
	for _, s := range stacks {
		// Without the workspace in its names, a review would reach for staging's resources.
		if s.PerWorkspace && s.ReviewValues && len(tiersOf(s)) > 1 {
			layout.Review = append(layout.Review, s.Path)
		}
		if len(taken[s.Path]) == 0 && len(s.States) == 0 {
			layout.Unplaced = append(layout.Unplaced, s.Path)
		}
		for _, state := range s.States {
			if !slices.Contains(taken[s.Path], state) {
				layout.Unplaced = append(layout.Unplaced, s.Path+": "+state)
			}
		}
	}
	return layout
}
