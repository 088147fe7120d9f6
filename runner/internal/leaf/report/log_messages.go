package report

import (
	"fmt"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// Each method here is one line of progress.

const reportPath = workdir.Out + "/" + MarkdownFile

// Waiting says how long something is waited for.
func (l *Log) Waiting(left time.Duration, awaited string) {
	l.c.progressf("  Waiting up to %s for %s", left.Round(time.Second), awaited)
	l.c.setStatus("waiting")
}

// ReleasedLock says that the unit's state is free again.
func (l *Log) ReleasedLock(lock tfstate.Lock, why string) {
	l.c.progressf("  Released the lock of %s in %s, held by %s: %s.", l.c.stack, l.c.workspace, lock, why)
}

// AboutToForce warns of a lock whose holder may be alive.
func (l *Log) AboutToForce(lock string) {
	l.c.progressf("%s. If that run is alive, releasing this can corrupt the state.", lock)
}

// SavedAtSecondTry says that tfrun uploaded the state.
func (l *Log) SavedAtSecondTry() {
	l.c.progressf("  The engine could not save the state, but a second try did.")
}

// PlanSaved says how a person applies the plan.
func (l *Log) PlanSaved() { l.c.progressf("Saved. Run `tfrun apply` to apply exactly this.") }

// ShareSaved says what becomes of a parallel job's plan.
func (l *Log) ShareSaved(index, total int) {
	l.c.progressf("This is share %d of %d. `tfrun plan --join` makes one plan of them.", index, total)
}

// AlreadyApplied is for an apply that has nothing left to do.
func (l *Log) AlreadyApplied(by string) {
	l.c.progressf("These plans were already applied by %s, so there is nothing to apply.", by)
}

// PlanningAgain says why an apply makes a new plan.
func (l *Log) PlanningAgain(upstream Named) {
	l.c.progressf("  %s has changed its outputs, so this is planned again.", nameOf(upstream))
}

// NoPendingRedeploy says why a workspace's services are left alone.
func (l *Log) NoPendingRedeploy(workspace string) {
	l.c.progressf("%s has no pending redeploy. Pass --all to redeploy anyway.", workspace)
}

// RolloutLeftAlone is for a promotion or an abort that changed nothing.
func (l *Log) RolloutLeftAlone(action string) {
	l.c.progressf("There is nothing to %s, or this job has done so already.", action)
}

// CreatedBucket says that the bucket exists now.
func (l *Log) CreatedBucket(name string) {
	l.c.progressf("Created gs://%s, private and versioned.", name)
}

// PostedNote says where the report went.
func (l *Log) PostedNote(request int) { l.c.progressf("Posted the report on !%d.", request) }

// NoMergeRequest says why there is no note.
func (l *Log) NoMergeRequest() {
	l.c.progressf("No merge request brought this commit, so there is no note. The report is in %s.", reportPath)
}

// LeftReviewedNote is for a merge train's job.
func (l *Log) LeftReviewedNote(request int) {
	l.c.progressf("Left the note on !%d as its reviewers saw it. This merge train's report is in %s.", request, reportPath)
}

// LeftNewerNote is for a job whose note would replace a better one.
func (l *Log) LeftNewerNote(request int, why error) {
	l.c.progressf("Left the note on !%d as it is: %s.", request, why)
}

// NoteNotPosted warns that the report is only in the artifacts.
func (l *Log) NoteNotPosted(err error) {
	l.Warn(fmt.Errorf("the merge request note was not posted: %w; the report is in %s", err, reportPath))
}

// StateMoved says why a plan is made a second time.
func (l *Log) StateMoved() {
	l.c.progressf("  The state has changed meanwhile, so this is planned again.")
}
