package report

import (
	"cmp"
	"strings"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
)

// Workspaces are the result of `tfrun workspaces`.
type Workspaces struct {
	Names []string `json:"workspaces"`
	// Stacks holds each one's, by its name.
	Stacks map[string][]string `json:"-"`
}

func (w Workspaces) print(c *Console) {
	rows := [][]string{{"Workspace", "Stacks"}}
	for _, name := range w.Names {
		rows = append(rows, []string{name, cmp.Or(strings.Join(w.Stacks[name], ", "), "(none)")})
	}
	c.table(rows)
}

// Engines are the result of `tfrun install`.
type Engines struct {
	All []terraform.Engine `json:"engines"`
}

func (e Engines) print(c *Console) {
	for _, engine := range e.All {
		c.resultf("%s %s %s", engine.Name, engine.Version, engine.Path)
	}
}

// AlreadyBootstrapped is the result of `tfrun bootstrap` for a workspace that needs none.
type AlreadyBootstrapped string

func (workspace AlreadyBootstrapped) print(c *Console) {
	c.resultf("%s has been applied already, so there is nothing to bootstrap. Change it through a merge request.", string(workspace))
}

// An Adoption is the result of `tfrun init`.
type Adoption struct {
	Files []AdoptedFile
	// ToMerge is the pipeline, if the repository has its own that lacks tfrun's jobs.
	ToMerge string
	// Findings is nil if init stopped before it had written everything.
	Findings *Findings
	// MissingBranches own workspaces, and do not exist yet.
	MissingBranches []string
}

// An AdoptedFile is one that init wrote, or found there already.
type AdoptedFile struct {
	Name string
	Kept bool
}

func (a Adoption) print(c *Console) {
	for _, file := range a.Files {
		if file.Kept {
			c.resultf("Kept %s.", file.Name)
		} else {
			c.resultf("Wrote %s.", file.Name)
		}
	}
	if a.ToMerge != "" {
		c.resultf("Merge these lines into it. If it lists its own stages, set the inputs plan-stage and apply-stage too.")
		c.resultf("These workflow rules admit no other pipeline, so add a rule for any tag or branch that your own jobs need.")
		c.document([]byte("\n" + a.ToMerge + "\n"))
	}
	if a.Findings == nil {
		return
	}
	a.Findings.print(c)
	for _, branch := range a.MissingBranches {
		c.resultf("There is no branch %s yet. Create it, and protect it.", branch)
	}
	c.resultf("Next: read tfrun.yaml, and run `tfrun doctor` to see that each stack finds its state.")
}
