package statelock

import (
	"fmt"
	"testing"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
	"gitlab.com/tfrun/tfrun/runner/internal/model/journal"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func TestALockIsHealedOnlyWithProofThatItsJobHasEnded(t *testing.T) {
	const ended, running, endedEarly = 1, 2, 3
	endOf := func(h record.Holder) time.Time {
		return map[int64]time.Time{ended: noon.Add(time.Minute), endedEarly: noon.Add(-time.Second)}[h.Job]
	}
	lock := backend.Lock{Lock: tfstate.Lock{Who: "root@runner", Created: noon}, Revision: "7"}
	now := noon.Add(time.Hour)
	intent := func(job int64, changes ...func(*record.LockIntent)) *journal.LockIntent {
		made := &record.LockIntent{Holder: record.Holder{Job: job, Since: noon.Add(-time.Minute)}, Who: lock.Who}
		for _, change := range changes {
			change(made)
		}
		return &journal.LockIntent{Record: made}
	}
	type intents = []*journal.LockIntent

	for name, c := range map[string]struct {
		intents intents
		dead    bool
		liveJob int64
	}{
		"plain Terraform took it":      {},
		"its job has ended":            {intents: intents{intent(ended)}, dead: true},
		"its job is running":           {intents: intents{intent(running)}, liveJob: running},
		"a laptop took it":             {intents: intents{intent(0)}},
		"the job ended before it":      {intents: intents{intent(endedEarly)}},
		"another job shares the host":  {intents: intents{intent(ended), intent(running)}, liveJob: running},
		"it bears another name":        {intents: intents{intent(ended, func(i *record.LockIntent) { i.Who = "alice@laptop" })}},
		"the intent came after it":     {intents: intents{intent(ended, func(i *record.LockIntent) { i.Since = noon.Add(time.Second) })}},
		"the job left this very lock":  {intents: intents{intent(ended, func(i *record.LockIntent) { i.Left = "7" })}, dead: true},
		"the job left an earlier lock": {intents: intents{intent(ended, func(i *record.LockIntent) { i.Left = "6" })}},
		"a cancelled job is saving":    {intents: intents{intent(ended, func(i *record.LockIntent) { i.Stopping = now.Add(-time.Second) })}, liveJob: ended},
		"a cancelled job went quiet":   {intents: intents{intent(ended, func(i *record.LockIntent) { i.Stopping = now.Add(-time.Minute) })}, dead: true},
	} {
		if d := diagnose(lock, c.intents, endOf, now); (d.proof != nil) != c.dead || d.liveJob != c.liveJob {
			t.Errorf("%s: got %+v, want dead = %t and the live job %d", name, d, c.dead, c.liveJob)
		}
	}
}

func TestARescuedStateReplacesOnlyItsAncestor(t *testing.T) {
	version := func(lineage string, serial int64) tfstate.Version {
		return tfstate.Version{Lineage: lineage, Serial: serial, SHA256: fmt.Sprint(lineage, serial)}
	}
	ours, before, after := version("a", 5), noon.Add(-time.Minute), noon.Add(time.Minute)
	for name, c := range map[string]struct {
		base, current tfstate.Version
		written       time.Time
		want          bool
	}{
		"the apply's own start":         {version("a", 3), version("a", 3), before, true},
		"no state, then or now":         {tfstate.Version{}, tfstate.Version{}, time.Time{}, true},
		"part of the apply was saved":   {version("a", 3), version("a", 4), before, true},
		"someone has applied since":     {version("a", 3), version("a", 4), after, false},
		"a higher serial":               {version("a", 3), version("a", 6), before, false},
		"another lineage":               {version("a", 3), version("b", 1), before, false},
		"the state was deleted since":   {version("a", 3), tfstate.Version{}, time.Time{}, false},
		"the start had another lineage": {version("b", 3), version("b", 3), before, false},
	} {
		if got := isAncestor(c.current, c.written, ours, &record.Rescue{Base: c.base, At: noon}); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
