package ecs

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
)

func TestDeletionIsSeparateAndDrainsFirst(t *testing.T) {
	f := newStandIn(t)
	f.add("old-web", "web:1", 3)
	s := f.settings(web)
	wantRows(t, run(t.Context(), declaredIn(s), afterApply()), "prod/web redeployed: create with task_definition web:2, desired_count 2")
	wantRows(t, run(t.Context(), undeclaredIn(s), dryRun()), "prod/old-web would-redeploy: delete, after draining (3 running)")
	const created = "CreateService web desiredCount=2 taskDefinition=web:2"
	f.wantWrites(created)

	wantRows(t, run(t.Context(), undeclaredIn(s), afterApply()), "prod/old-web deleted: drain: desired_count 3 -> 0; delete")
	if status := f.services["old-web"].Status; status != "INACTIVE" {
		t.Errorf("it ended with the service %s", status)
	}
	wantRows(t, run(t.Context(), undeclaredIn(s), afterApply()))
	f.wantWrites(created, "UpdateService old-web desiredCount=0", "DeleteService old-web force=false")
}

func TestAnInterruptedDeletionConverges(t *testing.T) {
	f := newStandIn(t)
	f.add("old", "web:1", 2)
	f.step = func(*fakeService) {}
	wantFailure(t, runUntil(t, undeclaredIn(f.settings("")), afterApply(), "2 still running"), "prod/old", "waiting for its tasks to stop: 2 still running")

	f.mu.Lock()
	f.step = func(s *fakeService) { s.Running = 0 }
	f.mu.Unlock()
	wantFailure(t, runUntil(t, undeclaredIn(f.settings("")), afterApply(), "DRAINING"), "prod/old", "waiting for its deletion")

	f.mu.Lock()
	f.step = after(4, func(*fakeService) {}, succeed)
	f.mu.Unlock()
	wantRows(t, run(t.Context(), undeclaredIn(f.settings("")), afterApply()), "prod/old deleted")
	f.wantWrites("UpdateService old desiredCount=0", "DeleteService old force=false")
}

func TestADaemonIsDeletedWithoutScaling(t *testing.T) {
	f := newStandIn(t)
	f.add("agent", "agent:1", 2).Strategy = "DAEMON"
	wantRows(t, run(t.Context(), undeclaredIn(f.settings("")), afterApply()), "prod/agent deleted: delete")
	f.wantWrites("DeleteService agent force=true")
}

func TestListingPagesAndReadsBothFormsOfARN(t *testing.T) {
	f := newStandIn(t)
	f.add("web", "web:2", 2)
	var want []deploy.Service
	for i := range 235 {
		s := f.add(fmt.Sprintf("s%03d", i), "web:1", 1)
		s.shortARN = i%2 == 0
		want = append(want, deploy.Service{Project: "ecs", Environment: "prod/" + s.Name})
	}
	if found, failures := undeclaredIn(f.settings(web)).Find(t.Context()); !slices.Equal(found, want) || len(f.batches) != 24 {
		t.Errorf("found %v, %v in %d batches", found, failures, len(f.batches))
	}
}

func TestADeclaredServiceIsNeverDeleted(t *testing.T) {
	f := newStandIn(t)
	f.add("web", "web:2", 2)
	result := undeclaredIn(f.settings(web)).Redeploy(t.Context(), deploy.Service{Project: "ecs", Environment: "prod/web"}, afterApply())
	wantFailure(t, []deploy.Result{result}, "prod/web", "is declared at")
	f.wantWrites()
}

func TestUnreadableDeclarationsChangeNothing(t *testing.T) {
	good := "cluster: prod\nservices: {" + web + "}"
	for name, c := range map[string]struct{ path, reason string }{
		"bad YAML after a good file": {folder(t, "a.yaml", good, "prod.yaml", "services:\n\tapi: {}"), "prod.yaml:2: invalid YAML"},
		"a missing folder":           {filepath.Join(t.TempDir(), "gone"), "no such file"},
		"an empty folder":            {t.TempDir(), "holds no .yaml"},
		"an empty file":              {folder(t, "a.yaml", good, "prod.yaml", "# later\n"), "prod.yaml:1: the file is empty"},
		"no services key":            {folder(t, "prod.yaml", "cluster: prod"), "no services are declared"},
		"nothing under services":     {folder(t, "prod.yaml", "services:\n"), "no services are declared"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newStandIn(t)
			f.add("api", "api:1", 1)
			s := f.settings("")
			s.Services = c.path
			wantFailure(t, run(t.Context(), declaredIn(s), afterApply()), "", c.reason)
			wantFailure(t, run(t.Context(), undeclaredIn(s), afterApply()), "", c.reason)
			f.wantWrites()
		})
	}
}
