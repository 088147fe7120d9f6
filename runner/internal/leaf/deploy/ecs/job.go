package ecs

import (
	"context"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
)

// A job is the work on one service.
type job struct {
	api     *api
	cluster *cluster
	name    string
	order   deploy.Order
	result  *deploy.Result
}

// run has do work on s. do fills in the result as it goes, so that a failure
// still tells what was changed.
func (t target) run(ctx context.Context, s deploy.Service, o deploy.Order, do func(job, context.Context) error) deploy.Result {
	result := deploy.Result{Service: s}
	opened, err := t.open()
	if err != nil {
		return result.Fail(err)
	}
	clusterName, name, _ := strings.Cut(s.Environment, "/")
	for _, c := range opened.clusters {
		if c.name() != clusterName {
			continue
		}
		if err := do(job{api: opened.api, cluster: c, name: name, order: o, result: &result}, ctx); err != nil {
			return result.Fail(err)
		}
		return result
	}
	return result.Fail(fault.Errorf("no file declares the cluster %s", clusterName).Hintf("declare it, then redeploy"))
}

func (j job) progressf(format string, args ...any) { j.order.Say(j.result.Service, format, args...) }

// recordChanges adds changes that were made to the result, and logs them.
func (j job) recordChanges(changes ...string) {
	j.result.Changes = append(j.result.Changes, changes...)
	j.progressf("%s", strings.Join(changes, "; "))
}

// recordDryRun ends a dry run.
func (j job) recordDryRun(changes ...string) {
	j.result.Outcome, j.result.Changes = deploy.WouldRedeploy, changes
}
