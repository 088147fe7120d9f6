package runner

import (
	"context"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/usecase/operate"
)

// UnlockOptions are the options of [Runner.Unlock].
type UnlockOptions struct {
	// Branch defaults to the pipeline's, or else the checked-out one.
	Branch string
	// Force also releases locks whose holder may be alive, after asking.
	Force bool
	// Yes skips that question, and in CI stands in for a manual job.
	Yes bool
}

// Unlock releases those locks of a branch's workspaces whose job has ended. It
// is refused if any other is left.
func (r *Runner) Unlock(ctx context.Context, o UnlockOptions) error {
	return r.do(ctx, func(ctx context.Context, w *wiring) error {
		branch, cfg, err := r.chooseBranch(ctx, w.layouts, o.Branch)
		if err != nil {
			return err
		}
		if err := w.repairer().Unlock(ctx, operate.Repair{Branch: branch, Config: cfg, Override: o.Force, Yes: o.Yes}); err != nil {
			return err
		}
		return r.console.Show(report.Unlocked(branch), false)
	})
}

// RecoverOptions are the options of [Runner.Recover].
type RecoverOptions struct {
	// Branch defaults to the pipeline's, or else the checked-out one.
	Branch string
	// Identity is the path of the age key that opens a sealed state.
	Identity string
	// File, if set, is a rescued state that was copied out of its job by hand.
	File string
	// Discard gives the rescued states up, after asking, so that applies can go on.
	Discard bool
	// Yes skips that question, and in CI stands in for a manual job.
	Yes bool
}

// Recover uploads the states that an apply of the branch could not save. It
// never overwrites a newer state.
func (r *Runner) Recover(ctx context.Context, o RecoverOptions) error {
	return r.do(ctx, func(ctx context.Context, w *wiring) error {
		branch, cfg, err := r.chooseBranch(ctx, w.layouts, o.Branch)
		if err != nil {
			return err
		}
		repair := operate.Repair{Branch: branch, Config: cfg, Override: o.Discard, Yes: o.Yes}
		result, err := w.repairer().Recover(ctx, operate.Recovery{Repair: repair, Identity: o.Identity, File: o.File})
		return show(r.console, &result, false, err)
	})
}

// DismissOptions are the options of [Runner.Dismiss].
type DismissOptions struct {
	// Branch defaults to the pipeline's, or else the checked-out one.
	Branch string
	// Stack and Addresses, if set, are the only ones to dismiss.
	Stack     string
	Addresses []string
	// Yes skips the confirmation, and in CI stands in for a manual job.
	Yes bool
}

// Dismiss stops tfrun from reporting resources that an interrupted apply may
// have created outside the state. The history says who dismissed them.
func (r *Runner) Dismiss(ctx context.Context, o DismissOptions) error {
	return r.do(ctx, func(ctx context.Context, w *wiring) error {
		branch, cfg, err := r.chooseBranch(ctx, w.layouts, o.Branch)
		if err != nil {
			return err
		}
		repair := operate.Repair{Branch: branch, Config: cfg, Override: true, Yes: o.Yes}
		done, err := w.repairer().Dismiss(ctx, operate.Dismissal{Repair: repair, Stack: o.Stack, Addresses: o.Addresses})
		if err != nil && len(done) == 0 {
			return err
		}
		return show(r.console, &done, false, err)
	})
}
