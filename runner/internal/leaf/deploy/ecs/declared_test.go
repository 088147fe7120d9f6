package ecs

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
)

const web = `web: {task_definition: "web:2", desired_count: 2}`

func TestDryRunThenRunThenRepeat(t *testing.T) {
	f := newStandIn(t)
	f.add("web", "web:1", 1)
	f.add("worker", "worker:1", 1)
	s := f.settings(web + `, api: {task_definition: api, desired_count: 1}, worker: {task_definition: "worker:1", desired_count: 1}`)
	rows := func(outcome string) []string {
		return []string{
			"prod/api " + outcome + ": create with task_definition api:3, desired_count 1",
			"prod/web " + outcome + ": update task_definition: web:1 -> web:2; update desired_count: 1 -> 2",
			"prod/worker " + outcome + ": redeploy at worker:1",
		}
	}
	wantRows(t, run(t.Context(), declaredIn(s), dryRun()), rows("would-redeploy")...)
	f.wantWrites()

	wantRows(t, run(t.Context(), declaredIn(s), afterApply()), rows("redeployed")...)
	for _, service := range f.services {
		if d := service.Deployments; len(d) != 1 || d[0].State != "COMPLETED" || d[0].ID == "ecs-svc/old" {
			t.Errorf("%s was called redeployed at %+v", service.Name, d[0])
		}
	}

	f.writes = nil
	for _, o := range []deploy.Order{dryRun(), afterApply()} {
		wantRows(t, run(t.Context(), declaredIn(s), o), "prod/api up-to-date", "prod/web up-to-date", "prod/worker up-to-date")
	}
	f.wantWrites()
}

func TestUpdateSendsOnlyWhatDiffers(t *testing.T) {
	const same = `task_definition: "web:1", desired_count: 2, `
	for name, c := range map[string]struct{ declared, sent string }{
		"unchanged":                         {same, "forceNewDeployment=true"},
		"a family keeps its revision":       {"task_definition: web, desired_count: 2", "forceNewDeployment=true"},
		"an ARN":                            {`task_definition: "` + arnPrefix + `task-definition/web:1", desired_count: 2`, "forceNewDeployment=true"},
		"another family takes the latest":   {"task_definition: we, desired_count: 2", "forceNewDeployment=true taskDefinition=we:3"},
		"a kept count is not written back":  {`task_definition: "web:2", keep_desired_count: true`, "forceNewDeployment=true taskDefinition=web:2"},
		"a kept count outranks the first":   {"task_definition: web, keep_desired_count: true, desired_count: 9", "forceNewDeployment=true"},
		"a count alone still redeploys":     {"task_definition: web, desired_count: 0", "desiredCount=0 forceNewDeployment=true"},
		"load balancers are removed":        {same + "load_balancers: []", "forceNewDeployment=true loadBalancers=[]"},
		"the same role and load balancer":   {same + "role: elb, load_balancers: [{target_group_arn: a, container_name: web, container_port: 80}]", "forceNewDeployment=true"},
		"subnets in another order":          {same + "network_configuration: {subnets: [s2, s1]}", "forceNewDeployment=true"},
		"new subnets keep the other fields": {same + "network_configuration: {subnets: [s3]}", "forceNewDeployment=true networkConfiguration={awsvpcConfiguration:{assignPublicIp:ENABLED,securityGroups:[g],subnets:[s3]}}"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newStandIn(t)
			live := f.add("web", "web:1", 2)
			live.Role = "arn:aws:iam::123456789012:role/team/elb"
			live.Balancers = json.RawMessage(`[{"targetGroupArn":"a","containerName":"web","containerPort":80}]`)
			live.Network = json.RawMessage(`{"awsvpcConfiguration":{"subnets":["s1","s2"],"securityGroups":["g"],"assignPublicIp":"ENABLED"}}`)
			if results := run(t.Context(), declaredIn(f.settings("web: {"+c.declared+"}")), afterApply()); results[0].Outcome != deploy.Redeployed {
				t.Errorf("got %+v", results)
			}
			f.wantWrites("UpdateService web " + c.sent)
		})
	}
}

