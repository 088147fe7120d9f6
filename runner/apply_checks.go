package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

const planAgain = "plan again, review the new plan, then apply"

// pipelineOwns tells whether this pipeline may change branch's workspaces. A
// merge request pipeline may change its source's review workspace, and no other.
func (r *Runner) pipelineOwns(cfg *config.Config, branch string) bool {
	return r.job.OwnBranch() == branch && (r.job.Branch == branch || !cfg.LongLived(branch))
}

// checkButton refuses a CI job that is not the branch's own manual job.
func (r *Runner) checkButton(cfg *config.Config, branch string) error {
	if r.job == nil {
		return nil
	}
	if !r.pipelineOwns(cfg, branch) {
		return fault.Refusef("this is %s, and only a pipeline of this project's branch %s may change %s",
			r.job.Describe(), branch, cfg.Owned(branch)[0].Name).
			Hintf("get the change onto %s, and use the manual job of that branch's pipeline", branch)
	}
	if !r.job.Manual {
		return fault.Refusef("this job is not manual, and in CI only a manual job may apply").
			Hintf("give the job `when: manual`; --yes does not stand in for that")
	}
	return nil
}

// checkHistory marks a step that is done, and refuses one whose plan is used
// up or has been overtaken.
func (r *Runner) checkHistory(ctx context.Context, work *workdir.Dir, origin record.Origin, s *step) (err error) {
	if s.ledger, err = s.readLedger(ctx); err != nil {
		return err
	}
	latest := s.ledger.Latest
	if err := r.checkNoRescue(ctx, work, s.unit, latest); err != nil {
		return err
	}
	if latest == nil {
		return nil
	}
	by := fmt.Sprintf("%s on %s", cmp.Or(latest.By, "someone"), latest.At.Format("2006-01-02 at 15:04 UTC"))
	if latest.Job != 0 {
		by += fmt.Sprintf(" (job %d)", latest.Job)
	}
	switch {
	case latest.Plan == s.pin.Follows:
		return nil
	case latest.Plan == origin.Plan && latest.Outcome == record.Succeeded:
		s.shown.Outcome = report.Applied
		return nil
	case latest.Outcome == record.Started:
		return fault.Refusef("an apply of %s, started by %s, was interrupted", s, by).
			Hintf("plan again; the new plan names what that apply may have created outside the state")
	case latest.Plan == origin.Plan:
		return fault.Refusef("the plan for %s is used up: its apply, by %s, failed", s, by).Hintf(planAgain)
	case latest.PlannedAt.After(origin.PlannedAt):
		return fault.Refusef("a newer plan for %s, of commit %.8s, has been applied by %s", s, latest.SourceCommit, by).
			Hintf("an old plan cannot roll back; revert the commit on %s, and apply that pipeline's plan", origin.Branch)
	}
	return nil // an older plan was applied meanwhile; the state's version tells whether that matters
}

// checkCommit refuses unless the checkout and the branch are still at the
// planned commit.
func (r *Runner) checkCommit(ctx context.Context, origin record.Origin) error {
	head, err := r.repo.Head(ctx)
	if err != nil {
		return err
	}
	if head != origin.Commit {
		return fault.Refusef("the plan was made for commit %.8s, but %.8s is checked out", origin.Commit, head).Hintf(planAgain)
	}
	if r.job == nil {
		return r.checkLaptopCommit(ctx, origin)
	}
	tip, err := r.branchTip(ctx, origin.Branch)
	switch {
	case err != nil:
		return uncheckedTip(origin, err)
	case tip == "":
		return fault.Refusef("the branch %s no longer exists", origin.Branch).Hintf("its review environment can still be removed with `tfrun destroy`")
	case tip != origin.SourceCommit:
		return fault.Refusef("%s has moved to %.8s since the plan was made for commit %.8s", origin.Branch, tip, origin.SourceCommit).
			Hintf("review the plan of the branch's newest pipeline, and apply that")
	}
	return nil
}

func uncheckedTip(origin record.Origin, err error) error {
	return fault.Refusef("cannot check that %s is still at the planned commit: %w", origin.Branch, err).
		Hintf("apply again when the remote answers")
}

