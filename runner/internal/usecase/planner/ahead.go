package planner

import (
	"context"
	"slices"
	"sync"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
)

// startLoadingTarget parses the code of a merge's target, which [Planner.findWaiting] compares with.
// That is best done while the records are read, when the CPU has nothing else to do.
func (p *Planner) startLoadingTarget(ctx context.Context, into string, ahead *sync.WaitGroup) {
	if into == "" {
		return
	}
	if root, _, err := p.Copies.OfBranch(ctx, into); err == nil { // findWaiting reports the error
		ahead.Go(func() { p.Related.LoadTargetAhead(root, into) })
	}
}

// lookAhead asks git, GitLab and the records all that the report needs and the plans do not decide.
// It runs beside the engines. It returns what a merge would promote, if anything.
func (p *Planner) lookAhead(ctx context.Context, origin record.Origin, work workload) *report.Promotion {
	toJudge := work.toJudge()
	merged := slices.DeleteFunc(slices.Clone(toJudge), func(j judgement) bool { return j.scope.merge == nil })

	// The gates may fetch, and two fetches must not run at once. So only the requests to GitLab run beside them.
	var beside sync.WaitGroup
	if _, isPromotion := merged.ofPromotion(origin); isPromotion {
		beside.Go(func() { p.Related.AskAheadOfCarried(ctx) })
	}
	for _, j := range toJudge {
		w := j.scope.Workspace(j.workspace)
		if change, settings, isCommit := work.changeOf(origin, j.scope, w); isCommit {
			p.Gates.LookAhead(ctx, change, w, settings)
		}
	}
	beside.Wait()
	return p.findCarried(ctx, origin, merged)
}

// toJudge returns a judgement, with no verdicts yet, for each workspace in which this job plans a unit.
func (work workload) toJudge() (js judgements) {
	for _, s := range work.scopes {
		for _, w := range s.Workspaces {
			isPlanned := func(t *readyTask) bool { return t.scope == s && t.unit.Workspace() == w.Name && !t.borrowed }
			if slices.ContainsFunc(work.tasks, isPlanned) {
				js = append(js, judgement{scope: s, workspace: w.Name})
			}
		}
	}
	return js
}
