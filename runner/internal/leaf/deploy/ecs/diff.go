package ecs

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// accepts tells whether a task definition is the declared one. A family alone
// accepts any of its revisions, so a redeploy never moves to a newer one.
func (d declaration) accepts(definition string) bool {
	family, _, _ := strings.Cut(lastPart(definition), ":")
	return lastPart(d.taskDefinition) == lastPart(definition) || lastPart(d.taskDefinition) == family
}

// checkUpdatable refuses what UpdateService cannot do.
func (d declaration) checkUpdatable(live *types.Service) error {
	if c := live.DeploymentController; c != nil && c.Type != types.DeploymentControllerTypeEcs {
		return fault.Errorf("%s has the %s deployment controller, so ECS cannot start its deployments", d.name, c.Type).
			Hintf("deploy it through that controller, and take it out of %s", d.place)
	}
	launchType := string(live.LaunchType)
	if launchType == "" && len(live.CapacityProviderStrategy) > 0 && d.launchType == string(types.LaunchTypeManagedInstances) {
		launchType = d.launchType // Managed Instances are reached through a capacity provider
	}
	for _, fixed := range []struct{ key, want, have string }{
		{"role", lastPart(d.role), lastPart(aws.ToString(live.RoleArn))},
		{"launch_type", d.launchType, launchType},
	} {
		if fixed.want != "" && fixed.want != fixed.have {
			return fault.Errorf("%s: %s has %s %s, and ECS cannot change that to %s", d.place, d.name, fixed.key, cmp.Or(fixed.have, "none"), fixed.want).
				Hintf("remove the key to keep what it has, or declare the service under a new name")
		}
	}
	return nil
}

// diff returns an update that holds only the fields that differ, and a line for
// each. Sending back a field as it was read could undo an autoscaler's change.
func (d declaration) diff(live *types.Service, definition string) (*sdk.UpdateServiceInput, []string) {
	in := &sdk.UpdateServiceInput{}
	var changes []string
	differs := func(key, have, want string) bool {
		if have != want {
			changes = append(changes, fmt.Sprintf("update %s: %s -> %s", key, cmp.Or(have, "none"), cmp.Or(want, "none")))
		}
		return have != want
	}
	if differs("task_definition", lastPart(aws.ToString(live.TaskDefinition)), lastPart(definition)) {
		in.TaskDefinition = &definition
	}
	if !d.keepCount && differs("desired_count", strconv.Itoa(int(live.DesiredCount)), strconv.Itoa(int(*d.desiredCount))) {
		in.DesiredCount = d.desiredCount
	}
	if d.loadBalancers != nil && differs("load_balancers", balancersText(live.LoadBalancers), balancersText(d.loadBalancers)) {
		in.LoadBalancers = withBlueGreen(d.loadBalancers, live.LoadBalancers)
	}
	if d.network != nil {
		var have types.AwsVpcConfiguration
		if n := live.NetworkConfiguration; n != nil && n.AwsvpcConfiguration != nil {
			have = *n.AwsvpcConfiguration
		}
		// ECS replaces the whole of it, so what is not declared has to be sent again.
		want := *d.network
		if want.SecurityGroups == nil {
			want.SecurityGroups = have.SecurityGroups
		}
		want.AssignPublicIp = cmp.Or(want.AssignPublicIp, have.AssignPublicIp)
		before := len(changes)
		differs("subnets", setText(have.Subnets), setText(want.Subnets))
		differs("security_groups", setText(have.SecurityGroups), setText(want.SecurityGroups))
		differs("assign_public_ip", publicText(have), publicText(want))
		if len(changes) > before {
			in.NetworkConfiguration = &types.NetworkConfiguration{AwsvpcConfiguration: &want}
		}
	}
	return in, changes
}

// withBlueGreen gives each declared load balancer the blue/green settings of
// the live one that it continues. A file cannot declare them, and ECS replaces the whole list.
func withBlueGreen(declared, live []types.LoadBalancer) []types.LoadBalancer {
	merged, left := slices.Clone(declared), slices.Clone(live)
	for _, identity := range []func(types.LoadBalancer) string{
		func(b types.LoadBalancer) string { return aws.ToString(b.TargetGroupArn) },
		func(b types.LoadBalancer) string {
			return fmt.Sprint(aws.ToString(b.ContainerName), ":", aws.ToInt32(b.ContainerPort))
		},
	} {
		for i, want := range merged {
			at := slices.IndexFunc(left, func(have types.LoadBalancer) bool { return identity(have) == identity(want) })
			if at >= 0 && want.AdvancedConfiguration == nil {
				merged[i].AdvancedConfiguration = left[at].AdvancedConfiguration
				left = slices.Delete(left, at, at+1)
			}
		}
	}
	return merged
}

func setText(items []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(items))), ", ")
}

func publicText(n types.AwsVpcConfiguration) string {
	return strconv.FormatBool(n.AssignPublicIp == types.AssignPublicIpEnabled)
}

func balancersText(balancers []types.LoadBalancer) string {
	var items []string
	for _, b := range balancers {
		items = append(items, fmt.Sprintf("%s to %s:%d",
			aws.ToString(cmp.Or(b.TargetGroupArn, b.LoadBalancerName)), aws.ToString(b.ContainerName), aws.ToInt32(b.ContainerPort)))
	}
	return setText(items)
}
