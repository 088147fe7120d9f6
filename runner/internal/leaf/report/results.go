package report

import (
	"slices"
	"strings"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/rollout"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
)

// A Result is what a command found or did. Its JSON is the document that --json prints.
type Result interface {
	print(c *Console)
}

// Show prints a result, with its secrets masked.
func (c *Console) Show(r Result, asJSON bool) error {
	if !asJSON {
		c.masks.result(r).print(c)
		return nil
	}
	data, err := c.masks.JSON(r)
	if err == nil {
		c.document(data)
	}
	return err
}

// print shows a plan. One that an error stopped before any unit has only that error to show.
func (r *Report) print(c *Console) {
	if r.Error == nil || len(r.Units) > 0 {
		c.plan(r)
	}
}

// An ApplySummary is what became of each unit, shown before the redeploy begins.
type ApplySummary struct{ *Report }

func (a *ApplySummary) print(c *Console) {
	if a.Apply.Error == nil {
		c.summary(a.Report)
		c.gates(a.Report)
		c.waits(a.Report)
	}
}

// A Destruction is the result of `tfrun destroy`.
type Destruction struct {
	*Report
	Workspace string `json:"-"`
	Complete  bool   `json:"-"`
}

func (d *Destruction) print(c *Console) {
	c.destroyed(d.Report)
	c.risks(d.Report)
	switch {
	case !d.Complete:
	case slices.ContainsFunc(d.Units, func(u Unit) bool { return len(u.AtRisk) > 0 }):
		c.resultf("All that was in the state of %s is destroyed. Its record stays until those are dismissed.", d.Workspace)
	case len(d.Units) > 0:
		c.resultf("Nothing is left of %s.", d.Workspace)
	default:
		c.resultf("Found nothing to destroy: the branch %s would have the workspace %s, and there is none.", d.Branch, d.Workspace)
		if flow.IsReview(d.Branch) || strings.HasPrefix(d.Branch, "origin/") {
			c.warn("--branch takes the branch's plain name, not a workspace or a remote's branch", "")
		}
	}
}

// A Collection is the result of `tfrun gc`.
type Collection struct {
	Reviews []Collected `json:"reviews"`
}

// Collected is what gc made of one review workspace.
type Collected struct {
	Workspace string        `json:"workspace"`
	Branch    string        `json:"branch"`
	Result    CollectResult `json:"result"`
	Reason    string        `json:"reason"`
	// AtRisk are the addresses, each after its stack, that an interrupted apply may have created outside the state.
	AtRisk []string `json:"at_risk,omitempty"`
}

// A CollectResult is what became of a review workspace.
type CollectResult string

// The results.
const (
	Kept          CollectResult = "kept"
	WouldRemove   CollectResult = "would-remove"
	Removed       CollectResult = "removed"
	CollectFailed CollectResult = "failed"
)

func (r Collection) print(c *Console) {
	if len(r.Reviews) == 0 {
		c.resultf("There is no review environment.")
		return
	}
	rows := [][]string{{"Workspace", "Branch", "Result", "Why"}}
	for _, v := range r.Reviews {
		rows = append(rows, []string{v.Workspace, v.Branch, string(v.Result), v.Reason})
	}
	c.table(rows)
	for _, v := range r.Reviews {
		if len(v.AtRisk) > 0 {
			c.resultf("")
			c.line(c.out, yellow, "An apply of "+v.Workspace+" was cut short, so these may exist outside the state. "+dismissHint+": "+shortList(v.AtRisk, Printable))
		}
	}
}

// A Dismissal is the result of `tfrun dismiss`: the units, each with the addresses that are no longer reported.
type Dismissal []Unit

func (d Dismissal) print(c *Console) {
	for _, u := range d {
		c.resultf("Dismissed from %s: %s", u.title(Printable), strings.Join(u.AtRisk, ", "))
	}
	if len(d) == 0 {
		c.resultf("There is nothing to dismiss.")
	}
}

// Unlocked is the result of `tfrun unlock`: the branch of which nothing is locked any more.
type Unlocked string

func (branch Unlocked) print(c *Console) { c.resultf("Nothing of %s is locked.", string(branch)) }

// A Recovery is the result of `tfrun recover`.
type Recovery struct {
	// Units had a rescued state, which is now saved or discarded.
	Units     []Named
	Discarded bool
	// Complete is set if every unit was looked at.
	Complete bool
}

func (r Recovery) print(c *Console) {
	fate := "saved"
	if r.Discarded {
		fate = "set aside"
	}
	for _, u := range r.Units {
		c.resultf("The rescued state of %s is %s. Plan again.", nameOf(u), fate)
	}
	if r.Complete && len(r.Units) == 0 {
		c.resultf("No state waits to be recovered.")
	}
}

// A Rollout is the result of `tfrun rollout`.
type Rollout struct {
	rollout.Status
	// Target is the redeploy target whose cluster has it, if there is one.
	Target string `json:"-"`
}

func (r *Rollout) print(c *Console) {
	c.resultf("%s", r.Status)
	if r.Waiting && r.Target != "" {
		c.resultf("To go on: %s", r.Command(r.Target))
	}
}
