package planner

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/plan"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/service/related"
)

// What this file adds to a report informs, and decides nothing. So each failure is only a warning.

// mergedChanges returns the previews of a merge that have changes.
func mergedChanges(outcomes []*outcome) []*outcome {
	return slices.DeleteFunc(slices.Clone(outcomes), func(o *outcome) bool { return o.scope.merge == nil || !o.hasChanges() || o.retire })
}

// findWaiting sets each outcome's waiting addresses.
func (p *Planner) findWaiting(ctx context.Context, req Request, work workload, outcomes []*outcome) {
	outcomes = mergedChanges(outcomes)
	if len(outcomes) == 0 || !req.Repair.IsZero() || ctx.Err() != nil {
		return
	}
	var previews []related.Previewed
	for _, o := range outcomes {
		previewed := related.Previewed{Job: o.job, Outline: o.plan.Document.Outline(), Matched: o.matched}
		if !o.provisional {
			previewed.Fingerprint = o.fingerprint
		}
		previews = append(previews, previewed)
	}
	target := related.Target{Branch: work.into, Rules: work.rules.Digest, Executor: p.Executor, Log: p.Log, Parallelism: req.Parallelism}
	waiting, err := p.Related.Waiting(ctx, target, previews)
	if err != nil {
		p.Log.Warn(fmt.Errorf("could not tell which changes %s has already: %w", work.into, err))
	}
	for i, o := range outcomes {
		o.waiting = waiting[i]
	}
}

// markWaiting marks the changes at the addresses, which are not masked.
func markWaiting(changes []plan.Change, addresses []string, masks *report.Masks) {
	waiting := map[string]bool{}
	for _, address := range addresses {
		waiting[masks.Address(address)] = true
	}
	for i, c := range changes {
		changes[i].Waiting = waiting[c.Address]
	}
}

// changesToCompare returns what the run's own merge request changes, less what its target has already.
func (p *Planner) changesToCompare(into string, outcomes []*outcome) related.Changes {
	if into != p.Run.Facts().Target() {
		return nil
	}
	own := related.Changes{}
	for _, o := range mergedChanges(outcomes) {
		addresses := o.plan.Document.Outline().Resources(o.waiting)
		if len(addresses) == 0 {
			continue
		}
		w := o.scope.Workspace(o.unit.Workspace())
		if own[w] == nil {
			own[w] = map[string][]string{}
		}
		own[w][o.unit.Path()] = addresses
	}
	return own
}

func (p *Planner) findNeighbours(ctx context.Context, own related.Changes) []report.Neighbour {
	neighbours, err := p.Related.Neighbours(ctx, own)
	if err != nil {
		p.Log.Warn(fmt.Errorf("could not compare with the other open merge requests: %w", err))
	}
	return neighbours
}

// findCarried is for a promotion's pipeline, before the merge or after it.
func (p *Planner) findCarried(ctx context.Context, origin record.Origin, js judgements) *report.Promotion {
	j, isPromotion := js.ofPromotion(origin)
	if !isPromotion {
		return nil
	}
	carried, err := p.carriedTo(ctx, origin, j)
	if err != nil {
		p.Log.Warn(fmt.Errorf("could not list what the promotion carries: %w", err))
	}
	return carried
}

// ofPromotion returns the first whose workspace the pipeline promotes a commit to.
func (js judgements) ofPromotion(origin record.Origin) (_ judgement, found bool) {
	if origin.Pipeline == 0 {
		return judgement{}, false
	}
	for _, j := range js {
		w := j.scope.Workspace(j.workspace)
		source := w.Config.SourceBranch(w.Workspace)
		if source != "" && (j.scope.merge == nil || origin.Branch == source) {
			return j, true
		}
	}
	return judgement{}, false
}

func (p *Planner) carriedTo(ctx context.Context, origin record.Origin, j judgement) (*report.Promotion, error) {
	w, merge := j.scope.Workspace(j.workspace), j.scope.merge
	last, err := p.Gates.LastAccepted(ctx, j.scope.purpose(), w)
	if err != nil {
		return nil, err
	}
	promotion := related.Promotion{To: w, Purpose: j.scope.purpose(), Commit: origin.SourceCommit, Last: last}
	if merge != nil {
		promotion.Base = merge.TargetTip
	}
	for _, v := range j.verdicts {
		promotion.Commit = cmp.Or(v.Promoted, promotion.Commit) // a squash has none of the source's commits
	}
	return p.Related.Carried(ctx, promotion)
}
