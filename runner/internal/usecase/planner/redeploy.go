package planner

import (
	"context"
	"slices"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/service/redeploy"
)

// announceTimeout keeps a slow GitLab from holding the plan up.
const announceTimeout = 30 * time.Second

// announceRedeploys says what applying the plans would redeploy. Nothing here
// can fail the plan: a merge request's job may lack the rights to look.
func (p *Planner) announceRedeploys(ctx context.Context, scopes []*scope, outcomes []*outcome) (redeploys []report.Redeploy) {
	ctx, cancel := context.WithTimeout(ctx, announceTimeout)
	defer cancel()
	for _, s := range scopes {
		for _, w := range s.Workspaces {
			changes := slices.ContainsFunc(outcomes, func(o *outcome) bool { return o.unit.Workspace() == w.Name && o.hasChanges() })
			if changes && len(w.Redeploy) > 0 {
				redeploys = append(redeploys, p.Targets.Announce(ctx, w.Workspace, nil))
				continue
			}
			if pending, _ := redeploy.Open(ctx, p.Storage, s.purpose(), w); pending.IsPending() {
				shown := p.Targets.Announce(ctx, w.Workspace, pending.Done())
				shown.Earlier = true
				redeploys = append(redeploys, shown)
			}
		}
	}
	return redeploys
}
