package runner

import (
	"cmp"
	"context"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
)

// showGates puts each workspace's gates in the report.
func (p *planning) showGates(ctx context.Context) {
	for _, s := range p.scopes {
		merging := s.merge != ""
		g := p.newGatekeeper(ctx, p.work, p.copies, s.workspaces[0].Branch, cmp.Or(s.merge, p.origin.Commit), merging)
		for _, w := range s.workspaces {
			var plans []judged
			for i, t := range p.tasks {
				if t.workspace == w.Name && t.preview == s.preview {
					plans = append(plans, judged{&p.rep.Units[i], t.document, t.policyErr, t.lastRead.triedCommit()})
				}
			}
			switch {
			case len(plans) == 0:
				continue
			case merging:
				p.rep.Gates = append(p.rep.Gates, g.judge(ctx, w, p.book.settingsOf(w), plans)...)
			case s.preview:
				p.rep.Gates = append(p.rep.Gates, p.policyVerdict(w.Name, plans)...) // the others are about a commit
			default:
				p.rep.Gates = append(p.rep.Gates, g.judge(ctx, w, gatesOf(w.Workspace), plans)...)
			}
			if (merging || s.unplannable != nil) && p.isReviewOf(w) {
				if err := g.recordPreview(ctx, w, p.origin, plans); err != nil {
					p.console.Warn("could not record the preview of "+w.Name+", so its plan will not be compared with this one: "+p.tokens.Text(err.Error()), fault.Hint(err))
				}
			}
		}
	}
}

// mergeDenial refuses a merge that policy stops. A branch's own plan succeeds
// whatever its gates say, or there would be no button to break the glass with.
func mergeDenial(rep *report.Report) error {
	if rep.Into == "" {
		return nil
	}
	return refusal(slices.DeleteFunc(slices.Clone(rep.Gates), func(g report.Gate) bool { return g.Name != policyGate }))
}

// isReviewOf tells whether this job's note is what reviewers see of a change to w.
func (r *Runner) isReviewOf(w *workspace) bool {
	return r.job != nil && r.job.MergeRequest != nil && !r.inMergeTrain() && r.job.MergeRequest.Target == w.Branch && w.config.LongLived(w.Branch)
}

func (r *Runner) inMergeTrain() bool {
	return r.job != nil && r.job.MergeRequest != nil && r.job.MergeRequest.Train
}

// settingsOf returns the stricter of w's gates and those that the book's branch gives it.
func (b *rulebook) settingsOf(w *workspace) record.Gates {
	settings := gatesOf(w.Workspace)
	for _, other := range cmp.Or(b.config, w.config).Workspaces {
		if other.Name == w.Name {
			settings = settings.And(gatesOf(other))
		}
	}
	return settings
}
