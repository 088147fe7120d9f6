package bench

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

const promotion = `workspaces:
  production: {branch: master, stacks: ["services/*"], promoted_from: staging}
  staging: {branch: staging, stacks: ["services/*"]}
`

// promotedProject has n stacks, which pipelines have applied to staging and to production.
func (l *lab) promotedProject(n int) *project {
	r, engineDir := l.appliedRepository(n, files{}, "production")
	r.configure(promotion)
	r.commit("README.md", "Two workspaces.\n")
	r.run("git", "branch", "master")
	p := r.onGitLab()
	for _, branch := range []string{workspace, "master"} {
		run := p.merged(branch)
		plan := run.job()
		plan.engineDir = engineDir
		plan.checkReport(plan.run(l.tfrun, "plan", "--json").stdout, statuses{"no-changes": n}, 0)
		run.button(plan).run(l.tfrun, "apply")
	}
	return p
}

// planOneChange returns the apply job of a branch whose last stack has changed.
func (p *project) planOneChange(branch string) *job {
	run := p.merged(branch)
	plan, _ := run.plan(statuses{"changes": 1, "skipped": len(p.stacks) - 1}, 1)
	return run.button(plan)
}

// changeStaging changes the last stack, and applies that.
func (p *project) changeStaging() {
	p.commit(path.Join(p.stacks[len(p.stacks)-1], "main.tf"), marker(fmt.Sprint("change ", p.nextID())))
	p.planOneChange(workspace).run(p.tfrun, "apply")
}

func (p *project) skippingPlan() *contender {
	return &contender{name: "a plan that skips them all", turn: func() time.Duration {
		_, took := p.merged(workspace).plan(statuses{"skipped": len(p.stacks)}, 0)
		return took
	}}
}

func (p *project) promotionPreview(want statuses, flags ...string) *contender {
	return &contender{name: "the preview", turn: func() time.Duration {
		j, took := p.proposed(workspace, "master").plan(want, 1, flags...)
		if !strings.Contains(j.read(j.dir, reportFile), "its stacks have been applied there") {
			p.Fatal("the promotion gate is not open")
		}
		return took
	}}
}

// applyUpToEngine promotes a change, and times its apply until the engine's init starts.
func (p *project) applyUpToEngine() *contender {
	return &contender{name: "the apply", turn: func() time.Duration {
		p.network.distant.Store(false)
		p.changeStaging()
		p.run("git", "branch", "--force", "master")
		apply := p.planOneChange("master")
		apply.engineDir = p.engineScript(fmt.Sprintf(`[ "$1" != init ] || [ -e "$here/started" ] || : >"$here/started"; exec '%s/terraform' "$@"`, p.tools))
		p.network.distant.Store(true)

		began := time.Now()
		apply.run(p.tfrun, "apply")
		started, err := os.Stat(filepath.Join(apply.engineDir, "started"))
		p.must(err)
		return started.ModTime().Sub(began)
	}}
}

func manyStacks(l *lab, results *table) {
	n := size(300, 4)
	p := l.promotedProject(n)
	p.changeStaging()
	laptop := p.clone()
	status := laptop.printing("status", p.stacks[n-1], l.tfrun, "status")
	oneStack := p.promotionPreview(statuses{"changes": 1}, "--stack", p.stacks[n-1])
	preview := p.promotionPreview(statuses{"changes": 1, "skipped": n - 1})
	plan, apply := p.skippingPlan(), newLab(l.B).promotedProject(n).applyUpToEngine()
	s3 := newLabOn(l.B, onS3).promotedProject(n)
	planOnS3 := s3.skippingPlan()
	warmUp(plan, status, oneStack, preview, planOnS3)
	l.network.distant.Store(true)
	s3.network.distant.Store(true)
	race(*rounds, plan, status, oneStack, preview, apply, planOnS3)

	results.inRoundTrips(fmt.Sprintf("%d stacks, all skipped, on `gcs`", n), plan, 40)
	results.inRoundTrips(fmt.Sprintf("%d stacks, all skipped, on `s3`", n), planOnS3, 40)
	results.compare(fmt.Sprintf("%d stacks: `status`", n), status, plan, 1.5)
	results.compare(fmt.Sprintf("%d stacks: a promotion's preview of one, with `--stack`", n), oneStack, plan, 1.5)
	results.compare(fmt.Sprintf("%d stacks: its preview of all, of which one has changed", n), preview, plan, 1.5)
	results.compare(fmt.Sprintf("%d stacks: its apply, up to its first engine", n), apply, plan, 1.5)
}

const twoInOrder = `workspaces:
  first: {branch: staging, stacks: ["services/*"]}
  staging: {branch: staging, stacks: ["services/*"], after: [first]}
`

func joinedByAfter(l *lab, results *table) {
	plan := func(l *lab, n int) *contender {
		r, engineDir := l.appliedRepository(n, files{}, "first")
		r.configure(twoInOrder)
		r.commit("README.md", "Two workspaces.\n")
		r.planWith(engineDir, statuses{"no-changes": 2 * n})
		c := r.tfrunPlan(statuses{"skipped": 2 * n})
		c.name = fmt.Sprintf("tfrun on %d + %d", n, n)
		warmUp(c)
		l.network.distant.Store(true)
		return c
	}
	n := size(500, 3)
	few, many := plan(l, n), plan(newLab(l.B), 4*n)
	race(*rounds, few, many)
	results.compare(fmt.Sprintf("%d + %[1]d stacks joined by `after`, all skipped", 4*n), many, few, 5)
}
