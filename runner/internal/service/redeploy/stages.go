package redeploy

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
)

// A Filter narrows a redeploy. The zero value selects every service.
type Filter struct {
	// Project is a project, a group or a target's name.
	Project string
	// Environment is a pattern.
	Environment string
}

func (f Filter) narrows() bool { return f != Filter{} }

// Selects tells whether s is asked for. With no environment, s stands for all
// that its project or group may hold.
func (f Filter) Selects(s deploy.Service) bool {
	if s.Environment == "" {
		return f.Project == "" || under(s.Project, f.Project) || under(f.Project, s.Project)
	}
	return (f.Project == "" || under(s.Project, f.Project)) && deploy.Matches(cmp.Or(f.Environment, "*"), s.Environment)
}

// under tells whether path is group, or lies beneath it. GitLab ignores case.
func under(path, group string) bool {
	return strings.HasPrefix(strings.ToLower(path)+"/", strings.ToLower(group)+"/")
}

// A stage is targets whose services are redeployed together. A workspace's
// stages run in the order of its list, since one may install what the next needs.
type stage struct {
	// name is the target's, or "" for a run of gitlab ones.
	name    string
	targets []deploy.Target
	// cleansUp marks a stage that runs only if the one before it went well.
	cleansUp bool
}

// A stageRun is one pass over a workspace's stages.
type stageRun struct {
	log    *report.Log
	masks  *report.Masks
	filter Filter
	order  deploy.Order
	limits deploy.Limits
	// done are the services that an earlier run has redeployed.
	done []deploy.Result
}

// all returns a result for each selected service, and tells whether the filter selected any.
func (r stageRun) all(ctx context.Context, stages []stage) (results []deploy.Result, matched bool) {
	var previous []deploy.Result
	for _, s := range stages {
		if s.cleansUp && len(failures(previous)) > 0 || s.name != "" && !r.filter.Selects(deploy.Service{Project: s.name}) {
			continue
		}
		services, unlisted := r.find(ctx, s)
		matched = matched || len(services)+len(unlisted) > 0
		previous = slices.Concat(unlisted, r.redeploy(ctx, s, services))
		results = append(results, previous...)
	}
	deploy.Sort(results)
	return results, matched
}

// find returns the stage's selected services, and a failure for each place where it could not look.
func (r stageRun) find(ctx context.Context, s stage) (services []deploy.Found, unlisted []deploy.Result) {
	ctx, cancel := context.WithTimeout(ctx, max(r.limits.Timeout, time.Minute))
	defer cancel()
	services, failed := deploy.Find(ctx, s.targets)
	for _, failure := range failed {
		if r.filter.Selects(failure.Service) {
			unlisted = append(unlisted, r.finished(s, failure))
		}
	}
	return slices.DeleteFunc(services, func(found deploy.Found) bool { return !r.filter.Selects(found.Service) }), unlisted
}

func (r stageRun) redeploy(ctx context.Context, s stage, services []deploy.Found) (results []deploy.Result) {
	var pending []deploy.Found
	for _, found := range services {
		at := slices.IndexFunc(r.done, func(done deploy.Result) bool { return done.Service == found.Service })
		switch {
		case at < 0:
			pending = append(pending, found)
		case !r.order.DryRun:
			results = append(results, doneEarlier(s, r.done[at])) // so that a retry's table is whole
		}
	}
	left := len(pending)
	deploy.Run(ctx, pending, r.order, r.limits, func(result deploy.Result) {
		left--
		r.log.ServicesLeft(left)
		results = append(results, r.finished(s, result))
	})
	return results
}

// finished logs a result, and returns it fit to be stored.
func (r stageRun) finished(s stage, result deploy.Result) deploy.Result {
	result.OwnWords = s.name == ""
	result = r.masks.Result(result)
	r.log.Deployed(result)
	return result
}

func doneEarlier(s stage, result deploy.Result) deploy.Result {
	if s.name != "" && !result.Paused() {
		result.Reason, result.Changes = "done by an earlier run", nil
	}
	return result
}