func TestFargateNeedsNoInstancesAndEachLoadBalancerIsItsOwn(t *testing.T) {
	f := newStandIn(t)
	s := f.settings(`web: {task_definition: web, desired_count: 1, launch_type: FARGATE,
  network_configuration: {subnets: [s1], security_groups: [g], assign_public_ip: false},
  load_balancers: [{target_group_arn: a, container_name: web, container_port: 80}, {target_group_arn: b, container_name: admin, container_port: 81}]}`)
	wantRows(t, run(t.Context(), declaredIn(s), afterApply()), "prod/web redeployed: create with task_definition web:3, desired_count 1")
	f.wantWrites("CreateService web desiredCount=1 launchType=FARGATE " +
		"loadBalancers=[{containerName:web,containerPort:80,targetGroupArn:a},{containerName:admin,containerPort:81,targetGroupArn:b}] " +
		"networkConfiguration={awsvpcConfiguration:{assignPublicIp:DISABLED,securityGroups:[g],subnets:[s1]}} taskDefinition=web:3")
}

func TestWhatCannotBeDoneFailsBeforeAnyChange(t *testing.T) {
	for reason, declared := range map[string]string{
		"has launch_type EC2, and ECS cannot change": "web: {task_definition: web, desired_count: 1, launch_type: EXTERNAL}",
		"has role none, and ECS cannot change":       "web: {task_definition: web, desired_count: 1, role: elb, load_balancers: [{name: a, container_name: web, container_port: 80}]}",
		"task definition web:4":                      `web: {task_definition: "web:4", desired_count: 1}`,
		"no count to keep":                           "api: {task_definition: api, keep_desired_count: true}",
		"CODE_DEPLOY deployment controller":          "blue: {task_definition: blue, desired_count: 1}",
	} {
		t.Run(reason, func(t *testing.T) {
			f := newStandIn(t)
			f.add("web", "web:1", 1).LaunchType = "EC2"
			f.add("blue", "blue:1", 1).Controller = json.RawMessage(`{"type":"CODE_DEPLOY"}`)
			name, _, _ := strings.Cut(declared, ":")
			for _, o := range []deploy.Order{dryRun(), afterApply()} {
				wantFailure(t, run(t.Context(), declaredIn(f.settings(declared)), o), "prod/"+name, reason)
			}
			f.wantWrites()
		})
	}
}

func TestCreationWaitsForAnEarlierDeletion(t *testing.T) {
	f := newStandIn(t)
	f.add("web", "web:1", 0).Status = "DRAINING"
	f.step = after(4, func(*fakeService) {}, succeed)
	wantRows(t, run(t.Context(), declaredIn(f.settings(web)), afterApply()), "prod/web redeployed: create with task_definition web:2, desired_count 2")
}

func TestADescribeFailureIsNotAnAbsentService(t *testing.T) {
	f := newStandIn(t)
	f.add("old", "old:1", 1)
	f.failures = map[string]string{"web": "INTERNAL", "old": "INTERNAL"}
	wantFailure(t, run(t.Context(), declaredIn(f.settings(web)), afterApply()), "", "web: INTERNAL")
	wantFailure(t, run(t.Context(), undeclaredIn(f.settings(web)), afterApply()), "", "old: INTERNAL")
	f.wantWrites()
}

func TestAMissingClusterStopsTheWholeTarget(t *testing.T) {
	f := newStandIn(t)
	s := f.settings("")
	s.Services = folder(t, "prod.yaml", "services: {"+web+"}", "typo.yaml", "services: {"+web+"}")
	wantFailure(t, run(t.Context(), declaredIn(s), afterApply()), "", "cluster typo", "ClusterNotFoundException")
	f.wantWrites()
}

func TestManyServicesComeInOrderAndInBatches(t *testing.T) {
	f := newStandIn(t)
	var declared []string
	for i := range 25 {
		declared = append(declared, fmt.Sprintf("s%d: {task_definition: web, desired_count: 1}", i))
	}
	found, failures := declaredIn(f.settings(strings.Join(declared, ", "))).Find(t.Context())
	if len(found) != 25 || !slices.IsSortedFunc(found, func(a, b deploy.Service) int { return strings.Compare(a.Environment, b.Environment) }) {
		t.Errorf("found %v, %v", found, failures)
	}
	if !slices.Equal(f.batches, []int{10, 10, 5}) {
		t.Errorf("described in batches of %v", f.batches)
	}
}
