package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// judgeWithinBranch is for a source on w's own branch. The gate is open once all of the source is up to date with the commit.
func (g promotionGate) judgeWithinBranch(ctx context.Context, w *layout.Workspace, plans []Plan, source config.Workspace) Verdict {
	promoted, err := g.traceIntoBranch(ctx, w, source)
	if err != nil {
		return verdictOf(promotionName, w.Name, "", err)
	}
	if g.change.Merging {
		message := fmt.Sprintf("after the merge, it opens once %s has applied the commit", source.Name)
		return Verdict{Gate: promotionName, Workspace: w.Name, Status: report.Later, Message: message}
	}
	trial, err := g.checkSourceIsCurrent(ctx, w, plans, source)
	if errors.As(err, &finding{}) {
		remedy := fmt.Sprintf("apply %s first, with its manual job or `tfrun apply --workspace %s`, and then apply %s", source.Name, source.Name, w.Name)
		verdict := verdictOf(promotionName, w.Name, "", shutf(remedy, "%s", err))
		verdict.Awaits = source.Name
		return verdict
	}
	message := fmt.Sprintf("%s is up to date with commit %.8s", source.Name, g.change.Commit)
	if !trial.complete() {
		message += ", " + trial.describe()
	}
	verdict := verdictOf(promotionName, w.Name, message, err)
	if err == nil {
		verdict.Promoted, verdict.Unchecked = promoted, !trial.complete()
	}
	return verdict
}

// traceIntoBranch is for a chain that starts on another branch, and returns that branch's commit.
// A stray commit that changes only w's files leaves the source up to date, so the source's own gate cannot stop it.
func (g promotionGate) traceIntoBranch(ctx context.Context, w *layout.Workspace, source config.Workspace) (string, error) {
	from := w.Config.SourceBranch(source)
	if from == "" {
		return "", nil
	}
	promoted, err := g.trace(ctx, w, from)
	if err != nil {
		return "", g.explain(err, w, from)
	}
	return promoted, nil
}

func (g promotionGate) checkSourceIsCurrent(ctx context.Context, w *layout.Workspace, plans []Plan, source config.Workspace) (trial, error) {
	sources, err := g.loadSources(w.Root, w, []config.Workspace{source})
	if err != nil {
		return trial{}, err
	}
	access, diffs := g.storage.As(g.change.purpose(), w.Config, w.Name), newDiffs(g.copies, g.change.Commit)
	var units []storage.Unit
	for _, u := range sources[0].Units {
		opened, err := openSource(ctx, access, u)
		if err != nil {
			return trial{}, err
		}
		units = append(units, opened)
	}
	if _, err := firstBehind(ctx, units, diffs); err != nil {
		return trial{}, err
	}
	runs, err := g.checkSourceHasRun(ctx, w, sources, diffs)
	if err != nil {
		return trial{}, err
	}
	return runs.trialOf(ctx, plans)
}

func openSource(ctx context.Context, access storage.Access, u *layout.Unit) (storage.Unit, error) {
	if u.Err() != nil {
		return storage.Unit{}, fmt.Errorf("reading %s: %w", u, u.Err())
	}
	return access.Unit(ctx, u)
}

// firstBehind returns the first unit that did not last run with the inputs that it has at the commit, and why.
// An earlier run will not do, since a revert has yet to be applied too. The error is nil if there is no such unit.
func firstBehind(ctx context.Context, units []storage.Unit, commit diffsFrom) (storage.Unit, error) {
	known, errs := make([]record.Sync, len(units)), make([]error, len(units))
	_ = flow.Each(units, store.RequestsAtOnce, func(i int, u storage.Unit) error { // each error is kept with its unit
		known[i], errs[i] = lastMatched(ctx, u)
		return nil
	})
	for i, u := range units {
		if errs[i] != nil {
			return u, errs[i]
		}
		if err := checkMatches(ctx, u, known[i], commit); err != nil {
			return u, err
		}
	}
	return storage.Unit{}, nil
}

// lastMatched returns the commits that u matches now. It refuses if its latest apply left work to do.
func lastMatched(ctx context.Context, u storage.Unit) (known record.Sync, err error) {
	entry, err := u.Records.Read(ctx)
	if err != nil {
		return known, err
	}
	if entry.Record.Unfinished() {
		return known, shutf("", "the latest apply of %s is running or has failed", u)
	}
	if entry.Record.PartlyApplied() {
		return known, shutf("", "the latest apply of %s was a repair, which left the rest of its commit unapplied", u)
	}
	known, err = u.Records.Sync(ctx)
	if err != nil {
		return known, err
	}
	// A job can die before it records that it is in sync, and a skipped unit never does.
	applied, earlier := entry.Record.Applied, known.Commits
	known.Commits = earlier[:min(len(earlier), 1)]
	if applied != nil && applied.RetiredFrom == "" && !slices.Contains(earlier, applied.Commit) {
		known.Commits = slices.Concat([]string{applied.Commit}, known.Commits)
	}
	return known, nil
}

// CheckApplied refuses unless each unit is up to date with the commit. It is for
// the upstreams that another job applies. That order is no gate, so nothing overrides it.
func (k *Keeper) CheckApplied(ctx context.Context, commit string, units []storage.Unit) error {
	u, err := firstBehind(ctx, units, newDiffs(k.Copies, commit))
	switch {
	case err == nil:
		return nil
	case errors.As(err, &finding{}):
		return NotAppliedYet(u.Workspace(), fault.Opaque(err))
	}
	return fault.Refusef("cannot check that %s has been applied first: %w", u, err).Hintf("let this job read the records of %s", u.Workspace())
}

// NotAppliedYet refuses an apply that would get ahead of the workspace.
func NotAppliedYet(workspace string, why error) error {
	return fault.Refusef("%s must be applied first: %w", workspace, why).
		Hintf("run the manual job of %s, or `tfrun apply --workspace %s`, and then apply here again", workspace, workspace)
}

// WhileApplying returns the verdicts for an apply that also covers the workspaces named.
// It stops before a workspace that is promoted from one of them, so that someone can look at the source.
func (vs Verdicts) WhileApplying(workspaces []string) Verdicts {
	reworded := slices.Clone(vs)
	for i, v := range vs {
		if slices.Contains(workspaces, v.Awaits) {
			reworded[i].Reason = fault.Errorf("%s had not applied this commit when the apply began", v.Awaits).
				Hintf("once %s is applied and looks right, run the same apply again for %s", v.Awaits, v.Workspace)
		}
	}
	return reworded
}
