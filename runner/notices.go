package runner

import (
	"context"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
)

// editedFilesNotice names the tracked files that a CI job does not have as they
// were committed, as after a cache or a before_script. It is "" if there are none.
func (r *Runner) editedFilesNotice(ctx context.Context, job string) (string, error) {
	if r.job == nil {
		return "", nil
	}
	edited, err := r.repo.Uncommitted(ctx, false)
	if err != nil || len(edited) == 0 {
		return "", err
	}
	return report.EditedFilesNotice(job, edited), nil
}

// warn puts a notice in the log and in the report.
func (a *application) warn(notice string) {
	if notice != "" && !slices.Contains(a.rep.Notices, notice) {
		a.console.Warn(notice, "")
		a.rep.Notices = append(a.rep.Notices, notice)
	}
}

// warnOfDifferences says where this job's files and variables are not those that were planned.
func (a *application) warnOfDifferences(ctx context.Context) error {
	for _, s := range a.pendingIn(a.workspaces...) {
		if names := differingVariables(s.saved, a.variablesOf(s.unit)); s.pin.Unchanged == 0 && len(names) > 0 {
			a.warn(report.VariablesNotice(s.workspace, names))
		}
	}
	notice, err := a.editedFilesNotice(ctx, "apply")
	a.warn(notice)
	return err
}

func differingVariables(saved *record.SavedPlan, here map[string]string) (names []string) {
	for name, value := range here {
		if planned, set := saved.Variables[name]; !set || planned != value {
			names = append(names, name)
		}
	}
	for name := range saved.Variables {
		if _, set := here[name]; !set {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// warnOfOutdatedButton is for a retried job that has nothing left to apply. To
// GitLab it is a new deployment all the same, and of an older commit.
func (a *application) warnOfOutdatedButton(ctx context.Context) {
	if a.job == nil {
		return
	}
	if tip, _ := a.branchTip(ctx, a.origin.Branch); tip != "" && tip != a.origin.SourceCommit {
		a.warn(report.OutdatedButtonNotice(a.origin.Branch, tip))
	}
}
