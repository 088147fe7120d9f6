package replay

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"gitlab.com/tfrun/tfrun/internal/testenv"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
)

type deployment = testenv.Deployment

// A scene is one service, acme/app in staging, and the time that an apply ended.
type scene struct {
	*testenv.GitLab
	t      testing.TB
	target *Target
	order  deploy.Order
	limits deploy.Limits
}

func newScene(t testing.TB) *scene {
	server := testenv.NewGitLab()
	t.Cleanup(server.Close)
	client, err := gitlab.NewClient(server.APIURL, "TOKEN", map[string]string{"TOKEN": testenv.DeployToken})
	if err != nil {
		t.Fatal(err)
	}
	return &scene{
		GitLab: server, t: t, limits: deploy.Limits{Concurrency: 4, Timeout: 2 * time.Minute},
		target: &Target{
			API: client, Path: "acme/app", Environments: []string{"staging", "review/*"}, firstPause: 50 * time.Millisecond,
			IsOwn: func(p gitlab.Project) bool { return p.ID == testenv.Project },
		},
	}
}

func (s *scene) deploy(d deployment) int {
	d.Project, d.Environment = "acme/app", "staging"
	return s.Deploy(d)
}

func (s *scene) apply() { s.order.Since = time.Now() }

func (s *scene) runAll(ctx context.Context) []deploy.Result {
	if s.order.Since.IsZero() {
		s.apply()
	}
	services, results := deploy.Find(ctx, []deploy.Target{s.target})
	deploy.Run(ctx, services, s.order, s.limits, func(r deploy.Result) { results = append(results, r) })
	deploy.Sort(results)
	return results
}

// start redeploys in the background, and returns the function that waits for it.
func (s *scene) start(ctx context.Context) func() deploy.Result {
	done := make(chan []deploy.Result, 1)
	go func() { done <- s.runAll(ctx) }()
	return func() deploy.Result { return (<-done)[0] }
}

func (s *scene) until(what string, happened func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (s *scene) untilStatus(job int, status string) {
	s.t.Helper()
	s.until("the job is "+status, func() bool { return s.Status(job) == status })
}

// untilLooked waits until the environment has been read a number of times.
func (s *scene) untilLooked(times int) {
	s.t.Helper()
	s.until("it has looked", func() bool {
		times -= strings.Count(strings.Join(s.Requests(), " "), "status=success")
		return times <= 0
	})
}

// expect checks a result's outcome, commit and words, and the commits replayed.
func (s *scene) expect(got deploy.Result, outcome deploy.Outcome, commit, words string, replayed ...string) {
	s.t.Helper()
	if got.Outcome != outcome || got.Commit != commit || !strings.Contains(got.Reason+"; "+got.Hint, words) {
		s.t.Errorf("got %+v, want %s at %q, saying %q", got, outcome, commit, words)
	}
	var commits []string
	for _, replay := range s.Replays() {
		commits = append(commits, strings.Fields(replay)[2])
	}
	if !slices.Equal(commits, replayed) {
		s.t.Errorf("replayed %q, want %q", commits, replayed)
	}
}

func TestWhatIsReplayed(t *testing.T) {
	for name, c := range map[string]struct {
		history  []deployment
		outcome  deploy.Outcome
		commit   string
		words    string
		replayed []string
	}{
		"the last success": {
			[]deployment{{Commit: "old"}, {Commit: "good"}, {Commit: "bad", Status: "failed"}, {Commit: "tip", Status: "manual"}},
			deploy.Redeployed, "good", "", []string{"good"},
		},
		"a trigger job":    {[]deployment{{Commit: "a", Trigger: true}}, deploy.Redeployed, "a", "", []string{"a"}},
		"never a success":  {[]deployment{{Commit: "a", Status: "failed"}}, deploy.Skipped, "", "never been deployed", nil},
		"no job":           {[]deployment{{Commit: "old"}, {Commit: "a", NoJob: true}}, deploy.Failed, "a", "through the API", nil},
		"archived":         {[]deployment{{Commit: "a", Archived: true}}, deploy.Failed, "a", "archived job; deploy it from a new pipeline", nil},
		"expired":          {[]deployment{{Commit: "a", ArtifactsExpired: true}}, deploy.Failed, "a", "have expired; deploy it", []string{"a"}},
		"protected":        {[]deployment{{Commit: "a", Protected: true}}, deploy.Failed, "a", "usually Maintainer", nil},
		"an abandoned one": {[]deployment{{Commit: "old", NoJob: true, Status: "running"}, {Commit: "a"}}, deploy.Redeployed, "a", "", []string{"a"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			for _, d := range c.history {
				s.deploy(d)
			}
			s.expect(s.runAll(t.Context())[0], c.outcome, c.commit, c.words, c.replayed...)
		})
	}
}

func TestARollbackByHandIsWhatLastRan(t *testing.T) {
	s := newScene(t)
	older := s.deploy(deployment{Commit: "older", Status: "manual"})
	s.deploy(deployment{Commit: "newer"})
	s.SetStatus(older, "success")
	s.expect(s.runAll(t.Context())[0], deploy.Redeployed, "older", "", "older")
}

func TestAFailedReplayCanBeReplayedAndThenIsLeftAlone(t *testing.T) {
	s := newScene(t)
	s.deploy(deployment{Commit: "a", FailedReplays: 1})
	s.expect(s.runAll(t.Context())[0], deploy.Failed, "a", "ended as failed", "a")
	s.expect(s.runAll(t.Context())[0], deploy.Redeployed, "a", "", "a")
	s.expect(s.runAll(t.Context())[0], deploy.UpToDate, "a", "since the apply")
}

func TestOneReplayWhateverBecomesOfThePOST(t *testing.T) {
	for name, c := range map[string]struct {
		fault testenv.Fault
		posts int
	}{
		"reply dropped":     {testenv.Fault{TakesEffect: true}, 1},
		"502 after writing": {testenv.Fault{TakesEffect: true, Status: http.StatusBadGateway}, 1},
		"502 before":        {testenv.Fault{Status: http.StatusBadGateway}, 2},
		"rate limited":      {testenv.Fault{Status: http.StatusTooManyRequests, RetryAfter: "0"}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			s.deploy(deployment{Commit: "a"})
			c.fault.Request, c.fault.Times = "^POST", 1
			s.Inject(c.fault)
			s.expect(s.runAll(t.Context())[0], deploy.Redeployed, "a", "", "a")
			if posts := strings.Count(strings.Join(s.Requests(), " "), "POST"); posts != c.posts {
				t.Errorf("%d POSTs, want %d", posts, c.posts)
			}
		})
	}
}