// checkLaptopCommit lets through a branch that is ahead of the remote, or
// that was never pushed.
func (r *Runner) checkLaptopCommit(ctx context.Context, origin record.Origin) error {
	changed, err := r.repo.Uncommitted(ctx, false)
	if err != nil {
		return err
	}
	if len(changed) > 0 {
		return fault.Refusef("%s was edited after the plan was made", changed[0]).Hintf("stash the edit, or commit it and plan again")
	}
	tips := []string{r.repo.KnownTip(ctx, origin.Branch)}
	if r.repo.HasRemote(ctx) {
		tip, err := r.repo.RemoteTip(ctx, origin.Branch)
		if err != nil {
			return uncheckedTip(origin, err)
		}
		tips = append(tips, tip)
	}
	for _, tip := range tips {
		if tip != "" && !r.repo.Contains(ctx, origin.Commit, tip) {
			return fault.Refusef("%s has moved to %.8s, past the planned commit %.8s", origin.Branch, tip, origin.Commit).
				Hintf("pull, then " + planAgain)
		}
	}
	return nil
}

// checkPlans refuses unless every pending plan is the saved one. A skipped unit
// has none, and must still have the state that was in sync.
func (a *application) checkPlans(ctx context.Context) error {
	var skipped []*unit
	for _, s := range a.pendingIn(a.workspaces...) {
		if s.pin.Unchanged != 0 {
			skipped = append(skipped, s.unit)
		}
	}
	states, err := listStates(ctx, skipped)
	if err != nil {
		return err
	}
	for _, s := range a.pendingIn(a.workspaces...) {
		if s.pin.Unchanged == 0 {
			err = a.checkPlan(ctx, s.origin, s)
		} else if s.saved = (&record.SavedPlan{}); int64(states[s.unit].generation) != s.pin.Unchanged {
			err = fault.Refusef("the state changed after the plan was made").Hintf(planAgain)
		}
		if err != nil {
			return fmt.Errorf("applying %s: %w", s, err)
		}
	}
	return nil
}

// checkPlan fetches the step's plan, and refuses unless it is the pinned one
// and still fits the engine and the state.
func (r *Runner) checkPlan(ctx context.Context, origin record.Origin, s *step) error {
	key := record.PlanKey(s.workspace, origin.Plan, s.path)
	name := s.plans.Name(key)
	object, err := s.plans.Get(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		return fault.Refusef("the saved plan %s is gone", name).Hintf(planAgain)
	} else if err != nil {
		return err
	}
	if digest := record.Digest(object.Data); digest != s.pin.SHA256 {
		return fault.Refusef("%s is not the plan that was shown: its digest is %.12s, and the manifest pins %.12s", name, digest, s.pin.SHA256).
			Hintf("find out who changed it, then " + planAgain)
	}
	if s.saved, err = record.Unpack(name, object.Data); err != nil {
		return err
	}
	if s.saved.Subject != s.pin.Subject || !s.saved.Same(origin) {
		return fault.Refusef("the manifest differs from the saved plan, which is for commit %.8s of %s in %s, on %s with %s",
			s.saved.Commit, s.saved.Stack, s.saved.Workspace, s.saved.Backend, s.saved.Engine).Hintf(planAgain)
	}
	if s.saved.HasChanges && s.saved.Checkout != "" && s.saved.Checkout != s.root {
		return fault.Refusef("the plan holds paths under %s, but this checkout is %s", s.saved.Checkout, s.root).
			Hintf("use path.module without abspath or path.cwd, or give both jobs one GIT_CLONE_PATH")
	}
	if err := r.checkEngine(ctx, s); err != nil {
		return err
	}
	if _, err = r.checkState(ctx, s); err != nil || !s.saved.HasChanges {
		return err
	}
	return s.checkMaySave(ctx)
}

func (r *Runner) checkEngine(ctx context.Context, s *step) (err error) {
	planned, here := s.saved.Engine, s.config.Engine
	if here == planned.Name {
		if s.engine, err = r.engine(ctx, s.config, s.stack, planned.Version); err != nil || s.engine.Version == planned.Version {
			return err
		}
		here += " " + s.engine.Version
	}
	return fault.Refusef("the plan was made with the engine %s, but this would run %s", planned, here).
		Hintf("give the plan and the apply the same image, or pin the version in a version file")
}

func (r *Runner) checkState(ctx context.Context, s *step) (state, error) {
	current, err := r.readState(ctx, s.unit)
	s.matched = current.generation
	if err == nil && current.Version != s.saved.State {
		err = fault.Refusef("the state changed after the plan was made, from %s to %s", s.saved.State, current.Version).Hintf(planAgain)
	}
	return current, err
}
