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
		check(t, u.MarkInSync(ctx, "abc", nil, store.Absent))
		_, err := u.SavePlan(ctx, &record.SavedPlan{Origin: record.Origin{Plan: "one"}})
		check(t, err)
	}

	check(t, j.RemoveWorkspace(ctx, "review-a"))
	want := []string{event.Key(), record.SyncKey("review-ab", "app"), record.PlanKey("review-ab", "one", "app")}
	if got := slices.Concat(keys(t, records), keys(t, plans)); !slices.Equal(got, want) {
		t.Errorf("left %q, want %q", got, want)
	}
}