func TestANewerDeploymentIsWaitedFor(t *testing.T) {
	for name, c := range map[string]struct {
		status, ends string
		beforeApply  bool
		outcome      deploy.Outcome
		commit       string
		replayed     []string
	}{
		"running, succeeds":  {"running", "success", false, deploy.UpToDate, "new", nil},
		"queued, succeeds":   {"pending", "success", true, deploy.UpToDate, "new", nil},
		"building, succeeds": {"created", "success", true, deploy.UpToDate, "new", nil},
		"running, fails":     {"running", "failed", false, deploy.Redeployed, "old", []string{"old"}},
		// It may have gone to the cluster that the apply replaced.
		"began before the apply": {"running", "success", true, deploy.Redeployed, "new", []string{"new"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			s.deploy(deployment{Commit: "old"})
			s.apply()
			newer := s.deploy(deployment{Commit: "new", Status: c.status})
			if c.beforeApply {
				s.apply()
			}
			wait := s.start(t.Context())
			s.untilLooked(2)
			s.SetStatus(newer, c.ends)
			s.expect(wait(), c.outcome, c.commit, "", c.replayed...)
		})
	}
}

func TestAQueuedReplayIsWithdrawnForANewerDeployment(t *testing.T) {
	s := newScene(t)
	old := s.deploy(deployment{Commit: "old", HoldReplay: "pending"})
	wait := s.start(t.Context())
	s.untilStatus(old, "pending")
	newer := s.deploy(deployment{Commit: "new", Status: "running"})
	s.untilStatus(old, "canceled")
	s.SetStatus(newer, "success")
	s.expect(wait(), deploy.UpToDate, "new", "", "old")
}

func TestEveryQueuedStatusIsWithdrawn(t *testing.T) {
	for _, status := range []string{"preparing", "waiting_for_resource", "waiting_for_callback"} {
		s := newScene(t)
		old := s.deploy(deployment{Commit: "old", HoldReplay: status})
		wait := s.start(t.Context())
		s.untilStatus(old, status)
		newer := s.deploy(deployment{Commit: "new", Status: "running"})
		s.untilStatus(old, "canceled")
		s.SetStatus(newer, "success")
		s.expect(wait(), deploy.UpToDate, "new", "", "old")
	}
}

