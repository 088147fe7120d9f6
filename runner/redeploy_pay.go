package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// pay redeploys what d owes, or what o asks for, and records what is settled.
func (r *Runner) pay(ctx context.Context, work *workdir.Dir, d *debt, o RedeployOptions) (report.Redeploy, error) {
	shown := report.Redeploy{Workspace: d.workspace.Name, Status: report.RedeployFailed}
	results, err := r.redeployServices(ctx, work, d, o)
	if err != nil {
		shown.Error = r.problem(err)
		return shown, fmt.Errorf("the redeploy for %s could not run: %w", d.workspace.Name, err)
	}
	shown.Results = results
	failed := slices.DeleteFunc(slices.Clone(results), func(result deploy.Result) bool { return result.Outcome != deploy.Failed })
	if len(failed) == 0 {
		if shown.Status = report.StatusOf(results); o.DryRun {
			shown.Status = report.RedeployDryRun
		}
		return shown, nil
	}
	hint := failed[0].Hint
	if d.Owed {
		hint = strings.TrimPrefix(hint+"; what failed stays owed, and a retry of the apply job or `tfrun redeploy` finishes it", "; ")
	}
	return shown, fault.Errorf("the redeploy for %s failed for %d of %d, first %s: %s", d.workspace.Name, len(failed), len(results),
		strings.TrimSpace(failed[0].Project+" "+failed[0].Environment), failed[0].Reason).Hintf("%s", hint)
}

func (r *Runner) redeployServices(ctx context.Context, work *workdir.Dir, d *debt, o RedeployOptions) ([]deploy.Result, error) {
	defer r.console.Step("Redeploying the services of "+d.workspace.Name, false)()
	recording, err := r.dateDebt(ctx, d, o.DryRun)
	if err != nil {
		return nil, err
	}
	order := deploy.Order{Since: d.Since, DryRun: o.DryRun}
	order.Progress = func(s deploy.Service, text string) {
		r.console.Deploying(s.Project, s.Environment, r.secrets.Message(text))
	}
	d.forgetChangedTargets()
	settled := d.Settled
	if o.All {
		order.Since, settled = time.Now(), nil
	}

	var all, last []deploy.Result
	matched := false
	for _, s := range r.stages(ctx, work, d.workspace) {
		if s.cleansUp && report.StatusOf(last) == report.RedeployFailed || s.name != "" && !o.selects(deploy.Service{Project: s.name}) {
			continue
		}
		shown := func(result deploy.Result) deploy.Result {
			// GitLab's text holds no output, and a secret that equalled a project's name would be given away.
			if result.Reason = r.tokens.Text(result.Reason); s.name == "" {
				return result
			}
			return r.maskResult(result)
		}
		services, failures := find(ctx, s, deploy.Limits(d.workspace.config.Redeploy))
		services = slices.DeleteFunc(services, func(s deploy.Found) bool { return !o.selects(s.Service) })
		last = slices.DeleteFunc(failures, func(failure deploy.Result) bool { return !o.selects(failure.Service) })
		for _, failure := range last {
			r.console.Deployed(shown(failure))
		}
		matched = matched || len(services)+len(last) > 0
		services = slices.DeleteFunc(services, func(s deploy.Found) bool {
			at := slices.IndexFunc(settled, func(result deploy.Result) bool { return result.Service == s.Service })
			if at >= 0 && !o.DryRun {
				earlier := settled[at] // so that a retry's table is whole
				if d.Settings[s.Project] != "" && earlier.Outcome != deploy.Waiting {
					earlier.Reason, earlier.Changes = "done by an earlier run", nil
				}
				last = append(last, earlier)
			}
			return at >= 0
		})
		left := len(services)
		deploy.Run(ctx, services, order, deploy.Limits(d.workspace.config.Redeploy), func(result deploy.Result) {
			left--
			r.console.Status(fmt.Sprintf("%d to go", left))
			r.console.Deployed(shown(result))
			last = append(last, result)
		})
		for _, result := range last {
			all = append(all, shown(result))
		}
	}
	if o.narrowed() && !matched {
		return nil, fault.Errorf("no live environment that it lists matches --project and --environment").
			Hintf("`tfrun redeploy --all --dry-run` shows them all, under each project or --target")
	}
	deploy.Sort(all)
	if recording {
		// An edit that nobody has committed may have left a target out.
		edited, err := r.repo.Uncommitted(context.WithoutCancel(ctx), true, config.File)
		draft := d.workspace.root == r.repo.Root && (err != nil || len(edited) > 0)
		if draft {
			r.console.Warn(config.File+" has uncommitted changes, so the redeploy stays owed", "commit them, and redeploy again")
		}
		r.recordPaid(context.WithoutCancel(ctx), d, all, !o.narrowed() && !draft)
	}
	return all, nil
}

// find bounds the search for a stage's services, as their redeploys are bounded.
func find(ctx context.Context, s stage, limits deploy.Limits) ([]deploy.Found, []deploy.Result) {
	ctx, cancel := context.WithTimeout(ctx, max(limits.Timeout, time.Minute))
	defer cancel()
	return deploy.Find(ctx, s.targets)
}

// maskResult hides the sensitive outputs that a server's words may repeat.
func (r *Runner) maskResult(result deploy.Result) deploy.Result {
	result.Reason, result.Hint = r.secrets.Message(result.Reason), r.secrets.Message(result.Hint)
	for _, lines := range [][]string{result.Changes, result.Warnings} {
		for i := range lines {
			lines[i] = r.secrets.Message(lines[i])
		}
	}
	return result
}

// dateDebt gives a date to the debt of an apply that never said when it ended,
// and tells whether what is redeployed now counts against the debt.
func (r *Runner) dateDebt(ctx context.Context, d *debt, dryRun bool) (counts bool, err error) {
	if d.Applying == "" {
		return d.Owed && !dryRun, nil
	}
	running, err := r.stillApplying(ctx, d)
	if err != nil {
		return false, err
	}
	if d.Since = time.Now().UTC(); running {
		r.console.Warn("the apply of "+d.Applying+" still holds its lock, so the redeploy stays owed", "")
	}
	if running || dryRun {
		return false, nil
	}
	d.Applying = ""
	return true, d.write(ctx)
}

// recordPaid notes what is settled. If that is lost, the next run reads the
// same from the targets, so it is only a warning.
func (r *Runner) recordPaid(ctx context.Context, d *debt, results []deploy.Result, complete bool) {
	for _, result := range results {
		d.Settled = slices.DeleteFunc(d.Settled, func(old deploy.Result) bool { return old.Service == result.Service })
		if result.Settled() {
			d.Settled = append(d.Settled, result)
		} else {
			complete = false
		}
	}
	d.Owed = !complete
	// A conflict means that another apply has owed everything afresh.
	if err := d.write(ctx); err != nil && !errors.Is(err, store.ErrConflict) {
		r.console.Warn(r.tokens.Text(err.Error()), "the next apply will check these services again")
	}
}
