package applier

import (
	"context"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/service/unitrun"
)

// warnOfDifferences says where this job's variables and files are not those that were planned.
func (a *Applier) warnOfDifferences(ctx context.Context, b batch) (notices []string, err error) {
	for _, s := range b.steps {
		if s.appliedEarlier || s.pin.Skipped() {
			continue
		}
		if names := unitrun.DifferingVariables(s.unit, s.plan.SavedPlan); len(names) > 0 {
			notices = a.warn(notices, report.VariablesNotice(s.pin.Workspace, names))
		}
	}
	edited, err := a.Run.UnexpectedEdits(ctx)
	if len(edited) > 0 {
		notices = a.warn(notices, report.EditedFilesNotice("apply", edited))
	}
	return notices, err
}

// warnOfOutdatedButton is for a retried job that has nothing left to apply. To
// GitLab it is a new deployment all the same, and of an older commit.
func (a *Applier) warnOfOutdatedButton(ctx context.Context, origin record.Origin) (notices []string) {
	if origin.Pipeline == 0 {
		return nil
	}
	if tip, _ := a.Run.Tip(ctx, origin.Branch); tip.Remote != "" && tip.Remote != origin.SourceCommit {
		return a.warn(nil, report.OutdatedButtonNotice(origin.Branch, tip.Remote))
	}
	return nil
}

// warn logs a notice and adds it to the others, unless it is among them.
func (a *Applier) warn(notices []string, notice string) []string {
	if slices.Contains(notices, notice) {
		return notices
	}
	a.Log.Notice(notice)
	return append(notices, notice)
}