func TestAnOutdatedReplayCountsAsWithdrawn(t *testing.T) {
	s := newScene(t)
	old := s.deploy(deployment{Commit: "old", HoldReplay: "pending"})
	wait := s.start(t.Context())
	s.untilStatus(old, "pending")
	s.deploy(deployment{Commit: "new"})
	s.expect(wait(), deploy.UpToDate, "new", "", "old")
}

func TestATriggerReplayThatCannotBeWithdrawnIsUndone(t *testing.T) {
	s := newScene(t)
	old := s.deploy(deployment{Commit: "old", Trigger: true, HoldReplay: "pending"})
	wait := s.start(t.Context())
	s.untilStatus(old, "pending")
	s.deploy(deployment{Commit: "new"})
	s.until("it has tried to cancel", func() bool { return strings.Contains(strings.Join(s.Requests(), " "), "/cancel") })
	s.SetStatus(old, "success")
	s.expect(wait(), deploy.Redeployed, "new", "", "old", "new")
}

func TestAReplayWaitsForApprovalAndIsThenPlayed(t *testing.T) {
	s := newScene(t)
	job := s.deploy(deployment{Commit: "a", NeedsApproval: true})
	for range 2 {
		got := s.runAll(t.Context())[0]
		s.expect(got, deploy.Waiting, "a", "waits for approval; approve it")
		if got.Done() || !strings.Contains(got.URL, "/-/jobs/") {
			t.Errorf("got %+v, want it unsettled, with its job's address", got)
		}
	}
	s.ApproveDeployment(job)
	s.expect(s.runAll(t.Context())[0], deploy.Redeployed, "a", "", "a")
}

func TestASkippedJobIsNotRetried(t *testing.T) {
	s := newScene(t)
	job := s.deploy(deployment{Commit: "a", NeedsApproval: true})
	s.runAll(t.Context())
	s.SetStatus(job, "skipped")
	s.expect(s.runAll(t.Context())[0], deploy.Failed, "a", "was skipped")
}

func TestADisabledManualJobIsNamed(t *testing.T) {
	s := newScene(t)
	expectWarning := func(want string) {
		t.Helper()
		if got := strings.Join(s.runAll(t.Context())[0].Warnings, ""); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("the warning is %q, want %q", got, want)
		}
	}
	s.deploy(deployment{Commit: "passed-by", Status: "manual"})
	s.deploy(deployment{Commit: "live"})
	s.deploy(deployment{Commit: "live", Status: "manual"})
	expectWarning("")

	newer := s.deploy(deployment{Commit: "newer", Status: "manual"})
	expectWarning("") // it came after that replay, and nothing is replayed now
	s.apply()
	s.order.DryRun = true
	expectWarning("would disable the manual job of the newer commit newer")
	s.order.DryRun = false
	expectWarning(fmt.Sprintf("has disabled the manual job of the newer commit newer (%s/acme/app/-/jobs/%d)", s.URL, newer))
	expectWarning("has disabled") // also after a job that died before it said so

	project := s.target.places[deploy.Service{Project: "acme/app", Environment: "staging"}].project
	if err := s.target.API.Play(t.Context(), project, gitlab.PipelineJob{ID: newer}); !errors.Is(err, gitlab.ErrForbidden) {
		t.Errorf("playing the job gave %v, want it forbidden", err)
	}
}

func TestADeploymentThatAReplayOvertookIsPutBack(t *testing.T) {
	s := newScene(t)
	old := s.deploy(deployment{Commit: "old", HoldReplay: "running"})
	wait := s.start(t.Context())
	s.untilStatus(old, "running")
	s.deploy(deployment{Commit: "new"})
	s.SetStatus(old, "success")
	s.expect(wait(), deploy.Redeployed, "new", "", "old", "new")
	if live := s.Live("acme/app", "staging"); live != "new" {
		t.Errorf("%s is live", live)
	}
}

