package ecs

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
)

// declaredTarget creates, updates or redeploys what the files declare.
type declaredTarget struct{ target }

func (t declaredTarget) Find(ctx context.Context) ([]deploy.Service, []deploy.Result) {
	opened, err := t.open()
	if err != nil {
		return t.findFailed(err)
	}
	var services []deploy.Service
	for _, c := range opened.clusters {
		names := slices.Sorted(maps.Keys(c.services))
		// Bad credentials or a missing cluster are one failure, before any change.
		seen := opened.api.describe(ctx, c, names)
		for _, name := range names {
			if err := seen[name].err; err != nil {
				return t.findFailed(err)
			}
			services = append(services, t.service(c, name))
		}
	}
	return services, nil
}

func (t declaredTarget) Redeploy(ctx context.Context, s deploy.Service, o deploy.Order) deploy.Result {
	return t.run(ctx, s, o, job.deploy)
}

func (j job) deploy(ctx context.Context) error {
	d, ok := j.cluster.services[j.name]
	if !ok {
		return fault.Errorf("no file declares %s", j.name).Hintf("declare it, then redeploy")
	}
	live, err := j.api.describeOne(ctx, j.cluster, j.name)
	if err != nil {
		return err
	}
	if live == nil || aws.ToString(live.Status) == draining {
		return j.create(ctx, d, live != nil)
	}
	return j.update(ctx, d, live)
}

func (j job) create(ctx context.Context, d declaration, nameTaken bool) error {
	if d.desiredCount == nil {
		return fault.Errorf("%s: %s does not exist, so it has no count to keep", d.place, d.name).
			Hintf("add desired_count; beside keep_desired_count it is used only at creation")
	}
	definition, err := j.resolve(ctx, d.taskDefinition)
	if err != nil {
		return err
	}
	change := fmt.Sprintf("create with task_definition %s, desired_count %d", lastPart(definition), *d.desiredCount)
	if j.order.DryRun {
		j.recordDryRun(change)
		return nil
	}
	if nameTaken {
		if err := j.await(ctx, "an earlier deletion to free the name", deleted); err != nil {
			return err
		}
	}
	in := &sdk.CreateServiceInput{
		Cluster: &j.cluster.id, ServiceName: &j.name, TaskDefinition: &definition, DesiredCount: d.desiredCount,
		LoadBalancers: d.loadBalancers, Role: optional(d.role), LaunchType: types.LaunchType(d.launchType),
		// With a token, the SDK's retry after a lost reply is not a second creation.
		ClientToken: new(rand.Text()),
	}
	if d.network != nil {
		in.NetworkConfiguration = &types.NetworkConfiguration{AwsvpcConfiguration: d.network}
	}
	out, err := j.api.client.CreateService(ctx, in)
	if err != nil {
		return explain("CreateService", j.cluster, err)
	}
	j.recordChanges(change)
	return j.follow(ctx, out.Service, definition, "", deploy.Redeployed)
}

func (j job) update(ctx context.Context, d declaration, live *types.Service) error {
	if err := d.checkUpdatable(live); err != nil {
		return err
	}
	definition := aws.ToString(live.TaskDefinition)
	if !d.accepts(definition) {
		var err error
		if definition, err = j.resolve(ctx, d.taskDefinition); err != nil {
			return err
		}
	}
	d.keepCount = j.keepsCount(ctx, d, live)
	in, changes := d.diff(live, definition)
	if len(changes) == 0 {
		if current := begunAfter(live, j.order.Since); current != nil {
			if j.order.DryRun && whyUnstable(live, current, definition) != "" {
				j.recordDryRun("wait for deployment " + aws.ToString(current.Id))
				return nil
			}
			return j.follow(ctx, live, definition, "", deploy.UpToDate)
		}
		changes = []string{"redeploy at " + lastPart(definition)}
	}
	if in.TaskDefinition == nil {
		// ECS starts no task from a revision that Terraform has replaced.
		if _, err := j.resolve(ctx, definition); err != nil {
			return err
		}
	}
	if j.order.DryRun {
		j.recordDryRun(changes...)
		return nil
	}
	// Forced even with changes: a new count alone would leave the old tasks running.
	in.Cluster, in.Service, in.ForceNewDeployment = &j.cluster.id, &j.name, true
	out, err := j.api.client.UpdateService(ctx, in)
	if err != nil {
		return explain("UpdateService", j.cluster, err)
	}
	j.recordChanges(changes...)
	if started, before := primary(out.Service), primary(live); started != nil && before != nil && aws.ToString(started.Id) == aws.ToString(before.Id) {
		return fault.Errorf("ECS took the update but started no deployment").Hintf("see the service's events in the ECS console, then redeploy")
	}
	return j.follow(ctx, out.Service, definition, aws.ToString(live.CurrentServiceDeployment), deploy.Redeployed)
}

// begunAfter returns the service's current deployment if it makes another
// needless. One that failed, or that undoes a failed one, does not.
func begunAfter(s *types.Service, since time.Time) *types.Deployment {
	current := primary(s)
	if current == nil || since.IsZero() || !aws.ToTime(current.CreatedAt).After(since) {
		return nil
	}
	if slices.ContainsFunc(s.Deployments, func(d types.Deployment) bool { return d.RolloutState == types.DeploymentRolloutStateFailed }) {
		return nil
	}
	return current
}

// resolve returns the ARN of a task definition. For a family that is its latest active revision.
func (j job) resolve(ctx context.Context, definition string) (string, error) {
	out, err := j.api.client.DescribeTaskDefinition(ctx, &sdk.DescribeTaskDefinitionInput{TaskDefinition: &definition})
	if err != nil {
		return "", fmt.Errorf("task definition %s: %w", definition, explain("DescribeTaskDefinition", j.cluster, err))
	}
	if out.TaskDefinition == nil || out.TaskDefinition.Status != types.TaskDefinitionStatusActive {
		return "", fault.Errorf("task definition %s is not active", lastPart(definition)).
			Hintf("declare a revision that has not been deregistered, as family:revision; Terraform deregisters the old one on any change, unless skip_destroy is set")
	}
	return aws.ToString(out.TaskDefinition.TaskDefinitionArn), nil
}
