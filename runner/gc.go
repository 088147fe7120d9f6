package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// GCOptions are the options of [Runner.GC].
type GCOptions struct {
	// DryRun shows what would be removed, and changes nothing.
	DryRun bool
	// Yes skips the confirmations, and in CI stands in for a manual job.
	Yes  bool
	JSON bool
}

// A verdict is what gc made of one review workspace.
type verdict struct {
	Workspace string `json:"workspace"`
	Branch    string `json:"branch"`
	// Result is kept, would-remove, removed or failed.
	Result string `json:"result"`
	Reason string `json:"reason"`
}

// GC destroys the review environments that are finished, and removes what
// planning left of them. It keeps any that it cannot prove is finished, and
// carries on past one that fails.
func (r *Runner) GC(ctx context.Context, o GCOptions) (err error) {
	ctx, end := r.begin(ctx)
	defer end(&err)
	cfg, err := r.config(r.repo.Root)
	if err != nil {
		return err
	}
	if !o.DryRun {
		if err := r.checkDestroyingJob(o.Yes); err != nil {
			return err
		}
	}
	work, err := r.openWork()
	if err != nil {
		return err
	}
	defer r.close(work)
	reviews, err := r.listReviews(ctx, work, cfg, toCollect)
	if err != nil {
		return err
	}

	copies := &copies{repo: r.repo, dir: work.Scratch()}
	verdicts := []verdict{}
	for _, v := range reviews {
		shown, collectErr := r.collect(ctx, work, copies, cfg, v, o)
		if collectErr != nil {
			shown.Result = "failed"
			// Not wrapped: others may have been removed, so this is no refusal.
			err = errors.Join(err, fault.Errorf("%s: %s", v.name, collectErr.Error()).Hintf("%s", fault.Hint(collectErr)))
		}
		verdicts = append(verdicts, shown)
	}
	if o.JSON {
		return errors.Join(err, r.printJSON(struct {
			Reviews []verdict `json:"reviews"`
		}{verdicts}))
	}
	if len(verdicts) == 0 {
		r.console.Resultf("There is no review environment.")
		return nil
	}
	rows := [][]string{{"Workspace", "Branch", "Result", "Why"}}
	for _, v := range verdicts {
		rows = append(rows, []string{v.Workspace, v.Branch, v.Result, v.Reason})
	}
	r.console.Table(rows)
	return err
}

func (r *Runner) collect(ctx context.Context, work *workdir.Dir, copies *copies, cfg *config.Config, v *review, o GCOptions) (verdict, error) {
	shown := verdict{Workspace: v.name, Branch: v.branch, Result: "kept"}
	if err := cmp.Or(ctx.Err(), v.unreadable); err != nil {
		shown.Reason = "it could not be checked"
		return shown, err
	}
	var finished bool
	if finished, shown.Reason = r.judge(ctx, cfg, v); !finished {
		return shown, nil
	}
	// Destroying the ones before it took time, and a review in use is not finished.
	unused := func() error { return r.checkUnused(ctx, v) }
	if err := unused(); errors.Is(err, errInUse) {
		shown.Reason = err.Error()
		return shown, nil
	} else if err != nil {
		return shown, err
	}
	if shown.Result = "would-remove"; o.DryRun {
		return shown, nil
	}
	workspaces, _, err := r.loadWorkspaces(r.repo.Root, cfg, v.branch, toCollect)
	if err != nil {
		return shown, err
	}
	if r.job == nil && !o.Yes {
		r.console.Progressf("%s is finished: %s.", v.name, shown.Reason)
	}
	shown.Result = "removed"
	if _, err = r.destroyEnvironment(ctx, work, copies, workspaces[0], o.Yes, unused); errors.Is(err, errNotConfirmed) {
		shown.Result, shown.Reason, err = "kept", "not confirmed", nil
	} else if errors.Is(err, errInUse) {
		shown.Result, shown.Reason, err = "kept", err.Error(), nil
	}
	return shown, err
}

// judge tells whether v is provably finished, and why or why not.
func (r *Runner) judge(ctx context.Context, cfg *config.Config, v *review) (finished bool, reason string) {
	if v.branch == "" || cfg.LongLived(v.branch) || flow.ReviewName(v.branch) != v.name {
		return false, "its records name no feature branch that it belongs to"
	}
	if expiry := v.expiry(cfg); !expiry.IsZero() && time.Now().After(expiry) {
		return true, "its time was up on " + expiry.Format(time.DateOnly)
	}

	client, project, err := r.ownProject(ctx)
	var fate gitlab.Fate
	if err == nil {
		fate, err = client.FateOf(ctx, project, v.branch)
	}
	switch {
	case err == nil && fate.State == "opened":
		return false, fmt.Sprintf("!%d is open", fate.IID)
	// A branch that was used again after its merge request ended is at work.
	case err == nil && fate.Ended.After(v.lastUsed()) && fate.Ended.After(v.planned):
		return true, fmt.Sprintf("!%d is %s", fate.IID, fate.State)
	case !v.pushed:
		return false, "only a laptop has used it"
	}

	tip, tipErr := r.branchTip(ctx, v.branch)
	switch {
	case tipErr != nil:
		return false, "cannot tell whether its branch exists: " + r.tokens.Text(tipErr.Error())
	case tip == "":
		return true, "its branch is gone"
	case err != nil:
		return false, "its branch exists, and its merge request could not be checked: " + r.tokens.Text(err.Error())
	}
	return false, "its branch exists, with no merge request ended since it was used"
}

var errInUse = errors.New("it is in use right now")

// checkUnused gives errInUse for a review that is locked, or was applied since it was listed.
func (r *Runner) checkUnused(ctx context.Context, v *review) error {
	for _, known := range v.units {
		u := known.bare()
		now, ledgerErr := u.readLedger(ctx)
		lock, lockErr := u.readLock(ctx)
		if err := cmp.Or(ledgerErr, lockErr); err != nil {
			return err
		}
		if now.LatestPlan() != known.LatestPlan() || lock != nil && r.deadClaims(ctx, u, lock) == nil {
			return errInUse
		}
	}
	return nil
}