func TestAnInterruptedRunsReplayIsTakenOver(t *testing.T) {
	s := newScene(t)
	job := s.deploy(deployment{Commit: "a", HoldReplay: "running"})
	ctx, interrupt := context.WithCancel(t.Context())
	wait := s.start(ctx)
	s.untilStatus(job, "running")
	interrupt()
	s.expect(wait(), deploy.Failed, "a", "interrupted", "a")

	s.Requests()
	wait = s.start(t.Context())
	s.until("it polls the job", func() bool { return strings.Contains(strings.Join(s.Requests(), " "), "/environments/") })
	s.SetStatus(job, "success")
	s.expect(wait(), deploy.Redeployed, "a", "")
}

func TestAReplayThatNeverStartsIsWithdrawnAtTheDeadline(t *testing.T) {
	s := newScene(t)
	job := s.deploy(deployment{Commit: "a", HoldReplay: "pending"})
	s.limits.Timeout = 3 * time.Second
	s.expect(s.runAll(t.Context())[0], deploy.Failed, "a", "time ran out while waiting for its job, which is pending", "a")
	if status := s.Status(job); status != "canceled" {
		t.Errorf("the job is left %s", status)
	}
}

func TestAnEnvironmentStoppedSinceTheListingIsNotRevived(t *testing.T) {
	s := newScene(t)
	s.deploy(deployment{Commit: "a"})
	services, _ := s.target.Find(t.Context())
	s.Stop("acme/app", "staging")
	s.expect(s.target.Redeploy(t.Context(), services[0], deploy.Order{Since: time.Now()}), deploy.Skipped, "a", "stopped")
}

func TestAJobDoesNotWaitForItself(t *testing.T) {
	s := newScene(t)
	s.deploy(deployment{Commit: "a"})
	s.target.OwnJob = int64(s.deploy(deployment{Commit: "b", Status: "running"}))
	s.expect(s.runAll(t.Context())[0], deploy.Skipped, "", "this job")
}

func TestAGroupCoversItsListedEnvironmentsAndNotTheTerraformRepository(t *testing.T) {
	s := newScene(t)
	s.AddProject("acme/infra", testenv.Project)
	for _, place := range []string{
		"acme/infra staging", "acme/app staging", "acme/app staging-2", "acme/app production", "acme/app review/gone",
		"acme/team/api review/fix/login", "other/app staging",
	} {
		project, environment, _ := strings.Cut(place, " ")
		s.Deploy(deployment{Project: project, Environment: environment, Commit: "a"})
	}
	s.Stop("acme/app", "review/gone")
	s.target.Path = "acme"
	s.runAll(t.Context())
	replays := s.Replays()
	slices.Sort(replays)
	if want := []string{"acme/app staging a", "acme/team/api review/fix/login a"}; !slices.Equal(replays, want) {
		t.Errorf("replayed %q, want %q", replays, want)
	}
}

func (s *scene) deployMany(n int, takes time.Duration) {
	for i := range n {
		s.Deploy(deployment{Project: "acme/app", Environment: fmt.Sprint("review/", i), Commit: "a", ReplayTakes: takes})
	}
}

func TestNoMoreRunAtOnceThanAllowed(t *testing.T) {
	s := newScene(t)
	s.deployMany(12, 200*time.Millisecond)
	s.runAll(t.Context())
	if replays, most := len(s.Replays()), s.MostRunning(); replays != 12 || most > s.limits.Concurrency {
		t.Errorf("%d replays, %d at once", replays, most)
	}
}

// BenchmarkRedeploy reports the time for 24 jobs of 20 seconds, as a multiple of
// the least that the concurrency allows.
func BenchmarkRedeploy(b *testing.B) {
	const services, takes = 24, 20 * time.Second
	for _, concurrency := range []int{8, 24} {
		b.Run(fmt.Sprint("concurrency-", concurrency), func(b *testing.B) {
			s := newScene(b)
			s.deployMany(services, takes)
			s.limits.Concurrency, s.target.firstPause = concurrency, 0
			for b.Loop() {
				s.apply()
				if results := s.runAll(b.Context()); len(s.Replays()) != services || results[0].Outcome != deploy.Redeployed {
					b.Fatalf("not all were redeployed: %+v", results[0])
				}
			}
			ideal := time.Duration((services+concurrency-1)/concurrency) * takes
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(ideal), "x-ideal")
			b.ReportMetric(float64(len(s.Requests()))/float64(b.N*services), "requests/service")
		})
	}
}
