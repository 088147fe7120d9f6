package runner

import (
	"context"

	"gitlab.com/tfrun/tfrun/runner/internal/usecase/review"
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
func (r *Runner) Destroy(ctx context.Context, o DestroyOptions) error {
	return r.do(ctx, func(ctx context.Context, w *wiring) error {
		branch, cfg, err := r.chooseBranch(ctx, w.layouts, o.Branch)
		if err != nil {
			return err
		}
		result, err := w.remover().Destroy(ctx, cfg, branch, o.Yes)
		return show(r.console, result, o.JSON, err)
	})
}

// GCOptions are the options of [Runner.GC].
type GCOptions struct {
	// DryRun shows what would be removed, and changes nothing.
	DryRun bool
	// Yes skips the confirmations, and in CI stands in for a manual job.
	Yes  bool
	JSON bool
}

// GC destroys the review environments that are finished, and removes what
// planning left of them. It keeps any that it cannot prove is finished, and
// carries on past one that fails.
func (r *Runner) GC(ctx context.Context, o GCOptions) error {
	return r.do(ctx, func(ctx context.Context, w *wiring) error {
		cfg, err := w.layouts.LoadConfig(r.repo.Root)
		if err != nil {
			return err
		}
		result, err := w.remover().Collect(ctx, cfg, review.CollectRequest{DryRun: o.DryRun, Yes: o.Yes})
		return show(r.console, result, o.JSON, err)
	})
}
