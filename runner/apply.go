package runner

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/plan"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// ApplyOptions are the options of [Runner.Apply].
type ApplyOptions struct {
	// Branch defaults to the pipeline's, or else the checked-out one.
	Branch string
	// Yes skips the confirmation outside CI. It never replaces the manual job.
	Yes bool
	// BreakGlass is the reason for an emergency apply. It passes the gates, is
	// recorded and reported, and never passes a check that the plan is the saved one.
	BreakGlass string
	// Parallelism is how many units run at once. It defaults to what the machine can carry.
	Parallelism int
	JSON        bool

	bootstrap bool
}

// A step is the applying of one unit's saved plan.
type step struct {
	*unit
	pin record.Pin
	// origin is the run that saved the plan.
	origin record.Origin
	ledger ledger
	// upstreams are the steps that it waits for.
	upstreams []*step
	// debt is nil in a workspace that redeploys nothing.
	debt *debt
	// shown is the unit's entry in the report.
	shown *report.Unit
	// saved and engine are set once the plan has passed its checks.
	saved  *record.SavedPlan
	engine terraform.Engine
	// lateGate is the policy gate, if it was shut for the plan made again.
	lateGate *report.Gate
	// matched is the generation of the state that the plan starts from, and then of the one that it leaves.
	matched store.Generation
	// document is the saved plan's, or nil if that is empty.
	document *plan.Document
}

func (s *step) done() bool { return s.shown.Outcome == report.Applied }

// An application is one run of [Runner.Apply].
type application struct {
	*Runner
	work       *workdir.Dir
	copies     *copies
	origin     record.Origin
	rep        *report.Report
	workspaces []*workspace
	steps      []*step

	keeper *gatekeeper
	book   *rulebook
	// refusals are those of the workspaces whose gates are shut.
	refusals []error
}

// pendingIn returns the steps of the workspaces that are not applied yet.
func (a *application) pendingIn(workspaces ...*workspace) []*step {
	return slices.DeleteFunc(slices.Clone(a.steps), func(s *step) bool {
		return s.done() || !slices.ContainsFunc(workspaces, func(w *workspace) bool { return w.Name == s.workspace })
	})
}

// Apply applies the plans that the last [Runner.Plan] of this pipeline or
// checkout saved. It checks every one of them before it applies the first.
// A workspace whose gate is shut is refused, and those that do not come after
// it are applied all the same.
//
// Each workspace whose units all succeed then has its services redeployed, if
// this apply or an earlier one left that owed.
//
// A plan is applied at most once. Repeating the latest apply succeeds, and
// does only what is left of it.
func (r *Runner) Apply(ctx context.Context, o ApplyOptions) (err error) {
	ctx, end := r.begin(ctx)
	defer end(&err)
	if o.BreakGlass != "" && strings.TrimSpace(o.BreakGlass) == "" {
		return fault.Errorf("--break-glass needs a reason").Hintf("say what the emergency is; the note and the history will show it")
	}
	branch, cfg, err := r.mapping(ctx, o.Branch)
	if err != nil {
		return err
	}
	parallelism, err := r.parallelism(o.Parallelism)
	if err != nil {
		return err
	}
	if err := r.checkButton(cfg, branch); err != nil {
		return err
	}
	work, err := r.openWork()
	if err != nil {
		return err
	}
	defer r.close(work)

	// Refusals up to here leave the note alone: it may show this plan's apply.
	manifest, rep, err := r.readPlanArtifacts(work, branch)
	if err != nil {
		return err
	}
	origin := manifest.Origin
	workspaces, units, err := r.loadWorkspaces(r.repo.Root, cfg, branch, toChange)
	if err != nil {
		return err
	}
	copies := &copies{repo: r.repo, dir: work.Scratch()}
	steps, err := r.loadSteps(ctx, work, copies, manifest, rep, workspaces, units)
	if err != nil {
		return err
	}
	release, err := r.takeLeases(ctx, work, "apply", slices.DeleteFunc(slices.Clone(workspaces), func(w *workspace) bool {
		return !slices.ContainsFunc(steps, func(s *step) bool { return s.workspace == w.Name })
	})...)
	if err != nil {
		return err
	}
	defer release()
	if err := forEach(steps, func(s *step) error { return r.checkHistory(ctx, work, s.origin, s) }); err != nil {
		return err
	}
	debts, err := r.attachDebts(ctx, work, workspaces, steps)
	if err != nil {
		return err
	}
	rep.Apply = &report.Apply{Outcome: report.Applied, Presser: r.presser(o.BreakGlass)}
	rep.Apply.Bootstrap = o.bootstrap
	a := &application{Runner: r, work: work, copies: copies, origin: origin, rep: rep, workspaces: workspaces, steps: steps}
	a.keeper = r.newGatekeeper(ctx, work, copies, branch, origin.Commit, false)
	var open []*workspace
	if len(a.pendingIn(workspaces...)) == 0 && len(steps) > 0 {
		rep.Apply.Presser = steps[len(steps)-1].ledger.Latest.Presser
		r.console.Progressf("These plans were already applied by %s, so there is nothing to apply.", rep.Apply.By)
		a.warnOfOutdatedButton(ctx)
	} else if open, err = a.clear(ctx, o.Yes); err != nil {
		rep.Apply.Error = r.problem(err)
	} else {
		err = gravest(append(a.refusals, a.runSteps(ctx, open, parallelism))...)
	}

	release() // a redeploy can be long, and keeps its own record

	if errors.Is(err, ErrRefused) {
		rep.Apply.Outcome = report.Refused
	} else if err != nil {
		rep.Apply.Outcome = report.ApplyFailed
	}
	if !o.JSON && rep.Apply.Error == nil {
		r.console.Summary(rep)
		r.console.Gates(rep)
		r.console.Waits(rep)
	}
	if rep.Apply.Outcome != report.Refused || rep.Apply.Error == nil && rep.Has(report.Applied) {
		err = gravest(err, r.redeployAfterApply(ctx, work, origin, rep, debts))
		if !o.JSON {
			r.console.Redeploys(rep.Redeploys)
		}
	}
	return errors.Join(err, r.publish(ctx, work, rep, o.JSON))
}

