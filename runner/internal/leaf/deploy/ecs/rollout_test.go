package ecs

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
)

const updated = "update task_definition: web:1 -> web:2"

// after takes the first step n times, and then the other.
func after(n int, first, then func(*fakeService)) func(*fakeService) {
	return func(s *fakeService) {
		n--
		if n >= 0 {
			first(s)
		} else {
			then(s)
		}
	}
}

// updating returns a cluster whose web takes the given step at each look after its update.
func updating(t *testing.T, step func(*fakeService)) *standIn {
	f := newStandIn(t)
	f.add("web", "web:1", 2)
	f.step = func(s *fakeService) {
		if len(f.writes) > 0 {
			step(s)
		}
	}
	return f
}

func rollBack(s *fakeService) {
	old := s.Deployments[len(s.Deployments)-1]
	s.Deployments[0].Status = "ACTIVE"
	old.Status, s.Definition = "PRIMARY", old.Definition
}

func TestARollbackIsAFailure(t *testing.T) {
	for name, c := range map[string]struct {
		step   func(*fakeService)
		reason string
	}{
		"by the circuit breaker": {func(s *fakeService) {
			rollBack(s)
			s.Deployments[0].State, s.Deployments[0].Reason = "FAILED", "tasks failed to start"
		}, "deployment ecs-svc/1 failed: tasks failed to start"},
		"under way": {rollBack, "rolled back or replaced, and the service is at web:1"},
		"over between two looks": {func(s *fakeService) {
			rollBack(s)
			s.Deployments = s.Deployments[len(s.Deployments)-1:]
		}, "rolled back or replaced, and the service is at web:1"},
	} {
		t.Run(name, func(t *testing.T) {
			f := updating(t, c.step)
			f.stopped = []fakeTask{{"ecs-svc/1", "CannotPullContainerError"}, {"", "started by nobody"}, {"ecs-svc/old", "scaled in"}}
			results := run(t.Context(), declaredIn(f.settings(web)), afterApply())
			wantFailure(t, results, "prod/web", c.reason, "a task stopped: CannotPullContainerError")
			wantRows(t, results, "prod/web failed: "+updated)

			f.step = succeed
			wantRows(t, run(t.Context(), declaredIn(f.settings(web)), afterApply()), "prod/web redeployed: "+updated)
		})
	}
}

func TestAFailedDeploymentAfterTheApplyIsNotUpToDate(t *testing.T) {
	f := updating(t, succeed)
	d := f.services["web"].Deployments[0]
	d.Created, d.State = applied+1, "FAILED"
	wantRows(t, run(t.Context(), declaredIn(f.settings("web: {task_definition: web, desired_count: 2}")), afterApply()), "prod/web redeployed: redeploy at web:1")
}

func TestWhatIsNotStable(t *testing.T) {
	for pending, step := range map[string]func(*fakeService){
		"0 of 2 new tasks running": func(*fakeService) {}, // The old ones run.
		"1 of 2 new tasks running": func(s *fakeService) { s.Deployments[0].Running = 1 },
		"an older deployment remains": func(s *fakeService) {
			s.Deployments[0].Running, s.Deployments[0].State = 2, ""
		},
		"the rollout is not complete": func(s *fakeService) {
			s.Deployments[0].Running, s.Deployments = 2, s.Deployments[:1]
		},
		"ECS says: unable to place a task": func(s *fakeService) {
			s.Events = []fakeEvent{{applied + 1000, "unable to place a task"}}
		},
	} {
		t.Run(pending, func(t *testing.T) {
			f := updating(t, step)
			wantFailure(t, runUntil(t, declaredIn(f.settings(web)), afterApply(), pending), "prod/web", "interrupted waiting for deployment ecs-svc/1", pending)
			wantRows(t, run(t.Context(), declaredIn(f.settings(web)), dryRun()), "prod/web would-redeploy: wait for deployment ecs-svc/1")

			// A repeat follows the same deployment.
			f.mu.Lock()
			f.step = after(3, step, succeed)
			f.mu.Unlock()
			wantRows(t, run(t.Context(), declaredIn(f.settings(web)), afterApply()), "prod/web up-to-date")
			f.wantWrites("UpdateService web forceNewDeployment=true taskDefinition=web:2")
		})
	}
}

