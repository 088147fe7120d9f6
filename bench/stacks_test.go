package bench

import (
	"fmt"
	"path"
	"time"
)

func allPlanned(l *lab, results *table) {
	n := size(8, 2)
	r := l.serviceRepository(n)
	tfrun, loop, floor := r.tfrunPlan(statuses{"changes": n}), r.loop("a shell loop", r.stacks...), r.floor("the floor")
	terragrunt := r.terragrunt("Terragrunt, all at once", n)
	perCore := r.terragrunt("Terragrunt, a unit per core", n, "--parallelism", cores())
	l.network.distant.Store(true)
	race(*rounds, tfrun, terragrunt, perCore, loop, floor)
	// Which setting is best depends on the machine.
	if perCore.median() < terragrunt.median() {
		terragrunt = perCore
	}

	work := fmt.Sprintf("%d Google stacks, all planned", n)
	results.compare(work, tfrun, terragrunt, 0.85)
	results.compare(work, tfrun, floor, 1.15)
	results.compare(work, tfrun, loop, noTarget)
}

func oneChanged(l *lab, results *table) {
	n := size(20, 3)
	r := l.syncedRepository(n, l.googleFiles())
	changed := r.stacks[n/2]
	r.commit(path.Join(changed, "service.tf"), l.read("testdata/service.tf"))
	// This also shows that the count can see what it looks for.
	if inits, plans := r.countStarts(); inits != 1 || plans != 1 {
		l.Fatalf("tfrun started %d inits and %d plans, want one of each", inits, plans)
	}
	tfrun := r.tfrunPlan(statuses{"changes": 1, "skipped": n - 1})
	bare, terragrunt := r.loop("init, plan and show of that one", changed), r.terragruntFilter(1)
	p := r.onGitLab()
	ciJob := &contender{name: "the job", turn: func() time.Duration {
		_, took := p.merged(workspace).plan(statuses{"changes": 1, "skipped": n - 1}, serviceResources)
		return took
	}}
	l.network.distant.Store(true)
	race(*rounds, tfrun, ciJob, bare, terragrunt)

	work := fmt.Sprintf("%d Google stacks, one changed", n)
	results.compare(work, tfrun, bare, 1.15)
	results.compare(work, tfrun, terragrunt, 1)
	results.compare("The same as a CI job, with its note", ciJob, bare, noTarget)
}

func noneChanged(l *lab, results *table) {
	unchanged := func(l *lab, n int) (r *repository, work string) {
		r, work = l.syncedRepository(n, files{}), fmt.Sprintf("%d stacks, none changed, with no latency", n)
		r.commit("README.md", "A change to no stack.\n")
		inits, plans := r.countStarts()
		results.add(line{work, fmt.Sprintf("%d inits, %d plans", inits, plans), "", "", "none started", verdict(inits+plans == 0)})
		return r, work
	}
	n := size(200, 5)
	few, fewWork := unchanged(l, n)
	many, manyWork := unchanged(newLab(l.B), 10*n)
	bare := newLab(l.B).serviceRepository(1).floor("one bare Google plan")

	onFew, onMany := few.tfrunPlan(statuses{"skipped": n}), many.tfrunPlan(statuses{"skipped": 10 * n})
	onFew.name, onMany.name = fmt.Sprintf("tfrun on %d", n), fmt.Sprintf("tfrun on %d", 10*n)
	terragrunt := few.terragruntFilter(0)
	race(*rounds, onFew, onMany, bare, terragrunt)

	results.compare(fewWork, onFew, bare, 0.25)
	results.compare(fewWork, onFew, terragrunt, noTarget)
	results.compare(manyWork, onMany, onFew, 12)
}

func workspaces(l *lab, results *table) {
	j := l.newRepository(20, files{}, emptyState).clone()
	tfrun := j.printing("tfrun", workspace, l.tfrun, "workspaces")
	version := j.printing("`terraform version`", "Terraform v", path.Join(l.tools, "terraform"), "version")
	// These take milliseconds, so they need more turns for a steady median.
	race(*rounds*10, tfrun, version)
	results.compare("`tfrun workspaces`", tfrun, version, 1)
}
