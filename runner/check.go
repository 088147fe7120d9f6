package runner

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/stack"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
)

// CheckOptions are the options of [Runner.Check] and [Runner.Doctor].
type CheckOptions struct {
	JSON bool
}

// findings collects each finding once, though many units may share it.
type findings []report.Finding

func (f *findings) add(level report.Level, fix, format string, args ...any) {
	finding := report.Finding{Level: level, Message: fmt.Sprintf(format, args...), Fix: fix}
	if !slices.Contains(*f, finding) {
		*f = append(*f, finding)
	}
}

func (f *findings) ok(format string, args ...any) { f.add(report.OK, "", format, args...) }

// passes notes err, if there is one.
func (f *findings) passes(err error) bool {
	if err != nil {
		f.add(report.Error, cmp.Or(fault.Hint(err), "correct that, then check again"), "%s", err)
	}
	return err == nil
}

// Check validates the configuration and the stacks' set-up, with no engine and
// no network. It fails if any finding is an error.
func (r *Runner) Check(ctx context.Context, o CheckOptions) error {
	var found findings
	r.checkOffline(ctx, &found)
	return r.showFindings(found, o.JSON)
}

func (r *Runner) showFindings(found findings, asJSON bool) (err error) {
	errorCount := 0
	for i, f := range found {
		if found[i].Message = r.tokens.Text(f.Message); f.Level == report.Error {
			errorCount++
		}
	}
	if asJSON {
		err = r.printJSON(struct {
			Findings findings `json:"findings"`
		}{found})
	} else {
		r.console.Findings(found)
	}
	if errorCount > 0 {
		return fmt.Errorf("%d of the checks failed", errorCount)
	}
	return err
}

// checkOffline returns the long-lived workspaces and a review one, or nil if
// they cannot be loaded.
func (r *Runner) checkOffline(ctx context.Context, found *findings) []*workspace {
	r.trees.Clear()
	cfg, err := r.config(r.repo.Root)
	if !found.passes(err) {
		return nil
	}
	for _, branch := range append(r.repo.KnownBranches(ctx, "main", "master"), r.defaultBranch(ctx)) {
		found.passes(r.checkMapped(ctx, cfg, branch))
	}
	if !found.passes(r.checkPatterns(r.repo.Root, cfg)) {
		return nil
	}
	workspaces, err := r.loadLongLived(r.repo.Root, cfg, toInspect)
	if !found.passes(err) {
		return nil
	}
	review, err := r.loadReviewTemplate(cfg, toInspect)
	if !found.passes(err) {
		return nil
	}
	workspaces = append(workspaces, review)

	usedIn := map[string][]string{}
	var units []*unit
	for _, w := range workspaces {
		r.checkTargets(w, found)
		for _, u := range w.units {
			usedIn[u.path], units = append(usedIn[u.path], w.Name), append(units, u)
		}
	}
	for _, u := range units {
		if found.passes(u.broken) {
			r.checkUnit(u, usedIn[u.path], found)
		}
	}
	r.checkPolicy(ctx, found)
	if len(units) == 0 {
		found.add(report.Error, "run `tfrun init`, or list the stacks in "+config.File, "no workspace has a stack")
	} else if !slices.ContainsFunc(*found, func(f report.Finding) bool { return f.Level == report.Error }) {
		found.ok("the configuration is valid (workspaces: %d, stacks: %d)", len(cfg.Workspaces), len(usedIn))
	}
	return workspaces
}

// checkPolicy compiles the repository's rules, and runs their tests.
func (r *Runner) checkPolicy(ctx context.Context, found *findings) {
	book := r.readRulebook(ctx, r.repo.Root)
	passed, err := 0, book.err
	if err == nil {
		passed, err = book.set.Test(ctx)
	}
	if err != nil {
		found.passes(fault.Errorf("%w", err).Hintf("%s", policyHint(err)))
	} else if book.set.Custom() || passed > 0 {
		found.ok("the rules in %s/ compile (tests passed: %d)", policyDir, passed)
	}
}

func (r *Runner) checkUnit(u *unit, workspaces []string, found *findings) {
	unset := slices.DeleteFunc(u.stack.Unset(u.workspace), func(name string) bool { return r.env[stack.VarPrefix+name] != "" })
	if found.passes(u.stack.CheckVarFile(u.workspace)) && len(unset) > 0 {
		found.add(report.Warning, "set them there, unless your CI/CD variables do, as TF_VAR_<name>",
			"%s does not set %s", path.Join(u.path, stack.VarFileName(u.workspace)), strings.Join(unset, ", "))
	}
	if err := engineNeed(u.config, u.stack).Check(); err != nil {
		found.passes(fmt.Errorf("%s: %w", u.path, err))
	}
	if u.backend.Type == tfstate.Local {
		found.add(report.Warning, "add `terraform { backend \"gcs\" {} }` to it", "%s has local state, which CI refuses", u.path)
	}
	for _, name := range u.stack.UnreadVarFiles(workspaces) {
		found.add(report.Warning, "if a workspace needs it, move it to env/<workspace>.tfvars, or env/review.tfvars",
			"no workspace reads %s", path.Join(u.path, name))
	}
	if flow.IsReview(u.workspace) && !u.stack.Mentions("terraform.workspace") {
		found.add(report.Warning, "put terraform.workspace in its resources' names, or take it out of review.stacks",
			"%s never uses terraform.workspace, so its review environments may collide", u.path)
	}
	if slices.Contains(u.config.Retire, u.path) {
		found.add(report.Warning, "delete its folder, or take it out of `retire`", "%s is listed under retire, but is still planned", u.path)
	}
}
