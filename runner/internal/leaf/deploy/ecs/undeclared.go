package ecs

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
)

// undeclaredTarget drains and deletes the declared clusters' other services.
type undeclaredTarget struct{ target }

func (t undeclaredTarget) Find(ctx context.Context) ([]deploy.Service, []deploy.Result) {
	opened, err := t.open()
	if err != nil {
		return t.findFailed(err)
	}
	var services []deploy.Service
	for _, c := range opened.clusters {
		names, err := opened.api.list(ctx, c)
		if err != nil {
			return t.findFailed(err)
		}
		names = slices.DeleteFunc(names, c.declares)
		seen := opened.api.describe(ctx, c, names)
		for _, name := range names {
			if err := seen[name].err; err != nil {
				return t.findFailed(err)
			}
			if s := seen[name].service; s != nil && !managedByECS(s) {
				services = append(services, t.service(c, name))
			}
		}
	}
	return services, nil
}

// managedByECS tells whether ECS made the service as part of something else, which owns it.
func managedByECS(s *types.Service) bool {
	return s.ResourceManagementType == types.ResourceManagementTypeEcs
}

func (c *cluster) declares(name string) bool {
	_, ok := c.services[name]
	return ok
}

func (t undeclaredTarget) Redeploy(ctx context.Context, s deploy.Service, o deploy.Order) deploy.Result {
	return t.run(ctx, s, o, job.remove)
}

func (j job) remove(ctx context.Context) error {
	if j.cluster.declares(j.name) {
		return fault.Refusef("%s is declared at %s, so it is not deleted", j.name, j.cluster.services[j.name].place).Hintf("remove it there first")
	}
	live, err := j.api.describeOne(ctx, j.cluster, j.name)
	switch {
	case err != nil:
		return err
	case live == nil:
		j.result.Outcome, j.result.Reason = deploy.Skipped, "it is already deleted"
		return nil
	case managedByECS(live):
		j.result.Outcome, j.result.Reason = deploy.Skipped, "ECS manages it"
		return nil
	case j.order.DryRun:
		j.recordDryRun(fmt.Sprintf("delete, after draining (%d running)", live.RunningCount))
		return nil
	}
	if aws.ToString(live.Status) != draining {
		// Its successor may have no traffic yet. A failure leaves the deletion pending.
		if p, err := j.findDeclaredPause(ctx); err != nil {
			return err
		} else if p != nil {
			return fault.Errorf("%s is not deleted while the deployment of %s is paused", j.name, p.service).Hintf("continue that deployment, then redeploy")
		}
		// A daemon has no count to lower. ECS drains it as part of a forced deletion.
		daemon := live.SchedulingStrategy == types.SchedulingStrategyDaemon
		if !daemon {
			if err := j.drain(ctx, live); err != nil {
				return err
			}
		}
		if _, err := j.api.client.DeleteService(ctx, &sdk.DeleteServiceInput{Cluster: &j.cluster.id, Service: &j.name, Force: &daemon}); err != nil {
			return explain("DeleteService", j.cluster, err)
		}
		j.recordChanges("delete")
	}
	if err := j.await(ctx, "its deletion", deleted); err != nil {
		return err
	}
	j.result.Outcome, j.result.Reason = deploy.Deleted, "no file declares it"
	return nil
}

func (j job) drain(ctx context.Context, live *types.Service) error {
	if live.DesiredCount > 0 {
		if _, err := j.api.client.UpdateService(ctx, &sdk.UpdateServiceInput{Cluster: &j.cluster.id, Service: &j.name, DesiredCount: aws.Int32(0)}); err != nil {
			return explain("UpdateService", j.cluster, err)
		}
		j.recordChanges(fmt.Sprintf("drain: desired_count %d -> 0", live.DesiredCount))
	}
	return j.await(ctx, "its tasks to stop", drained)
}

func drained(s *types.Service) (string, error) {
	switch {
	case s == nil:
	case s.DesiredCount > 0:
		return fmt.Sprintf("the desired count is %d; an autoscaler may be raising it", s.DesiredCount), nil
	case s.RunningCount+s.PendingCount > 0:
		return fmt.Sprintf("%d still running or starting", s.RunningCount+s.PendingCount), nil
	}
	return "", nil
}

func deleted(s *types.Service) (string, error) {
	if s == nil {
		return "", nil
	}
	return "the service is " + aws.ToString(s.Status), nil
}
