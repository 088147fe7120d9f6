package ecs

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
)

// A pause is a lifecycle hook at which a deployment waits for a person.
type pause struct{ service, deployment, hook string }

// findPause returns the pause that the service's current deployment is in, or nil.
func (j job) findPause(ctx context.Context, s *types.Service) (*pause, error) {
	pauses := func(h types.DeploymentLifecycleHook) bool {
		return h.TargetType == types.DeploymentLifecycleHookTargetTypePause
	}
	if s == nil || s.CurrentServiceDeployment == nil || s.DeploymentConfiguration == nil || !slices.ContainsFunc(s.DeploymentConfiguration.LifecycleHooks, pauses) {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	out, err := j.api.client.DescribeServiceDeployments(ctx, &sdk.DescribeServiceDeploymentsInput{ServiceDeploymentArns: []string{*s.CurrentServiceDeployment}})
	if err != nil {
		return nil, explain("DescribeServiceDeployments", j.cluster, err)
	}
	for _, d := range out.ServiceDeployments {
		for _, hook := range d.LifecycleHookDetails {
			if hook.Status == types.DeploymentLifecycleHookStatusAwaitingAction {
				return &pause{aws.ToString(s.ServiceName), *s.CurrentServiceDeployment, aws.ToString(hook.HookId)}, nil
			}
		}
	}
	return nil, nil
}

// findDeclaredPause returns a pause of one of the cluster's declared services, or nil.
func (j job) findDeclaredPause(ctx context.Context) (*pause, error) {
	for _, seen := range j.api.describe(ctx, j.cluster, slices.Sorted(maps.Keys(j.cluster.services))) {
		if seen.err != nil {
			return nil, seen.err
		}
		if p, err := j.findPause(ctx, seen.service); p != nil || err != nil {
			return p, err
		}
	}
	return nil, nil
}

// waitAt ends the job with the command that continues the deployment.
func (j job) waitAt(p *pause) {
	j.result.Outcome = deploy.Waiting
	j.result.Reason = fmt.Sprintf("the deployment of %s is paused at a lifecycle hook, waiting for a person", p.service)
	j.result.Hint = fmt.Sprintf("aws ecs continue-service-deployment --service-deployment-arn %s --hook-id %s", p.deployment, p.hook)
}
