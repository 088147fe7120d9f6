package bench

import (
	"fmt"
	"path/filepath"

	"gitlab.com/tfrun/tfrun/internal/testenv"
)

const withRedeploy = `workspaces:
  staging:
    branch: staging
    stacks: ["services/*"]
    redeploy:
      - gitlab: {project: acme/shop, environments: [staging]}
`

// The steps of [lab.countRequests].
var countedSteps = []string{"first plan", "first apply", "later plan", "later apply"}

// countRequests takes n new stacks through two pipelines. It returns how many requests tfrun made in each job, to the bucket and to GitLab.
func (l *lab) countRequests(n int) (counts []int64) {
	r := l.newRepository(n, files{}, "")
	r.configure(withRedeploy)
	p := r.onGitLab()
	p.gitlab.AddProject("acme/shop", 7)
	p.gitlab.Deploy(testenv.Deployment{Project: "acme/shop", Environment: "staging", Commit: "1a2b3c", Status: "success"})
	l.network.distant.Store(true)
	for _, value := range []string{"first", "later"} {
		for _, stack := range r.stacks {
			l.write(filepath.Join(r.dir, stack, "main.tf"), marker(value))
		}
		r.commit("README.md", value)
		run := p.merged(workspace)
		plan, _ := run.plan(statuses{"changes": n}, n)
		counts = append(counts, l.network.own.Swap(0))
		apply := run.button(plan)
		apply.variables = append(apply.variables, "TFRUN_REDEPLOY_TOKEN="+testenv.DeployToken)
		apply.run(l.tfrun, "apply")
		counts = append(counts, l.network.own.Swap(0))
		if replays := p.gitlab.Replays(); len(replays) != 1 {
			l.Fatalf("the apply redeployed %q, want one service", replays)
		}
	}
	if l.network.engines.Load() == 0 {
		l.Fatal("the engine's requests were not told from tfrun's")
	}
	return counts
}

// requests goes by the difference between two sizes, which leaves out what a job asks only once.
func requests(l *lab, results *table) {
	few, many := 2, size(12, 3)
	perUnit := func(backend string, start func(*lab) bucket, large *lab, limit float64) {
		onFew, onMany := newLabOn(l.B, start).countRequests(few), large.countRequests(many)
		for i, step := range countedSteps {
			each := float64(onMany[i]-onFew[i]) / float64(many-few)
			row := line{work: fmt.Sprintf("Requests for each unit in a %s, on `%s`", step, backend), tfrun: fmt.Sprintf("%.3g", each)}
			row.peer = fmt.Sprintf("%d in all for %d units", onMany[i], many)
			results.add(row.atMost(each, limit))
		}
	}
	perUnit("gcs", onGCS, l, 10)
	perUnit("s3", onS3, newLabOn(l.B, onS3), 10)

	throttled := l.network.throttled.Load()
	work := fmt.Sprintf("%d stacks applied twice, with a redeploy", many)
	results.add(line{work: work, tfrun: fmt.Sprintf("%d answers of 429", throttled), target: "none", verdict: verdict(throttled == 0)})
}
