package ecs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
)

// maxStalePolls is how many polls in a row may lack a deployment before it counts
// as gone. ECS's reads can lag behind its writes.
const maxStalePolls = 12

const failedHint = "see the service's events and its stopped tasks' logs, fix the cause, then redeploy"

// follow waits for the deployment that is primary in s, and then sets the outcome.
// superseded is the ARN of the service deployment that it replaces, if any.
func (j job) follow(ctx context.Context, s *types.Service, definition, superseded string, outcome deploy.Outcome) error {
	own := primary(s)
	if own == nil {
		return fault.Errorf("ECS names no deployment to wait for").Hintf("see the service in the ECS console, then redeploy")
	}
	j.result.Outcome = outcome
	if outcome == deploy.UpToDate && whyUnstable(s, own, definition) == "" {
		return nil
	}
	r := rollout{id: aws.ToString(own.Id), began: aws.ToTime(own.CreatedAt), definition: definition}
	err := j.await(ctx, "deployment "+r.id, func(s *types.Service) (string, error) {
		pending, err := r.stable(s)
		// A read that lags may still show the pause of the deployment before.
		if pending == "" || r.find(s) == nil || aws.ToString(s.CurrentServiceDeployment) == superseded {
			return pending, err
		}
		p, unknown := j.findPause(ctx, s)
		if unknown != nil {
			pending += "; cannot tell whether it is paused: " + unknown.Error()
		}
		if p == nil {
			return pending, nil
		}
		j.waitAt(p)
		return "", nil
	})
	if err == nil {
		return nil
	}
	if reason := j.stopReason(ctx, r.id); reason != "" {
		return fmt.Errorf("%w; a task stopped: %s", err, reason)
	}
	return err
}

func primary(s *types.Service) *types.Deployment {
	if s == nil {
		return nil
	}
	for _, d := range s.Deployments {
		if aws.ToString(d.Status) == "PRIMARY" {
			return &d
		}
	}
	return nil
}

// A rollout is one deployment, known by its ID: a service that has rolled back looks stable too.
type rollout struct {
	id, definition string
	began          time.Time
	unseen         int
}

func (r *rollout) stable(s *types.Service) (string, error) {
	if s != nil && aws.ToString(s.Status) == draining {
		return "", fault.Errorf("the service is being deleted").Hintf("redeploy to create it again")
	}
	own := r.find(s)
	if own == nil {
		r.unseen++
		if r.unseen < maxStalePolls {
			return "ECS does not show the deployment", nil
		}
		if s == nil {
			return "", fault.Errorf("the service has been deleted").Hintf("redeploy to create it again")
		}
		return "", r.replaced(s)
	}
	r.unseen = 0
	if own.RolloutState == types.DeploymentRolloutStateFailed {
		return "", fault.Errorf("deployment %s failed: %s%s", r.id, aws.ToString(own.RolloutStateReason), r.lastEvent(s)).Hintf(failedHint)
	}
	if aws.ToString(own.Status) != "PRIMARY" {
		return "", r.replaced(s)
	}
	if pending := whyUnstable(s, own, r.definition); pending != "" {
		return pending + r.lastEvent(s), nil
	}
	return "", nil
}

func (r *rollout) find(s *types.Service) *types.Deployment {
	if s == nil {
		return nil
	}
	for _, d := range s.Deployments {
		if aws.ToString(d.Id) == r.id {
			return &d
		}
	}
	return nil
}

func (r *rollout) replaced(s *types.Service) error {
	return fault.Errorf("deployment %s was rolled back or replaced, and the service is at %s%s",
		r.id, lastPart(aws.ToString(s.TaskDefinition)), r.lastEvent(s)).Hintf(failedHint)
}

// lastEvent is evidence and never a verdict: ECS keeps trying after "unable to place a task".
func (r *rollout) lastEvent(s *types.Service) string {
	latest, text := r.began, ""
	for _, e := range s.Events {
		if at := aws.ToTime(e.CreatedAt); at.After(latest) {
			latest, text = at, "; ECS says: "+aws.ToString(e.Message)
		}
	}
	return text
}

// whyUnstable says how a deployment is not yet stable, or "" if it is.
func whyUnstable(s *types.Service, d *types.Deployment, definition string) string {
	// The service's count is the goal: a deployment's own starts at 0.
	running := fmt.Sprintf("%d of %d new tasks running", d.RunningCount, s.DesiredCount)
	switch at := lastPart(aws.ToString(d.TaskDefinition)); {
	case at != lastPart(definition):
		return fmt.Sprintf("the deployment is at %s, not %s", at, lastPart(definition))
	case d.RunningCount != s.DesiredCount && d.FailedTasks > 0:
		return fmt.Sprintf("%s, %d failed", running, d.FailedTasks)
	case d.RunningCount != s.DesiredCount:
		return running
	case d.RolloutState == types.DeploymentRolloutStateCompleted:
		return ""
	case len(s.Deployments) > 1:
		return running + ", and an older deployment remains"
	case d.RolloutState != "": // It is absent behind a Classic Load Balancer.
		return running + ", but the rollout is not complete"
	}
	return ""
}

// stopReason says why the deployment's latest stopped task stopped. It only
// adds to a failure, so it gives "" when it cannot tell.
func (j job) stopReason(ctx context.Context, deployment string) string {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	// One page is as many as DescribeTasks takes, and enough for a reason.
	stopped, err := j.api.client.ListTasks(ctx, &sdk.ListTasksInput{
		Cluster: &j.cluster.id, ServiceName: &j.name, DesiredStatus: types.DesiredStatusStopped, MaxResults: aws.Int32(listLimit),
	})
	if err != nil || len(stopped.TaskArns) == 0 {
		return ""
	}
	out, err := j.api.client.DescribeTasks(ctx, &sdk.DescribeTasksInput{Cluster: &j.cluster.id, Tasks: stopped.TaskArns})
	if err != nil {
		return ""
	}
	var latest time.Time
	var reason string
	for _, task := range out.Tasks {
		if at := aws.ToTime(task.CreatedAt); aws.ToString(task.StartedBy) == deployment && !at.Before(latest) {
			latest, reason = at, aws.ToString(task.StoppedReason)
		}
	}
	return reason
}
