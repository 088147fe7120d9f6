package journal

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func keys(t *testing.T, s store.Store) (keys []string) {
	t.Helper()
	entries, err := s.List(t.Context(), record.Prefix)
	check(t, err)
	for _, entry := range entries {
		keys = append(keys, entry.Key)
	}
	return keys
}

func TestOfTwoWritersOfAUnitOnlyOneSucceeds(t *testing.T) {
	dir := store.Dir(t.TempDir())
	u := New(dir, dir, dir).Unit("staging", "app", tfstate.Backend{})
	first, err := u.Read(t.Context())
	check(t, err)
	second, err := u.Read(t.Context())
	check(t, err)

	check(t, u.Write(t.Context(), first))
	if err := u.Write(t.Context(), second); !errors.Is(err, store.ErrConflict) {
		t.Errorf("the second writer gets %v", err)
	}
}

func TestOnlyThePinnedPlanIsLoaded(t *testing.T) {
	dir := store.Dir(t.TempDir())
	u := New(dir, dir, dir).Unit("staging", "app", tfstate.Backend{})
	origin, subject := record.Origin{Plan: "one", Commit: "abc"}, record.Subject{Stack: "app", Workspace: "staging"}
	digest, err := u.SavePlan(t.Context(), &record.SavedPlan{Origin: origin, Subject: subject, PlanFile: []byte("plan")})
	check(t, err)
	pin := record.Pin{Subject: subject, SHA256: digest}

	if saved, err := u.LoadPlan(t.Context(), origin, pin); err != nil || string(saved.PlanFile) != "plan" {
		t.Fatalf("got %+v, %v", saved, err)
	}
	for want, c := range map[string]struct {
		origin record.Origin
		pin    record.Pin
	}{
		"is gone":                        {record.Origin{Plan: "two"}, pin},
		"is not the plan that was shown": {origin, record.Pin{Subject: subject, SHA256: "other"}},
		"differs from the saved plan":    {record.Origin{Plan: "one", Commit: "def"}, pin},
	} {
		if _, err := u.LoadPlan(t.Context(), c.origin, c.pin); !errors.Is(err, fault.ErrRefused) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal that %s", err, want)
		}
	}
}

func TestARecordIsBelievedOnlyAboutItsOwnUnit(t *testing.T) {
	for name, forged := range map[string]record.Unit{
		"another workspace":   {Stack: "app", Workspace: "production"},
		"another stack":       {Stack: "db", Workspace: "review-a"},
		"a path that escapes": {Stack: "../units/app", Workspace: "review-a"},
		"another state":       {Stack: "app", Workspace: "review-a", Backend: tfstate.Backend{Workspace: "production"}},
	} {
		dir := store.Dir(t.TempDir())
		check(t, newEntry(dir, record.UnitKey("review-a", "app"), &forged).Save(t.Context()))
		if units, err := New(dir, dir, dir).Units(t.Context(), "review-a"); !errors.Is(err, fault.ErrRefused) {
			t.Errorf("%s: got %v, %v", name, units, err)
		}
	}
}

func TestRemovingAWorkspaceKeepsItsHistoryAndItsNeighbours(t *testing.T) {
	ctx, records, plans := t.Context(), store.Dir(t.TempDir()), store.Dir(t.TempDir())
	j := New(records, records, plans)
	event := &record.Event{ID: "id", Workspace: "review-a", Outcome: record.Started}
	check(t, j.AddEvent(ctx, event))
	for _, workspace := range []string{"review-a", "review-ab"} {
		u := j.Unit(workspace, "app", tfstate.Backend{})
		check(t, u.MarkInSync(ctx, Match{Commit: "abc"}, record.SyncBase{}))
		_, err := u.SavePlan(ctx, &record.SavedPlan{Origin: record.Origin{Plan: "one"}})
		check(t, err)
	}

	check(t, j.RemoveWorkspace(ctx, "review-a"))
	want := []string{event.Key(), record.SyncKey("review-ab", "app"), record.PlanKey("review-ab", "one", "app")}
	if got := slices.Concat(keys(t, records), keys(t, plans)); !slices.Equal(got, want) {
		t.Errorf("left %q, want %q", got, want)
	}
}