func TestAWaitHasADeadline(t *testing.T) {
	ctx, cancel := context.WithDeadline(t.Context(), time.Unix(0, 0))
	defer cancel()
	err := job{api: &api{interval: time.Hour}, cluster: &cluster{}}.await(ctx, "its deletion", deleted)
	if err == nil || !strings.HasPrefix(err.Error(), "timed out waiting for its deletion") {
		t.Errorf("got %v", err)
	}
}

func TestPlacementEventsAreNoFailureAndProgressIsSaidOnce(t *testing.T) {
	f := updating(t, after(3, func(*fakeService) {}, succeed))
	f.services["web"].Events = []fakeEvent{{applied - 5, "was unable to place a task"}}
	var messages []string
	o := afterApply()
	o.Progress = func(_ deploy.Service, text string) { messages = append(messages, text) }
	wantRows(t, run(t.Context(), declaredIn(f.settings(web)), o), "prod/web redeployed: "+updated)
	want := []string{updated, "0 of 2 new tasks running", "1 of 2 new tasks running", "2 of 2 new tasks running, and an older deployment remains"}
	if !slices.Equal(messages, want) {
		t.Errorf("said %q, want %q", messages, want)
	}
}

func TestStableWithoutARolloutState(t *testing.T) {
	f := updating(t, func(s *fakeService) {
		s.Deployments[0].State = ""
		succeed(s)
	})
	wantRows(t, run(t.Context(), declaredIn(f.settings(web)), afterApply()), "prod/web redeployed: "+updated)
	if d := f.services["web"].Deployments; len(d) != 1 || d[0].Running != 2 {
		t.Errorf("it ended at %+v", d[0])
	}
}

func TestReadsThatLagAreRiddenOut(t *testing.T) {
	f := newStandIn(t)
	looks := 0
	f.refuse = func(string) string {
		f.failures = nil
		if len(f.writes) > 0 {
			looks++
			if looks < 4 {
				f.failures = map[string]string{"web": "MISSING"}
			}
		}
		return ""
	}
	wantRows(t, run(t.Context(), declaredIn(f.settings(web)), afterApply()), "prod/web redeployed: create with task_definition web:2, desired_count 2")
}

func TestErrorsWhileWaiting(t *testing.T) {
	for code, outcome := range map[string]string{"ThrottlingException": "redeployed", "ServerException": "redeployed", "AccessDeniedException": "failed"} {
		t.Run(code, func(t *testing.T) {
			f := updating(t, succeed)
			left := 2 * maxStalePolls
			f.refuse = func(string) string {
				if len(f.writes) == 0 || left == 0 {
					return ""
				}
				left--
				return code
			}
			wantRows(t, run(t.Context(), declaredIn(f.settings(web)), afterApply()), "prod/web "+outcome+": "+updated)
		})
	}
}

func TestWaitersShareOneLook(t *testing.T) {
	f := newStandIn(t)
	client, err := connect(f.settings(""))
	if err != nil {
		t.Fatal(err)
	}
	a, c := &api{client: client, interval: time.Hour}, &cluster{id: "prod"}
	var r *round
	for i := range 25 {
		r = a.join(c, f.add(fmt.Sprint("s", i), "web:1", i).Name)
	}
	a.poll()
	<-r.done
	if !slices.Equal(f.batches, []int{10, 10, 5}) || r.seen[c]["s24"].service.DesiredCount != 24 {
		t.Errorf("batches of %v saw %v", f.batches, r.seen[c])
	}
}
