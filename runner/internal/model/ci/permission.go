package ci

import (
	"context"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
)

// CheckOwns refuses a run that may not change the branch's workspaces. The
// action is for the message, as in "redeploy its services".
func CheckOwns(run Run, cfg *config.Config, branch, action, hint string) error {
	if run.Owns(cfg, branch) {
		return nil
	}
	return fault.Refusef("this is %s, and only a pipeline of this project's branch %s may %s", run.Facts().Description, branch, action).Hintf("%s", hint)
}

// CheckMayApply refuses a job that is not the branch's own manual job.
func CheckMayApply(run Run, cfg *config.Config, branch string) error {
	hint := "get the change onto " + branch + ", and use the manual job of that branch's pipeline"
	if err := CheckOwns(run, cfg, branch, "change "+cfg.Owned(branch)[0].Name, hint); err != nil {
		return err
	}
	if !run.Facts().Manual {
		return fault.Refusef("this job is not manual, and in CI only a manual job may apply").
			Hintf("give the job `when: manual`; --yes does not stand in for that")
	}
	return nil
}

// CheckMayDestroy refuses a job that would destroy or force something without anyone having asked.
func CheckMayDestroy(run Run, yes bool) error {
	switch facts := run.Facts(); {
	case facts.FromFork():
		return fault.Refusef("this is %s, which has no review environment", facts.Description).Hintf("run it in a pipeline of the branch itself")
	case !facts.Manual && !yes:
		return fault.Refusef("this job is not manual").Hintf("give the job `when: manual`, or pass --yes")
	}
	return nil
}

// ConfirmUnless asks the question, unless the user has passed --yes.
func ConfirmUnless(ctx context.Context, run Run, yes bool, q report.Question) error {
	if yes {
		return nil
	}
	_, err := run.Confirm(ctx, q)
	return err
}
