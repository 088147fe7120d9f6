package ecs

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/yamlnode"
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

func readDeclaration(v yamlnode.Value, vars variables) (declaration, error) {
	d := declaration{name: v.Key, place: v.Place()}
	if valid, _ := regexp.MatchString(`^[\w-]{1,255}$`, d.name); !valid {
		return d, v.Errorf("%q cannot name a service", d.name).Hintf("use letters, digits, - and _, and no variables")
	}
	var keep *bool
	err := yamlnode.Fields(map[string]yamlnode.Reader{
		"task_definition":       vars.text(&d.taskDefinition),
		"desired_count":         number(&d.desiredCount, 0, math.MaxInt32),
		"keep_desired_count":    boolean(&keep),
		"load_balancers":        list(&d.loadBalancers, vars.loadBalancer),
		"role":                  vars.text(&d.role),
		"launch_type":           func(v yamlnode.Value) error { return d.readLaunchType(v, vars) },
		"network_configuration": func(v yamlnode.Value) error { return d.readNetwork(v, vars) },
	})(v)
	d.keepCount = aws.ToBool(keep)
	switch {
	case err != nil:
	case d.taskDefinition == "":
		err = v.Errorf("%s has no task_definition", d.name).Hintf("add one, as in `task_definition: %s:1`", d.name)
	case d.desiredCount == nil && !d.keepCount:
		err = v.Errorf("%s does not say how many tasks to run", d.name).Hintf("add `desired_count: 2` or `keep_desired_count: true`")
	case d.role != "" && len(d.loadBalancers) == 0:
		err = v.Errorf("%s has a role but no load_balancers", d.name).Hintf("remove it: the role is only for ECS to call a load balancer, and a task's own role goes in its task definition")
	case d.launchType == string(types.LaunchTypeFargate) && d.network == nil:
		err = v.Errorf("%s is on Fargate but has no network_configuration", d.name).Hintf("add one, with its subnets and security_groups")
	}
	return d, err
}

func (d *declaration) readLaunchType(v yamlnode.Value, vars variables) error {
	if err := vars.text(&d.launchType)(v); err != nil {
		return err
	}
	// Check leaves variables as they are written.
	if !strings.Contains(d.launchType, "${") && !slices.Contains([]string{"EC2", "FARGATE", "EXTERNAL", "MANAGED_INSTANCES"}, d.launchType) {
		return v.Errorf("launch_type cannot be %q", d.launchType).Hintf("use EC2, FARGATE, EXTERNAL or MANAGED_INSTANCES")
	}
	return nil
}

func (d *declaration) readNetwork(v yamlnode.Value, vars variables) error {
	d.network = &types.AwsVpcConfiguration{}
	var public *bool
	err := yamlnode.Fields(map[string]yamlnode.Reader{
		"subnets":          list(&d.network.Subnets, vars.text),
		"security_groups":  list(&d.network.SecurityGroups, vars.text),
		"assign_public_ip": boolean(&public),
	})(v)
	if err != nil {
		return err
	}
	if len(d.network.Subnets) == 0 {
		return v.Errorf("network_configuration has no subnets").Hintf("list them, as in `subnets: [subnet-0a1b2c]`")
	}
	if public != nil {
		d.network.AssignPublicIp = types.AssignPublicIpDisabled
		if *public {
			d.network.AssignPublicIp = types.AssignPublicIpEnabled
		}
	}
	return nil
}

func (vars variables) loadBalancer(into *types.LoadBalancer) yamlnode.Reader {
	return func(v yamlnode.Value) error {
		var group, classic, container string
		err := yamlnode.Fields(map[string]yamlnode.Reader{
			"target_group_arn": vars.text(&group),
			"name":             vars.text(&classic),
			"container_name":   vars.text(&container),
			"container_port":   number(&into.ContainerPort, 1, math.MaxUint16),
		})(v)
		if err != nil {
			return err
		}
		if (group == "") == (classic == "") || container == "" || into.ContainerPort == nil {
			return v.Errorf("a load balancer needs container_name, container_port, and either target_group_arn or name").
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