func (r *Runner) presser(breakGlass string) record.Presser {
	p := record.Presser{By: r.user(), At: time.Now().UTC(), BreakGlass: r.secrets.Text(breakGlass)}
	if r.job != nil {
		p.Job, p.JobURL = r.job.ID, r.job.URL
	}
	return p
}

// clear checks that each pending plan is the saved one, and returns the
// workspaces that get past their gates and, outside CI, past the user.
func (a *application) clear(ctx context.Context, yes bool) ([]*workspace, error) {
	if err := a.checkCommit(ctx, a.origin); err != nil {
		return nil, err
	}
	if err := a.checkPlans(ctx); err != nil {
		return nil, err
	}
	if err := a.warnOfDifferences(ctx); err != nil {
		return nil, err
	}
	open := a.passGates(ctx)
	if ctx.Err() != nil {
		return nil, terraform.ErrInterrupted // and not refused, whatever the gates made of that
	}
	a.rep.Apply.BreakGlass = a.secrets.Text(a.rep.Apply.BreakGlass) // the plans' secrets are known now
	changing := slices.DeleteFunc(slices.Clone(open), func(w *workspace) bool {
		return !slices.ContainsFunc(a.pendingIn(w), func(s *step) bool { return s.saved.HasChanges })
	})
	if len(changing) > 0 && flow.IsReview(changing[0].Name) {
		if err := a.checkRoomForReview(ctx, a.work, changing[0].config, changing[0].Name); err != nil {
			return nil, err
		}
	}
	if a.job == nil && !yes && len(changing) > 0 {
		if err := a.ask(ctx, changing); err != nil {
			return nil, err
		}
	}
	for _, w := range open {
		if err := a.admit(ctx, w); err != nil {
			return nil, err
		}
	}
	return open, nil
}

func (a *application) ask(ctx context.Context, workspaces []*workspace) error {
	for _, s := range a.pendingIn(workspaces...) {
		a.console.Progressf("%s: %s", s, s.shown.Summary())
	}
	for _, w := range workspaces {
		if err := a.confirm(ctx, "apply to", w.Name); err != nil {
			return err
		}
	}
	// The question may have stood open for long.
	return a.checkCommit(ctx, a.origin)
}
