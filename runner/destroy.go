package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// DestroyOptions are the options of [Runner.Destroy].
type DestroyOptions struct {
	// Branch defaults to the pipeline's, or else the checked-out one. It need
	// not exist any more.
	Branch string
	// Yes skips the confirmation, and in CI stands in for a manual job.
	Yes  bool
	JSON bool
}

// Destroy removes a branch's review environment: its resources in reverse
// order, then its workspace, saved plans and records. It keeps all state if
// any unit fails, and succeeds when nothing is left.
func (r *Runner) Destroy(ctx context.Context, o DestroyOptions) (err error) {
	ctx, end := r.begin(ctx)
	defer end(&err)
	branch, cfg, err := r.mapping(ctx, o.Branch)
	if err != nil {
		return err
	}
	if err := r.checkDestroyer(cfg, branch, o.Yes); err != nil {
		return err
	}
	origin, err := r.origin(ctx, branch)
	if err != nil {
		return err
	}
	work, err := r.openWork()
	if err != nil {
		return err
	}
	defer r.close(work)

	workspaces, _, err := r.loadWorkspaces(r.repo.Root, cfg, branch, toChange)
	if err != nil {
		return err
	}
	workspace, rep := workspaces[0], r.newReport(origin)
	rep.Units, err = r.destroyEnvironment(ctx, work, &copies{repo: r.repo, dir: work.Scratch()}, workspace, o.Yes, nil)
	if o.JSON {
		document, jsonErr := rep.JSON()
		r.console.Document(document)
		return errors.Join(err, jsonErr)
	}
	r.console.Destroyed(rep)
	switch {
	case err != nil:
	case len(rep.Units) > 0:
		r.console.Resultf("Nothing is left of %s.", workspace.Name)
	default:
		r.console.Resultf("Found nothing to destroy: the branch %s would have the workspace %s, and there is none.", branch, workspace.Name)
		if flow.IsReview(branch) || strings.HasPrefix(branch, "origin/") {
			r.console.Warn("--branch takes the branch's plain name, not a workspace or a remote's branch", "")
		}
	}
	return err
}

// destroyEnvironment removes a review workspace, and returns the units that it
// had. stillWanted, if given, can call that off once the workspace is ours.
func (r *Runner) destroyEnvironment(ctx context.Context, work *workdir.Dir, copies *copies, w *workspace, yes bool, stillWanted func() error) ([]report.Unit, error) {
	tasks, err := r.findEnvironment(ctx, work, copies, w)
	if err != nil {
		return nil, err
	}
	if len(tasks) > 0 && r.job == nil && !yes {
		for _, t := range tasks {
			r.console.Progressf("%s: %d in the state", t, t.state.Resources)
		}
		if err := r.confirm(ctx, "destroy", w.Name); err != nil {
			return nil, err
		}
	}
	if len(tasks) > 0 {
		release, err := r.takeLeases(ctx, work, "destroy", w)
		if err != nil {
			return nil, err
		}
		defer release()
		if stillWanted != nil {
			if err := stillWanted(); err != nil {
				return nil, err
			}
		}
		// Whoever had the workspace before us may have changed it.
		if tasks, err = r.findEnvironment(ctx, work, copies, w); err != nil {
			return nil, err
		}
	}
	for _, t := range tasks {
		l, err := t.readLedger(ctx)
		if err == nil {
			err = r.checkNoRescue(ctx, work, t.unit, l.Latest)
		}
		if err != nil {
			return nil, err
		}
	}
	shown, err := r.destroyUnits(ctx, work, tasks)
	if err != nil {
		return shown, err
	}
	return shown, r.removeWorkspace(ctx, work, w, tasks)
}

func (r *Runner) checkDestroyer(cfg *config.Config, branch string, yes bool) error {
	if cfg.LongLived(branch) {
		return fault.Refusef("%s owns the long-lived workspace %s, and tfrun destroys only review environments", branch, cfg.Owned(branch)[0].Name).
			Hintf("to remove resources there, delete them from their stack's files, then plan and apply")
	}
	return r.checkDestroyingJob(yes)
}

func (r *Runner) checkDestroyingJob(yes bool) error {
	switch {
	case r.job == nil:
		return nil
	case r.job.MergeRequest != nil && r.job.MergeRequest.Fork:
		return fault.Refusef("this is %s, which has no review environment", r.job.Describe()).
			Hintf("run it in a pipeline of the branch itself")
	case !r.job.Manual && !yes:
		return fault.Refusef("this job is not manual").Hintf("give the job `when: manual`, or pass --yes")
	}
	return nil
}

