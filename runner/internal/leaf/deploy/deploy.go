// Package deploy puts services back, as they last were, after an apply.
//
// A [Target] knows one way of deploying. [Run] drives any number of them:
// a few services at a time, each with a deadline, and none stopped by
// another's failure.
package deploy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// A Target is one entry of a workspace's redeploy list.
type Target interface {
	// Find returns the services that are live now, and a failure for each
	// place where it could not look.
	Find(ctx context.Context) ([]Service, []Result)
	// Redeploy deploys a service that Find returned, as it last was, and waits
	// for the outcome. It may be called for several services at once.
	Redeploy(ctx context.Context, s Service, o Order) Result
}

// A Service is one thing that is deployed. Outside GitLab, Project is the
// target's name, and Environment names the thing within it.
type Service struct {
	Project     string `json:"project"`
	Environment string `json:"environment"`
}

// An Order says what is asked of a target.
type Order struct {
	// Since is when the apply ended. A deployment that began later is on the
	// new infrastructure already.
	Since time.Time
	// DryRun only looks.
	DryRun bool
	// Progress, if set, is told how a service is getting on.
	Progress func(s Service, text string)
}

// Say reports progress.
func (o Order) Say(s Service, format string, args ...any) {
	if o.Progress != nil {
		o.Progress(s, fmt.Sprintf(format, args...))
	}
}

// An Outcome is what became of a service.
type Outcome string

// The outcomes.
const (
	Redeployed Outcome = "redeployed"
	// UpToDate means that it was deployed after the apply.
	UpToDate Outcome = "up-to-date"
	// Skipped means that there is nothing to put back.
	Skipped       Outcome = "skipped"
	WouldRedeploy Outcome = "would-redeploy"
	// Deleted means that it was removed, as the target was told to.
	Deleted Outcome = "deleted"
	// Waiting means that it is deployed as far as a pause that a person must end.
	Waiting Outcome = "waiting"
	Failed  Outcome = "failed"
)

// A Result is one row of the report.
type Result struct {
	Service
	Commit  string  `json:"commit,omitempty"`
	Outcome Outcome `json:"result"`
	// URL leads to the job, or whatever else did the deploying.
	URL    string `json:"url,omitempty"`
	Reason string `json:"reason,omitempty"`
	Hint   string `json:"hint,omitempty"`
	// Changes say what was done, or in a dry run what would be. They hold no secret value.
	Changes []string `json:"changes,omitempty"`
	// StillPending marks a service that is [Waiting] before it has been deployed at all.
	StillPending bool `json:"still_owed,omitempty"`
	// Warnings are the server's, such as of a deprecated API, or tell of a side effect.
	Warnings []string `json:"warnings,omitempty"`
	// OwnWords marks a result whose text cannot repeat a sensitive output.
	OwnWords bool `json:"-"`
}

// Done tells whether the service needs nothing more.
func (r Result) Done() bool {
	return r.Outcome != Failed && r.Outcome != WouldRedeploy && !r.StillPending
}

// Paused tells whether a person must continue the service. One that was left as
// it was is [UpToDate], and has the command for that as its hint.
func (r Result) Paused() bool { return r.Outcome == Waiting || r.Outcome == UpToDate && r.Hint != "" }

// Fail returns r as failed by err.
func (r Result) Fail(err error) Result {
	r.Outcome, r.Reason, r.Hint = Failed, err.Error(), fault.Hint(err)
	return r
}

// An Unusable target could not be set up, and is a failure whenever it is asked.
type Unusable struct {
	Name string
	Err  error
}

// Find implements [Target].
func (u Unusable) Find(ctx context.Context) ([]Service, []Result) {
	return nil, []Result{u.Redeploy(ctx, Service{Project: u.Name}, Order{})}
}

// Redeploy implements [Target].
func (u Unusable) Redeploy(_ context.Context, s Service, _ Order) Result {
	return Result{Service: s}.Fail(u.Err)
}

// A Found service is one with the target that can redeploy it.
type Found struct {
	Service
	target Target
}

// Find returns the services of all targets. One that several cover comes once.
func Find(ctx context.Context, targets []Target) (found []Found, failures []Result) {
	seen := map[Service]bool{}
	for _, target := range targets {
		services, failed := target.Find(ctx)
		failures = append(failures, failed...)
		for _, s := range services {
			if !seen[s] {
				found, seen[s] = append(found, Found{s, target}), true
			}
		}
	}
	return found, failures
}

// Limits bound a [Run].
type Limits struct {
	// Concurrency is how many services are deployed at once.
	Concurrency int
	// Timeout is the time that each one gets.
	Timeout time.Duration
}

// Run redeploys the services, and calls done, one call at a time, as each ends.
func Run(ctx context.Context, services []Found, o Order, limits Limits, done func(Result)) {
	slots := make(chan struct{}, limits.Concurrency)
	var running sync.WaitGroup
	var reporting sync.Mutex
	for _, s := range services {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			result := s.redeploy(ctx, o, limits.Timeout)
			reporting.Lock()
			defer reporting.Unlock()
			done(result)
		})
	}
	running.Wait()
}

func (f Found) redeploy(ctx context.Context, o Order, timeout time.Duration) Result {
	if ctx.Err() != nil {
		return Result{Service: f.Service}.Fail(fault.Errorf("interrupted before its turn").Hintf("redeploy again"))
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return f.target.Redeploy(ctx, f.Service, o)
}

// Sort puts failures first, and is otherwise by name.
func Sort(results []Result) {
	failedFirst := func(r Result) int {
		if r.Outcome == Failed {
			return 0
		}
		return 1
	}
	slices.SortFunc(results, func(a, b Result) int {
		return cmp.Or(failedFirst(a)-failedFirst(b), cmp.Compare(a.Project, b.Project), cmp.Compare(a.Environment, b.Environment))
	})
}
