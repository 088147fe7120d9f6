package ecs

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
)

// A declaration is what a file says of one service. What it leaves out, which
// is nil or empty here, stays as it is in ECS.
type declaration struct {
	name, place    string
	taskDefinition string
	desiredCount   *int32
	// keepCount makes desiredCount count only at creation.
	keepCount     bool
	loadBalancers []types.LoadBalancer
	role          string
	launchType    string
	network       *types.AwsVpcConfiguration
}

func readDeclaration(v value) (declaration, error) {
	d := declaration{name: v.key, place: v.place()}
	if valid, _ := regexp.MatchString(`^[\w-]{1,255}$`, d.name); !valid {
		return d, v.errorf("%q cannot name a service", d.name).Hintf("use letters, digits, - and _, and no variables")
	}
	var keep *bool
	err := v.fields(map[string]reader{
		"task_definition":       text(&d.taskDefinition),
		"desired_count":         number(&d.desiredCount, 0, math.MaxInt32),
		"keep_desired_count":    boolean(&keep),
		"load_balancers":        list(&d.loadBalancers, loadBalancer),
		"role":                  text(&d.role),
		"launch_type":           d.readLaunchType,
		"network_configuration": d.readNetwork,
	})
	d.keepCount = aws.ToBool(keep)
	switch {
	case err != nil:
	case d.taskDefinition == "":
		err = v.errorf("%s has no task_definition", d.name).Hintf("add one, as in `task_definition: %s:1`", d.name)
	case d.desiredCount == nil && !d.keepCount:
		err = v.errorf("%s does not say how many tasks to run", d.name).Hintf("add `desired_count: 2` or `keep_desired_count: true`")
	case d.role != "" && len(d.loadBalancers) == 0:
		err = v.errorf("%s has a role but no load_balancers", d.name).Hintf("remove it: the role is only for ECS to call a load balancer, and a task's own role goes in its task definition")
	case d.launchType == string(types.LaunchTypeFargate) && d.network == nil:
		err = v.errorf("%s is on Fargate but has no network_configuration", d.name).Hintf("add one, with its subnets and security_groups")
	}
	return d, err
}

func (d *declaration) readLaunchType(v value) error {
	if err := text(&d.launchType)(v); err != nil {
		return err
	}
	// Check leaves variables as they are written.
	if !strings.Contains(d.launchType, "${") && !slices.Contains([]string{"EC2", "FARGATE", "EXTERNAL", "MANAGED_INSTANCES"}, d.launchType) {
		return v.errorf("launch_type cannot be %q", d.launchType).Hintf("use EC2, FARGATE, EXTERNAL or MANAGED_INSTANCES")
	}
	return nil
}

func (d *declaration) readNetwork(v value) error {
	d.network = &types.AwsVpcConfiguration{}
	var public *bool
	err := v.fields(map[string]reader{
		"subnets":          list(&d.network.Subnets, text),
		"security_groups":  list(&d.network.SecurityGroups, text),
		"assign_public_ip": boolean(&public),
	})
	if err != nil {
		return err
	}
	if len(d.network.Subnets) == 0 {
		return v.errorf("network_configuration has no subnets").Hintf("list them, as in `subnets: [subnet-0a1b2c]`")
	}
	if public != nil {
		d.network.AssignPublicIp = types.AssignPublicIpDisabled
		if *public {
			d.network.AssignPublicIp = types.AssignPublicIpEnabled
		}
	}
	return nil
}

func loadBalancer(into *types.LoadBalancer) reader {
	return func(v value) error {
		var group, classic, container string
		err := v.fields(map[string]reader{
			"target_group_arn": text(&group),
			"name":             text(&classic),
			"container_name":   text(&container),
			"container_port":   number(&into.ContainerPort, 1, math.MaxUint16),
		})
		if err != nil {
			return err
		}
		if (group == "") == (classic == "") || container == "" || into.ContainerPort == nil {
			return v.errorf("a load balancer needs container_name, container_port, and either target_group_arn or name").
				Hintf("give name only for a Classic Load Balancer")
		}
		into.TargetGroupArn, into.LoadBalancerName, into.ContainerName = optional(group), optional(classic), &container
		return nil
	}
}

func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