// destroyUnits stops at the first failure, since what is left may still need
// the units that come after.
func (r *Runner) destroyUnits(ctx context.Context, work *workdir.Dir, tasks []*task) (shown []report.Unit, err error) {
	for _, t := range tasks {
		if err != nil {
			shown = append(shown, report.Unit{Stack: t.path, Workspace: t.workspace, Status: report.Skipped, Outcome: report.NotRun})
			continue
		}
		event := r.newEvent(ctx, "destroy", t.workspace, t.path)
		destroyErr := cmp.Or(ctx.Err(), addEvent(ctx, t.records, event))
		if destroyErr == nil {
			destroyErr = r.destroyUnit(ctx, work, t)
		}
		if destroyErr != nil && fault.Hint(destroyErr) == "" {
			destroyErr = fault.Errorf("%w", destroyErr).Hintf("the state is kept; mend the cause, then destroy again")
		}
		t.problems, err = r.conclude("destroying", t.unit, t.said, destroyErr)
		if t.document == nil {
			t.err = err
		}
		u := t.report(r.secrets, t.config.AddressesOnly)
		event.Counts = &u.Counts
		r.endEvent(ctx, t.records, event, destroyErr)
		if u.Outcome = report.Destroyed; err != nil {
			u.Outcome = report.ApplyFailed
		}
		shown = append(shown, u)
	}
	return shown, err
}

func (t *task) holdsResources() bool { return t.state.Resources > 0 || t.state.Encrypted }

func (r *Runner) destroyUnit(ctx context.Context, work *workdir.Dir, t *task) error {
	if !t.holdsResources() {
		return nil
	}
	defer r.console.Step("Destroying "+t.String(), false)()
	return r.inSession(t.unit, t.engine, t.env, func(s *session) error {
		if err := r.initialise(ctx, s, true); err != nil {
			return err
		}
		if _, err := r.makePlan(ctx, s, t, terraform.PlanMode{Destroy: true}); err != nil || !t.changesSomething() {
			return err
		}
		if err := t.checkMaySave(ctx); err != nil {
			return err
		}
		return r.whenUnlocked(ctx, t.unit, func() error {
			out, left, err := r.applyPlanFile(ctx, work, s, t.state.Version)
			t.said = out.Diagnostics
			if err == nil {
				t.state = left
			}
			return err
		})
	})
}

// removeWorkspace deletes the emptied states, then the plans, and the records
// last, so that a run that dies here can be finished by the next.
func (r *Runner) removeWorkspace(ctx context.Context, work *workdir.Dir, w *workspace, tasks []*task) error {
	storages, err := r.storages(ctx, work, w)
	if err != nil {
		return err
	}
	places := []store.Store{store.Dir(work.Plans())}
	for _, s := range storages {
		places = append(places, s.records)
	}
	for _, t := range tasks {
		if err := r.whenUnlocked(ctx, t.unit, func() error { return r.removeState(ctx, t.unit, t.state.Version) }); err != nil {
			return fmt.Errorf("removing the state of %s: %w", t, err)
		}
	}
	for _, place := range places {
		entries, err := place.List(ctx, record.WorkspacePrefix(w.Name))
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if record.ParseKey(entry.Key).Lasting || entry.Key == record.LeaseKey(w.Name) {
				continue
			}
			if err := place.Delete(ctx, entry.Key, entry.Generation); err != nil {
				return err
			}
		}
	}
	return nil
}

// removeState deletes the very generation that it has seen to be empty. An
// encrypted state cannot be counted, so it must be the one that destroy emptied.
func (r *Runner) removeState(ctx context.Context, u *unit, emptied tfstate.Version) error {
	current, err := r.readState(ctx, u)
	if err != nil {
		return err
	}
	if current.Resources > 0 {
		return fault.Errorf("it holds resources again").Hintf("an apply ran meanwhile; destroy again")
	}
	if current.Encrypted && current.Version != emptied {
		return fault.Errorf("it has changed since it was emptied, and may hold resources again").Hintf("an apply may have run meanwhile; destroy again")
	}
	key := u.backend.StateKey(u.workspace)
	if current.generation != store.Absent {
		if err := u.states.Delete(ctx, key, current.generation); err != nil {
			return err
		}
	}
	if u.backend.Type == tfstate.Local {
		return os.RemoveAll(filepath.Dir(u.states.Name(key))) // the folder is the workspace
	}
	return nil
}
