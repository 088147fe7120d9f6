package operate

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/plan"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
	"gitlab.com/tfrun/tfrun/runner/internal/model/checkout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/ci"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
	"gitlab.com/tfrun/tfrun/runner/internal/service/unitrun"
)

// A DriftChecker compares the cloud with the commits last applied. It takes no lock and writes no state.
type DriftChecker struct {
	Run      ci.Run
	Layouts  *layout.Loader
	Copies   *checkout.Copies
	Storage  *storage.Opener
	Executor *unitrun.Executor
	Log      *report.Log
	Masks    *report.Masks
}

// A DriftRequest limits a check to one branch, or to one workspace. Empty, it asks for every long-lived one.
type DriftRequest struct {
	Branch, Workspace string
}

func (r DriftRequest) branches(cfg *config.Config) ([]string, error) {
	switch {
	case r.Branch != "" && !cfg.LongLived(r.Branch):
		return nil, fault.Errorf("%s owns no long-lived workspace", r.Branch).Hintf("%s", config.Suggest(r.Branch, cfg.Branches()))
	case r.Branch != "" && r.Workspace != "":
		return []string{r.Branch}, cfg.CheckOwned(r.Branch, r.Workspace)
	case r.Branch != "":
		return []string{r.Branch}, nil
	case r.Workspace != "":
		w, err := cfg.Named(r.Workspace)
		return []string{w.Branch}, err
	}
	return cfg.Branches(), nil
}

// Check checks the request's workspaces. It may return a result along with an error.
func (c *DriftChecker) Check(ctx context.Context, cfg *config.Config, req DriftRequest) (*report.Drifts, error) {
	branches, err := req.branches(cfg)
	if err != nil {
		return nil, err
	}
	drifts := &report.Drifts{Workspaces: []report.Drift{}}
	var errs []error
	for _, branch := range branches {
		workspaces, tip, err := c.loadTip(ctx, cfg, branch)
		errs = append(errs, err)
		for _, w := range workspaces {
			if req.Workspace != "" && req.Workspace != w.Name {
				continue
			}
			units, err := c.checkWorkspace(ctx, w, tip)
			errs = append(errs, err)
			if units != nil {
				drifts.Workspaces = append(drifts.Workspaces, report.Drift{Workspace: w.Name, Branch: w.Branch, Units: units})
			}
		}
	}
	return drifts, errors.Join(errs...)
}

// loadTip returns the workspaces that branch has at its tip, and that commit.
func (c *DriftChecker) loadTip(ctx context.Context, own *config.Config, branch string) ([]*layout.Workspace, string, error) {
	root, tip, err := c.Copies.OfBranch(ctx, branch)
	if err != nil {
		return nil, "", err
	}
	cfg, err := c.Layouts.LoadConfig(root)
	if err != nil {
		return nil, "", fmt.Errorf("on %s: %w", branch, err)
	}
	cfg.Identity, cfg.AddressesOnly = own.Identity, own.AddressesOnly || cfg.AddressesOnly
	if !cfg.LongLived(branch) {
		cfg = own // tfrun.yaml has not reached that branch yet
	}
	loaded, err := c.Layouts.Branch(root, cfg, branch)
	return loaded.Workspaces, tip, err
}

func (c *DriftChecker) checkWorkspace(ctx context.Context, w *layout.Workspace, tip string) (units []report.DriftUnit, err error) {
	opened, err := c.Storage.Workspace(ctx, storage.ToInspect, w)
	if err != nil {
		return nil, err
	}
	applied, err := opened.CurrentUnits(ctx, c.Layouts)
	if err != nil {
		return nil, err
	}
	applied = slices.DeleteFunc(applied, func(u storage.Recorded) bool { return u.Record.Latest == nil || u.Record.Retired() || u.TakenOver })

	var errs []error
	for _, u := range applied {
		checked, err := c.checkUnit(ctx, w, u, tip)
		units, errs = append(units, checked), append(errs, err)
	}
	for _, u := range w.Units {
		if !slices.ContainsFunc(applied, func(r storage.Recorded) bool { return r.Path() == u.Path() }) {
			units = append(units, report.DriftUnit{Unit: notCompared(u, "tfrun has never applied it"), Pending: true})
		}
	}
	return units, errors.Join(errs...)
}

func notCompared(u report.Named, reason string) report.Unit {
	return report.Unit{Stack: u.Path(), Workspace: u.Workspace(), Preview: true, Status: report.Skipped, Reason: reason}
}

