package planner

import (
	"context"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
)

// lookAhead asks git, GitLab and the records all that the report needs and the plans do not decide.
// It runs beside the engines. It returns what a merge would promote, if anything.
func (p *Planner) lookAhead(ctx context.Context, origin record.Origin, work workload) *report.Promotion {
	var merged judgements
	for _, s := range work.scopes {
		for _, w := range s.Workspaces {
			isPlanned := func(t *readyTask) bool { return t.scope == s && t.unit.Workspace() == w.Name && !t.borrowed }
			if !slices.ContainsFunc(work.tasks, isPlanned) {
				continue
			}
			if change, settings, isCommit := work.changeOf(origin, s, w); isCommit {
				p.Gates.LookAhead(ctx, change, w, settings)
			}
			if s.merge != nil {
				merged = append(merged, judgement{scope: s, workspace: w.Name})
			}
		}
	}
	return p.findCarried(ctx, origin, merged)
}
