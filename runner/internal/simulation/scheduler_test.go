package simulation

import (
	"testing"
	"testing/synctest"
)

func TestCallsOfOneNameTakeOneTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{}
		own, other := &job{world: w}, &job{world: w}
		wait := func(j *job, name string) { go func() { _ = j.step(name) }() }
		wait(own, "list state/")
		wait(own, "list state/")
		wait(own, "put unit.json")
		wait(other, "list state/")
		synctest.Wait()
		defer w.scheduler.abandon(own)
		defer w.scheduler.abandon(other)

		w.letGo(w.scheduler.callsOf(own)[0])

		if left := w.scheduler.callsOf(own); len(left) != 1 || left[0].name != "put unit.json" {
			t.Errorf("the job has %d calls waiting, want only its write", len(left))
		}
		if left := w.scheduler.callsOf(other); len(left) != 1 {
			t.Errorf("the other job has %d calls waiting, want its listing", len(left))
		}
	})
}

func TestRandomIDsStayOutOfTheTrace(t *testing.T) {
	for text, want := range map[string]string{
		"get tfrun/staging/plans/20000101T000032Z-me5heshzj4/app/tfplan.zip": "get tfrun/staging/plans/20000101T000032/app/tfplan.zip",
		"put tfrun/staging/claims/ELEYPOU5N6U65CEGOAB5TTZKM4.json":           "put tfrun/staging/claims/.json",
		"from serial 2 of lineage d4321a32 to serial 4 of lineage d4321a32":  "from serial 2 of lineage to serial 4 of lineage",
	} {
		if got := withoutRandomIDs(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