func (c *DriftChecker) checkUnit(ctx context.Context, w *layout.Workspace, known storage.Recorded, tip string) (report.DriftUnit, error) {
	latest := known.Record.Latest
	if known.Record.Unfinished() {
		// The cloud is between two commits, and matches neither.
		return report.DriftUnit{Unit: notCompared(known, "its latest apply has not succeeded"), Commit: latest.Commit, Pending: true}, nil
	}
	if known.Record.PartlyApplied() {
		return report.DriftUnit{Unit: notCompared(known, "its latest apply was of part of a commit"), Commit: latest.Commit, Pending: true}, nil
	}
	applied, err := c.Copies.UnitAt(ctx, c.Layouts, w, known.Path(), known.Backend(), latest.CodeCommits()...)
	if err != nil {
		applied = known.Broken(err)
	}
	preview, err := c.preview(ctx, applied)
	checked := report.DriftUnit{Unit: preview, Commit: latest.Commit, Drift: preview.Status == report.Changes}
	if err != nil {
		return checked, err
	}

	// An apply that began meanwhile would look like drift.
	if now, err := known.Records.Read(ctx); err != nil || now.Record.LatestPlan() != latest.Plan {
		return report.DriftUnit{Unit: notCompared(known, "it was applied while being checked"), Commit: latest.Commit}, err
	}
	if checked.Drift {
		c.markDrifted(ctx, known)
	}
	// Whatever the tip would do beyond undoing the drift is pending.
	if atTip := w.Unit(known.Path()); atTip != nil && !c.Copies.Repo.SameFiles(ctx, applied.Commit(), tip) {
		ofTip, err := c.preview(ctx, atTip)
		checked.Pending = err != nil || !reflect.DeepEqual(withoutReads(ofTip.Changes), withoutReads(preview.Changes))
	}
	return checked, nil
}

// markDrifted has the next plan cover the unit. For an account that may only read, the issue does that.
func (c *DriftChecker) markDrifted(ctx context.Context, u storage.Recorded) {
	if err := u.Records.MarkDrifted(ctx); err != nil && !errors.Is(err, store.ErrDenied) {
		c.Log.Warn(fmt.Errorf("could not record that %s has drifted: %w", u, err))
	}
}

// withoutReads drops the data sources, which change nothing and may answer differently each time.
func withoutReads(changes []plan.Change) (rest []plan.Change) {
	for _, c := range changes {
		if c.Action != plan.Read {
			rest = append(rest, c)
		}
	}
	return rest
}

func (c *DriftChecker) preview(ctx context.Context, u *layout.Unit) (report.Unit, error) {
	made, err := c.plan(ctx, u)
	problems, err := unitrun.Conclude(c.Log, report.Previewing, u, made.Diagnostics, err)
	addressesOnly := u.Config().AddressesOnly

	shown := report.Unit{Stack: u.Path(), Workspace: u.Workspace(), Status: report.Failed}
	if err == nil {
		shown = c.Masks.Planned(u, made.Document, made.HasChanges(), addressesOnly)
	}
	shown.Preview, shown.Problems = true, problems
	if addressesOnly {
		shown.Problems = report.WithoutValues(problems)
	}
	return shown, err
}

func (c *DriftChecker) plan(ctx context.Context, u *layout.Unit) (unitrun.Plan, error) {
	opened, err := c.Storage.Unit(ctx, storage.ToInspect, u)
	if err != nil {
		return unitrun.Plan{}, err
	}
	job, err := c.Executor.Prepare(ctx, opened)
	if err != nil {
		return unitrun.Plan{}, err
	}
	if ctx.Err() != nil {
		return unitrun.Plan{}, terraform.ErrInterrupted
	}
	defer c.Log.Begin(report.Work{Doing: report.Previewing, Unit: u, Commit: u.Commit()})()
	return c.Executor.Preview(ctx, job, unitrun.PlanOptions{})
}

// KeepIssues opens, updates or closes each workspace's issue. It leaves one alone
// when the workspace is known neither to have drifted nor to be clean. The issue
// is how people hear of drift, so failing to write it is an error.
func (c *DriftChecker) KeepIssues(ctx context.Context, drifts *report.Drifts) error {
	var errs []error
	for _, d := range drifts.Workspaces {
		if !d.Drifted() && !d.Clean() {
			continue
		}
		issue := gitlab.Issue{Key: d.Workspace, Open: d.Drifted(), Stacks: d.DriftedStacks()}
		issue.Title, issue.Body = c.Masks.Issue(d, gitlab.NoteLimit, c.Run.Facts().JobURL)
		if err := c.Run.KeepIssue(ctx, issue); err != nil {
			errs = append(errs, fmt.Errorf("keeping the drift issue of %s: %w", d.Workspace, err))
		}
	}
	return errors.Join(errs...)
}
