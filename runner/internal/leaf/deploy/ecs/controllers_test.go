package ecs

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
)

func TestAnAutoscalersCountIsKept(t *testing.T) {
	for name, c := range map[string]struct {
		live, declared int
		denied         bool
		sent, warning  string
	}{
		"scaled out":          {live: 7, declared: 2, warning: "stays at 7"},
		"stopped by the file": {live: 7, declared: 0, sent: "desiredCount=0 "},
		"started again":       {live: 0, declared: 2, sent: "desiredCount=2 "},
		"not allowed to look": {live: 7, declared: 2, denied: true, sent: "desiredCount=2 ", warning: "(AccessDeniedException)"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newStandIn(t)
			f.add("web", "web:1", c.live)
			f.minimums = map[string]int{"web": 1}
			f.refuse = func(action string) string {
				if c.denied && action == "DescribeScalableTargets" {
					return "AccessDeniedException"
				}
				return ""
			}
			r := run(t.Context(), declaredIn(f.settings(fmt.Sprintf("web: {task_definition: web, desired_count: %d}", c.declared))), afterApply())[0]
			if warned := strings.Join(r.Warnings, ""); r.Outcome != deploy.Redeployed || !strings.Contains(warned, c.warning) || (warned == "") != (c.warning == "") {
				t.Errorf("got %+v", r)
			}
			f.wantWrites("UpdateService web " + c.sent + "forceNewDeployment=true")
		})
	}
}

func TestADeregisteredRevisionIsNotRedeployed(t *testing.T) {
	f := newStandIn(t)
	f.add("web", "web:1", 2)
	f.deregistered = "web:1"
	for _, definition := range []string{"web", "web:1"} {
		s := f.settings(fmt.Sprintf("web: {task_definition: %q, desired_count: 2}", definition))
		for _, o := range []deploy.Order{dryRun(), afterApply()} {
			wantFailure(t, run(t.Context(), declaredIn(s), o), "prod/web", "web:1 is not active")
		}
	}
	f.wantWrites()
	wantRows(t, run(t.Context(), declaredIn(f.settings(web)), afterApply()), "prod/web redeployed: update task_definition: web:1 -> web:2")
}

func TestBlueGreenSettingsOutlastAChangedLoadBalancer(t *testing.T) {
	for declared, sent := range map[string]string{
		"target_group_arn: a, container_port: 81": "containerPort:81,targetGroupArn:a",
		"target_group_arn: c, container_port: 80": "containerPort:80,targetGroupArn:c",
	} {
		f := newStandIn(t)
		f.add("web", "web:1", 2).Balancers = json.RawMessage(`[{"targetGroupArn":"a","containerName":"web","containerPort":80,"advancedConfiguration":{"alternateTargetGroupArn":"b"}}]`)
		run(t.Context(), declaredIn(f.settings("web: {task_definition: web, desired_count: 2, load_balancers: [{container_name: web, "+declared+"}]}")), afterApply())
		f.wantWrites("UpdateService web forceNewDeployment=true loadBalancers=[{advancedConfiguration:{alternateTargetGroupArn:b},containerName:web," + sent + "}]")
	}
}

func TestAServiceOnManagedInstancesIsRedeployed(t *testing.T) {
	f := newStandIn(t)
	f.add("web", "web:1", 2).Providers = json.RawMessage(`[{"capacityProvider":"managed"}]`)
	s := f.settings("web: {task_definition: web, desired_count: 2, launch_type: MANAGED_INSTANCES}")
	wantRows(t, run(t.Context(), declaredIn(s), afterApply()), "prod/web redeployed: redeploy at web:1")
}

func TestAServiceThatECSManagesIsNotDeleted(t *testing.T) {
	f := newStandIn(t)
	f.add("express", "web:1", 1).Management = "ECS"
	wantRows(t, run(t.Context(), undeclaredIn(f.settings(web)), afterApply()))
	f.wantWrites()
}

func TestAPauseHookWaitsForAPerson(t *testing.T) {
	paused := func(at string, step func(*fakeService)) *standIn {
		f := updating(t, step)
		f.paused = at
		f.services["web"].Current = "before"
		f.services["web"].Settings = json.RawMessage(`{"lifecycleHooks":[{"targetType":"PAUSE"}]}`)
		return f
	}
	f := paused("own", func(s *fakeService) { s.Current = "own" })
	for range 2 {
		r := run(t.Context(), declaredIn(f.settings(web)), afterApply())[0]
		if r.Outcome != deploy.Waiting || !strings.HasSuffix(r.Hint, "--service-deployment-arn own --hook-id approve") {
			t.Errorf("got %+v", r)
		}
	}
	f.add("old", "web:1", 1)
	wantFailure(t, run(t.Context(), undeclaredIn(f.settings(web)), afterApply()), "prod/old", "while the deployment of web is paused")
	f.wantWrites("UpdateService web forceNewDeployment=true taskDefinition=web:2")

	// The pause of the deployment before is not this one's.
	f = paused("before", succeed)
	wantRows(t, run(t.Context(), declaredIn(f.settings(web)), afterApply()), "prod/web redeployed: "+updated)
}
