package rollout

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

func TestStatus(t *testing.T) {
	const canary = `{"metadata":{"namespace":"shop","name":"web","generation":2},
		"spec":{"strategy":{"canary":{"steps":[{"setWeight":20},{"pause":{}},{"setWeight":60},{"pause":{"duration":30}},{"pause":{"duration":"1h"}}]}}},
		"status":{"observedGeneration":"2","stableRS":"a","currentPodHash":"b","currentStepIndex":1,"phase":"Paused","controllerPause":true,"pauseConditions":[{"reason":"CanaryPauseStep"}]}}`
	const running = `"controllerPause":false,"pauseConditions":null`
	for change, want := range map[string]string{
		`{}`:                                  "Paused at step 1/5, weight 20%: waiting for a person",
		`{"status":{"currentStepIndex":3}}`:   "Paused at step 3/5, weight 60%: pausing for 30s",
		`{"status":{"currentStepIndex":4}}`:   "pausing for 1h",
		`{"metadata":{"generation":3}}`:       "has not seen",
		`{"status":{"pauseConditions":null}}`: "Progressing at step 1/5, weight 20%: resuming",
		`{"status":{"promoteFull":true}}`:     "promoting fully",
		`{"status":{"abort":true}}`:           "Progressing at step 1/5, weight 0%: aborting",

		`{"spec":{"workloadRef":{}},"status":{"workloadObservedGeneration":"1"}}`:                                                       "has not seen",
		`{"spec":{"restartAt":"2030-01-01T00:00:00Z"}}`:                                                                                 "restarting",
		`{"spec":{"paused":true},"status":{"currentStepIndex":3}}`:                                                                      "by hand, waiting for a person",
		`{"status":{"canary":{"weights":{"canary":{"weight":7}}}}}`:                                                                     "weight 7%",
		`{"status":{"currentStepIndex":3,"pauseConditions":[{"reason":"InconclusiveAnalysisRun"}]}}`:                                    "waiting for a person (Inconclusive",
		`{"spec":{"strategy":{"blueGreen":{"autoPromotionSeconds":9}}},"status":{"pauseConditions":[{"reason":"BlueGreenPause"}]}}`:     "pausing for 9s",
		`{"spec":{"strategy":{"blueGreen":{"autoPromotionEnabled":false}}},"status":{"pauseConditions":[{"reason":"BlueGreenPause"}]}}`: "waiting for a person",
		`{"status":{"phase":"Healthy",` + running + `}}`:                                                                                "Progressing",
		`{"status":{"phase":"Healthy","stableRS":"b","currentStepIndex":5,` + running + `}}`:                                            "Healthy at step 5/5, weight 100%",
		`{"status":{"phase":"Degraded","message":"why",` + running + `}}`:                                                               "Degraded at step 1/5, weight 20%: why",
	} {
		var o object
		for _, text := range []string{canary, change} {
			if err := json.Unmarshal([]byte(text), &o); err != nil {
				t.Fatal(err)
			}
		}
		s := o.status()
		if !strings.Contains(s.String(), want) || s.Waiting != strings.Contains(s.Message, "for a person") || (s.Err() != nil) != strings.Contains(want, Degraded) {
			t.Errorf("%s gives %+v, want %q", change, s, want)
		}
	}
}

func parse(t *testing.T, layers ...string) *object {
	o := &object{}
	for _, text := range layers {
		if err := json.Unmarshal([]byte(text), o); err != nil {
			t.Fatal(err)
		}
	}
	return o
}

const secondRevision = `{"metadata":{"namespace":"shop","name":"web","generation":2,"annotations":{"rollout.argoproj.io/revision":"2"}},
	"spec":{"strategy":{"canary":{"steps":[{"setWeight":50},{"pause":{}}]}}},"status":{"observedGeneration":"2","stableRS":"a","currentPodHash":"b"}}`

