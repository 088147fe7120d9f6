//go:build delivery

package ecs

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"gitlab.com/tfrun/tfrun/internal/testenv/servers"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
)

func TestDeliveryECS(t *testing.T) {
	moto := servers.StartMoto(t)
	moto.ECS(t, "CreateCluster", `{"clusterName":"prod"}`, nil)
	const definition = `{"family":"web","containerDefinitions":[{"name":"web","image":"web:1","memory":64}]}`
	moto.ECS(t, "RegisterTaskDefinition", definition, nil)
	moto.ECS(t, "CreateService", `{"cluster":"prod","serviceName":"old","taskDefinition":"web","desiredCount":2}`, nil)

	settings := func(taskDefinition string, count int) Settings {
		s := Settings{Name: "ecs", Env: map[string]string{}, Services: folder(t, "prod.yaml", fmt.Sprintf(`services:
  web:
    task_definition: %s
    desired_count: %d
    role: elb
    load_balancers: [{name: front, container_name: web, container_port: 80}]
`, taskDefinition, count))}
		for _, pair := range moto.Env {
			name, value, _ := strings.Cut(pair, "=")
			s.Env[name] = value
		}
		return s
	}
	wantService := func(t *testing.T, name, want string) {
		t.Helper()
		var out struct {
			Services []struct {
				Status, TaskDefinition string
				DesiredCount           int
			}
		}
		moto.ECS(t, "DescribeServices", fmt.Sprintf(`{"cluster":"prod","services":[%q]}`, name), &out)
		got := "absent"
		for _, s := range out.Services {
			got = fmt.Sprint(s.Status, " ", lastPart(s.TaskDefinition), " ", s.DesiredCount)
		}
		if got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
	s := settings("web", servers.MotoTasks)

	t.Run("dry run", func(t *testing.T) {
		wantRows(t, run(t.Context(), declaredIn(s), dryRun()), "prod/web would-redeploy: create with task_definition web:1, desired_count 2")
		wantRows(t, run(t.Context(), undeclaredIn(s), dryRun()), "prod/old would-redeploy: delete, after draining (2 running)")
		wantService(t, "web", "absent")
		wantService(t, "old", "ACTIVE web:1 2")
	})
	t.Run("create and repeat", func(t *testing.T) {
		wantRows(t, run(t.Context(), declaredIn(s), afterApply()), "prod/web redeployed: create with task_definition web:1, desired_count 2")
		wantRows(t, run(t.Context(), declaredIn(s), afterApply()), "prod/web up-to-date")
	})
	t.Run("a family stays at its revision", func(t *testing.T) {
		moto.ECS(t, "RegisterTaskDefinition", definition, nil)
		wantRows(t, run(t.Context(), declaredIn(s), deploy.Order{Since: time.Now()}), "prod/web redeployed: redeploy at web:1")
		wantService(t, "web", "ACTIVE web:1 2")
	})
	t.Run("an update is made, but moto never rolls it out", func(t *testing.T) {
		const pending = "the deployment is at web:1, not web:2"
		wantFailure(t, runUntil(t, declaredIn(settings("web:2", 3)), afterApply(), pending), "prod/web", pending)
		wantService(t, "web", "ACTIVE web:2 3")
	})
	t.Run("a missing task definition", func(t *testing.T) {
		wantFailure(t, run(t.Context(), declaredIn(settings("web:9", 3)), afterApply()), "prod/web", "task definition web:9")
	})
	t.Run("delete and repeat", func(t *testing.T) {
		wantRows(t, run(t.Context(), undeclaredIn(s), afterApply()), "prod/old deleted: drain: desired_count 2 -> 0; delete")
		wantService(t, "old", "INACTIVE web:1 0")
		wantService(t, "web", "ACTIVE web:2 3")
		wantRows(t, run(t.Context(), undeclaredIn(s), afterApply()))
	})
}