func TestRemovingAWorkspaceKeepsTheIntentsOfJobs(t *testing.T) {
	ctx, dir := t.Context(), store.Dir(t.TempDir())
	j := New(dir, dir, dir)
	u := j.Unit("review-a", "app", tfstate.Backend{})
	for _, intent := range []record.LockIntent{
		{Who: "a job", Holder: record.Holder{Job: 7}, Stack: "app"},
		{Who: "a laptop", Stack: "app"},
		{Who: "an earlier release", Holder: record.Holder{Job: 8}},
	} {
		check(t, u.NewLockIntent(intent).Save(ctx))
	}
	_, err := dir.Put(ctx, record.LockIntentsPrefix("review-a")+"damaged.json", []byte("{"), store.Absent)
	check(t, err)

	check(t, j.RemoveWorkspace(ctx, "review-a"))
	left, err := j.AllLockIntents(ctx, "review-a")
	check(t, err)
	if len(left) != 1 || left[0].Record.Who != "a job" {
		t.Errorf("left %q, want only the job's intent", keys(t, dir))
	}
}

func TestAnOutdatedBaseLosesNoCommit(t *testing.T) {
	ctx, dir := t.Context(), store.Dir(t.TempDir())
	u := New(dir, dir, dir).Unit("staging", "app", tfstate.Backend{})
	check(t, u.MarkInSync(ctx, Match{Commit: "a"}, record.SyncBase{}))
	_, base, err := u.SyncWithBase(ctx)
	check(t, err)
	check(t, u.MarkInSync(ctx, Match{Commit: "b"}, base))
	check(t, u.MarkInSync(ctx, Match{Commit: "c"}, base))
	check(t, u.MarkInSync(ctx, Match{Commit: "d"}, record.SyncBase{}))
	if known, err := u.Sync(ctx); err != nil || !slices.Equal(known.Commits, []string{"d", "c", "b", "a"}) {
		t.Errorf("the commits are %q (%v)", known.Commits, err)
	}
}

func TestAnApplysIntentCountsUnderAnyStacksName(t *testing.T) {
	ctx, dir := t.Context(), store.Dir(t.TempDir())
	j := New(dir, dir, dir)
	old, renamed := j.Unit("staging", "old", tfstate.Backend{}), j.Unit("staging", "renamed", tfstate.Backend{})
	check(t, old.Create(ctx, &record.Unit{Locking: &record.LockIntent{Who: "apply", Locks: []string{"app.tflock"}}}))
	check(t, old.NewLockIntent(record.LockIntent{Who: "plan", Locks: []string{"app.tflock"}}).Save(ctx))
	check(t, old.NewLockIntent(record.LockIntent{Who: "other", Locks: []string{"db.tflock"}}).Save(ctx))

	intents, err := renamed.LockIntents(ctx, "app.tflock")
	if err != nil || len(intents) != 2 || intents[0].Record.Who != "plan" || intents[1].Record.Who != "apply" {
		t.Fatalf("got %v (%v), want the plan's intent and the apply's", intents, err)
	}
	check(t, errors.Join(intents[0].Delete(ctx), intents[1].Delete(ctx)))
	if left := keys(t, dir); len(left) != 2 || left[1] != record.UnitKey("staging", "old") {
		t.Errorf("left %q, want the other intent and the unit's record", left)
	}
}

func TestASurveySeesWhatHasChangedSinceTheLast(t *testing.T) {
	ctx, dir := t.Context(), store.Dir(t.TempDir())
	j := New(dir, dir, dir)
	u, elsewhere := j.Unit("staging", "app", tfstate.Backend{}), New(dir, dir, dir).Unit("staging", "app", tfstate.Backend{})
	for _, pending := range []bool{true, false} {
		entry, err := elsewhere.Read(ctx)
		check(t, err)
		entry.Record.HooksPending = pending
		check(t, elsewhere.Write(ctx, entry))

		survey, err := j.Survey(ctx, "staging")
		check(t, err)
		if got, err := survey.Read(u); err != nil || !got.Exists() || got.Record.HooksPending != pending {
			t.Errorf("got %+v (%v), want HooksPending %t", got.Record, err, pending)
		}
	}
}
