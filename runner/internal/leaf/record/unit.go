package record

import (
	"slices"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
)

// Unit records the applies of one stack in one workspace.
type Unit struct {
	Header
	Stack     string          `json:"stack"`
	Workspace string          `json:"workspace"`
	Backend   tfstate.Backend `json:"backend"`
	// FirstPlan is the plan that created a review workspace.
	FirstPlan *Origin `json:"first_plan,omitempty"`
	// Latest is the last apply that began, however it ended.
	Latest *Apply `json:"latest,omitempty"`
	// Applied is the last apply of the whole code that succeeded.
	Applied *Apply `json:"applied,omitempty"`
	// Destroying is set from when a destroy begins, since what Latest made may then be gone.
	Destroying bool `json:"destroying,omitempty"`
	// HooksPending is set from when an apply begins until its after_apply hooks have passed.
	HooksPending bool `json:"hooks_pending,omitempty"`
	// Locking is the intent of an apply whose engine holds the state's lock, or may have left it.
	// It lies here, and not among the other intents, because an apply writes this record anyway.
	Locking *LockIntent `json:"locking,omitempty"`
	// Earlier is what the applies before Latest may have created outside the state.
	Earlier Risks `json:"earlier,omitzero"`
}

// Stored is false for nil, and for the empty record of a unit that has none.
func (u *Unit) Stored() bool { return u != nil && u.Format != 0 }

// LatestPlan returns the ID of the plan that was last tried, or "".
func (u Unit) LatestPlan() string {
	if u.Latest == nil {
		return ""
	}
	return u.Latest.Plan
}

// LatestCommit returns the commit that was last tried, or "". The record may be nil.
func (u *Unit) LatestCommit() string {
	if u == nil || u.Latest == nil {
		return ""
	}
	return u.Latest.Commit
}

// Unfinished tells whether the latest apply has failed, was killed or is running.
func (u Unit) Unfinished() bool { return u.Latest != nil && u.Latest.Outcome != Succeeded }

// PartlyApplied tells whether the latest apply was a partial repair, at a commit that has not been applied whole.
func (u Unit) PartlyApplied() bool {
	return u.Latest != nil && u.Latest.Repair.Partial() && (u.Applied == nil || u.Applied.Commit != u.Latest.Commit)
}

// Retired tells whether the unit was last applied to destroy it, with success.
func (u Unit) Retired() bool {
	return u.Latest != nil && u.Latest.RetiredFrom != "" && u.Latest.Outcome == Succeeded
}

// OldestApply returns the apply that all the units have had, or a later one. It is nil if none has had any.
func OldestApply(units []*Unit) (oldest *Apply) {
	for _, u := range units {
		if u.Applied != nil && !u.Retired() && (oldest == nil || u.Applied.At.Before(oldest.At)) {
			oldest = u.Applied
		}
	}
	return oldest
}

// An Outcome is how far an apply got.
type Outcome string

// An apply is recorded as started before Terraform runs, so one that stays
// started is either under way or was killed.
const (
	Started   Outcome = "started"
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"
	// Interrupted and Refused are used only in the history.
	Interrupted Outcome = "interrupted"
	Refused     Outcome = "refused"
)

// Apply is one attempt to apply a saved plan.
type Apply struct {
	Origin
	Presser
	Outcome Outcome `json:"outcome"`
	// RetiredFrom is that of the plan's [Subject].
	RetiredFrom string `json:"retired_from,omitempty"`
	Repair      Repair `json:"repair,omitzero"`
	Risks
	// MayHaveSealed is set while its job's artifacts may hold an unsaved state.
	MayHaveSealed bool `json:"may_have_sealed,omitempty"`
	// Complete is set when all that failed was saving the state.
	Complete bool `json:"complete,omitempty"`
}

// CodeCommits returns the commits that hold the code that was applied, best
// first. A merged-result commit does not last, but its source may.
func (a *Apply) CodeCommits() []string {
	if a.RetiredFrom != "" {
		return []string{a.RetiredFrom}
	}
	return slices.Compact([]string{a.Commit, a.SourceCommit})
}

// Presser says who started an apply, and where.
type Presser struct {
	By         string    `json:"by"`
	At         time.Time `json:"at"`
	Job        int64     `json:"job,omitempty"`
	JobURL     string    `json:"job_url,omitempty"`
	BreakGlass string    `json:"break_glass,omitempty"`
	// Overridden names the shut gates that BreakGlass overrode.
	Overridden []string `json:"passed,omitempty"`
	// Bootstrap marks the apply of `tfrun bootstrap`.
	Bootstrap bool `json:"bootstrap,omitempty"`
}
