package runner

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// DriftOptions are the options of [Runner.Drift].
type DriftOptions struct {
	// Branch, if set, is the only branch whose workspaces are checked.
	Branch string
	JSON   bool
}

// Drift compares the cloud with the commit last applied to each unit of the
// long-lived workspaces, and tells whether any differs. What a branch has
// gained since is reported as pending, not as drift. It takes no lock and
// writes no state. In CI it keeps one GitLab issue for each workspace.
func (r *Runner) Drift(ctx context.Context, o DriftOptions) (drifted bool, err error) {
	ctx, end := r.begin(ctx)
	defer end(&err)
	cfg, err := r.config(r.repo.Root)
	if err != nil {
		return false, err
	}
	branches := cfg.Branches()
	if o.Branch != "" {
		if !cfg.LongLived(o.Branch) {
			return false, fault.Errorf("%s owns no long-lived workspace", o.Branch).Hintf("%s", config.Suggest(o.Branch, branches))
		}
		branches = []string{o.Branch}
	}
	work, err := r.openWork()
	if err != nil {
		return false, err
	}
	defer r.close(work)

	check := driftCheck{Runner: r, work: work, copies: &copies{repo: r.repo, dir: work.Scratch()}}
	drifts := []report.Drift{}
	for _, branch := range branches {
		found, branchErr := check.branch(ctx, cfg, branch)
		drifts, err = append(drifts, found...), errors.Join(err, branchErr)
	}
	if o.JSON {
		err = errors.Join(err, r.printJSON(struct {
			Workspaces []report.Drift `json:"workspaces"`
		}{drifts}))
	} else if len(drifts) > 0 {
		r.console.Drifts(drifts)
	}
	for _, d := range drifts {
		err = errors.Join(err, r.keepDriftIssue(ctx, d))
	}
	return slices.ContainsFunc(drifts, report.Drift.Drifted), err
}

type driftCheck struct {
	*Runner
	work   *workdir.Dir
	copies *copies
}

// branch checks the workspaces that branch has at its tip.
func (c driftCheck) branch(ctx context.Context, own *config.Config, branch string) (drifts []report.Drift, err error) {
	tip, err := c.latestTip(ctx, branch)
	if err != nil {
		return nil, err
	}
	root, err := c.copies.ofCommit(ctx, tip)
	if err != nil {
		return nil, err
	}
	cfg, err := c.config(root)
	if err != nil {
		return nil, fmt.Errorf("on %s: %w", branch, err)
	}
	if !cfg.LongLived(branch) {
		cfg = own // tfrun.yaml has not reached that branch yet
	}
	cfg.Identity, cfg.AddressesOnly = own.Identity, own.AddressesOnly || cfg.AddressesOnly
	workspaces, _, err := c.loadWorkspaces(root, cfg, branch, toInspect)
	for _, w := range workspaces {
		d, workspaceErr := c.workspace(ctx, w, tip)
		if err = errors.Join(err, workspaceErr); d.Units != nil {
			drifts = append(drifts, d)
		}
	}
	return drifts, err
}

func (c driftCheck) workspace(ctx context.Context, w *workspace, tip string) (report.Drift, error) {
	d := report.Drift{Workspace: w.Name, Branch: w.Branch}
	records, err := c.currentRecords(ctx, c.work, w)
	if err != nil {
		return d, err
	}
	records = slices.DeleteFunc(records, func(k recordedUnit) bool { return k.Latest == nil })
	for _, known := range records {
		shown, unitErr := c.unit(ctx, w, known, tip)
		d.Units, err = append(d.Units, shown), errors.Join(err, unitErr)
	}
	for _, u := range w.units {
		if !slices.ContainsFunc(records, func(k recordedUnit) bool { return k.Stack == u.path }) {
			shown := report.DriftUnit{Unit: report.Unit{Stack: u.path, Workspace: w.Name, Preview: true, Status: report.Skipped}}
			shown.Reason, shown.Pending = "tfrun has never applied it", true
			d.Units = append(d.Units, shown)
		}
	}
	return d, err
}

func (c driftCheck) unit(ctx context.Context, w *workspace, known recordedUnit, tip string) (report.DriftUnit, error) {
	shown := report.DriftUnit{Commit: known.Latest.Commit}
	if known.Unfinished() {
		// The cloud is between two commits, and matches neither.
		shown.Unit = report.Unit{Stack: known.Stack, Workspace: w.Name, Preview: true, Status: report.Skipped}
		shown.Reason, shown.Pending = "its latest apply has not succeeded", true
		return shown, nil
	}
	applied, err := c.unitAt(ctx, c.copies, w, known.Stack, known.Backend, known.Latest.CodeCommits()...)
	if err != nil {
		applied = known.bare()
		applied.config, applied.broken = w.config, err
	}
	shown.Unit, err = c.preview(ctx, applied)
	if shown.Drift = shown.Status == report.Changes; err != nil {
		return shown, err
	}
	// An apply that began meanwhile would look like drift.
	if now, err := known.bare().readLedger(ctx); err != nil || now.LatestPlan() != known.LatestPlan() {
		shown.Unit = report.Unit{Stack: known.Stack, Workspace: w.Name, Preview: true, Status: report.Skipped}
		shown.Drift, shown.Reason = false, "it was applied while being checked"
		return shown, err
	}

	// Whatever the tip would do beyond undoing the drift is pending.
	at := slices.IndexFunc(w.units, func(u *unit) bool { return u.path == known.Stack })
	if at >= 0 && !c.repo.SameFiles(ctx, applied.commit, tip) {
		atTip, tipErr := c.preview(ctx, w.units[at])
		shown.Pending = tipErr != nil || !reflect.DeepEqual(atTip.Changes, shown.Changes)
	}
	return shown, nil
}

func (c driftCheck) preview(ctx context.Context, u *unit) (report.Unit, error) {
	t := &task{unit: u, preview: true}
	if err := c.prepareTask(ctx, c.work, t); err != nil {
		t.broken = err
	}
	c.runTask(ctx, c.copies, nil, t)
	return t.report(c.secrets, u.config.AddressesOnly), t.err
}

// keepDriftIssue leaves the issue alone when the workspace is neither known to
// have drifted nor known to be clean. The issue is how people hear of drift,
// so failing to write it fails the job.
func (r *Runner) keepDriftIssue(ctx context.Context, d report.Drift) error {
	if r.job == nil || !d.Drifted() && !d.Clean() {
		return nil
	}
	client, err := r.gitlab()
	if err == nil {
		err = client.KeepIssue(ctx, r.job.Project, gitlab.Issue{
			Key: d.Workspace, Title: "Terraform drift in " + d.Workspace, Body: d.Issue(gitlab.NoteLimit, r.job.URL), Open: d.Drifted(),
		})
	}
	if err != nil {
		return fmt.Errorf("keeping the drift issue of %s: %w", d.Workspace, err)
	}
	return nil
}