func TestAStatusIsBelievedOnceItCannotBeALeftover(t *testing.T) {
	const paused = `{"status":{"phase":"Paused","currentStepIndex":1,"pauseConditions":[{"reason":"CanaryPauseStep"}]}}`
	const never = time.Hour
	for name, c := range map[string]struct {
		change, statusRevision string
		after                  time.Duration
	}{
		"of this revision":       {paused, "2", 0},
		"of the revision before": {paused, "1", never},
		"of an unknown revision": {paused, "", statusLag},
		"timed out":              {`{"status":{"phase":"Degraded","message":"ProgressDeadlineExceeded"}}`, "2", statusLag},
		"invalid":                {`{"status":{"phase":"Degraded","message":"InvalidSpec: no Service"}}`, "", revalidation},
		"restarted":              {`{"spec":{"restartAt":"2030-01-01T00:00:00Z"},"status":{"phase":"Healthy","stableRS":"b","restartedAt":"2030-01-01T00:00:00Z"}}`, "2", statusLag},
	} {
		o := parse(t, secondRevision, c.change)
		o.statusRevision = c.statusRevision
		var watch Watch
		for _, elapsed := range []time.Duration{0, statusLag, revalidation} {
			if s := watch.judge(o, time.Unix(1, 0).Add(elapsed)); s.final() != (elapsed >= c.after) {
				t.Errorf("%s, after %v: %s", name, elapsed, s)
			}
		}
	}
}

func TestAnAbortIsDoneWhenTheTrafficHasMoved(t *testing.T) {
	const routed = `"spec":{"strategy":{"canary":{"trafficRouting":{}}}}`
	for change, want := range map[string]abortStage{
		`{"status":{"replicas":2}}`:                                                                     abortDone,
		`{"status":{"replicas":3,"updatedReplicas":1}}`:                                                 abortUnderWay,
		`{"spec":{"paused":true},"status":{"replicas":2,"updatedReplicas":1}}`:                          abortHeld,
		`{` + routed + `,"status":{"updatedReplicas":1,"canary":{"weights":{"canary":{"weight":0}}}}}`:  abortDone,
		`{` + routed + `,"status":{"updatedReplicas":1,"canary":{"weights":{"canary":{"weight":20}}}}}`: abortUnderWay,
		`{"status":{"updatedReplicas":1,"blueGreen":{"activeSelector":"a"}}}`:                           abortDone,
		`{"status":{"updatedReplicas":1,"blueGreen":{"activeSelector":"b"}}}`:                           abortUnderWay,
	} {
		s := parse(t, secondRevision, `{"status":{"abort":true,"phase":"Degraded"}}`, change).status()
		if s.abort != want || s.Aborted() == s.Aborting() {
			t.Errorf("%s gives %+v, want stage %d", change, s, want)
		}
	}
}

func TestAnInconclusiveExperimentNeedsAFullPromotion(t *testing.T) {
	s := parse(t, secondRevision, `{"status":{"phase":"Paused","pauseConditions":[{"reason":"InconclusiveExperiment"}]}}`).status()
	if !s.Waiting || !strings.Contains(s.Message, "--full") || !strings.HasPrefix(s.Command("app"), "tfrun rollout promote --full --target app") {
		t.Errorf("got %s, and the command %s", s, s.Command("app"))
	}
}

func TestAnInconclusiveAnalysisIsSteppedOver(t *testing.T) {
	var o object
	o.Spec.Strategy.Canary.Steps = make([]step, 3)
	o.Status.CurrentStepIndex, o.Status.Canary.CurrentStepAnalysisRunStatus.Status = 1, "Inconclusive"
	got, _ := json.Marshal((&promoter{}).advance(&o).Status)
	if want := `{"pauseConditions":null,"controllerPause":false,"currentStepIndex":2}`; string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestCommandIsQuoted(t *testing.T) {
	got := Status{Namespace: "shop", Name: "web"}.Command("Al's $app")
	if want := `tfrun rollout promote --target 'Al'\''s $app' --namespace shop web`; got != want {
		t.Errorf("got %s", got)
	}
}
