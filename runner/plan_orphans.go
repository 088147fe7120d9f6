package runner

import (
	"context"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// findOrphans looks for the stacks that tfrun has applied, that still have
// resources, and that the code no longer has. No plan shows those, so deleting
// or renaming a stack's folder would otherwise look like no change.
//
// Those that tfrun.yaml retires get a task that plans their destruction, from
// the commit last applied. That plan goes through review and the button like
// any other. The rest are only reported.
func (r *Runner) findOrphans(ctx context.Context, work *workdir.Dir, copies *copies, s scope) (orphans []report.Orphan, retiring []*task, err error) {
	for _, w := range s.workspaces {
		if len(w.units) == 0 && w.Bucket == "" && w.Declared() && r.job != nil {
			return nil, nil, fault.Errorf("%s has no stack and no bucket, so its records cannot be found", w.Name).Hintf("set `bucket` in tfrun.yaml")
		}
		records, err := r.currentRecords(ctx, work, w)
		if err != nil {
			return nil, nil, err
		}
		byPath := w.unitsByPath()
		for _, known := range records {
			samePath := byPath[known.Stack]
			if known.Latest == nil || samePath != nil && (samePath.backend == known.Backend || samePath.broken != nil) {
				continue
			}
			left, err := r.readState(ctx, known.bare())
			if err != nil {
				return nil, nil, err
			}
			switch {
			case left.Resources == 0 && !left.Encrypted:
			case samePath != nil || !slices.Contains(w.config.Retire, known.Stack):
				orphans = append(orphans, report.Orphan{Stack: known.Stack, Workspace: w.Name, Resources: left.Resources})
			default:
				u, err := r.unitAt(ctx, copies, w, known.Stack, known.Backend, known.Latest.CodeCommits()...)
				if err != nil {
					return nil, nil, err
				}
				t := &task{unit: u, preview: s.preview, retire: true, reason: "it is retired"}
				if err := r.prepareTask(ctx, work, t); err != nil {
					return nil, nil, err
				}
				retiring = append(retiring, t)
			}
		}
	}
	// Each is destroyed before those it reads.
	sorted, _ := flow.Order(retiring, func(t, other *task) bool {
		return other.reads(t.unit) || other.config.Follows(other.workspace, t.workspace)
	})
	return orphans, sorted, nil
}
