package record

import (
	"slices"
	"testing"
)

func TestRisksLastUntilANewResourceIsInTheState(t *testing.T) {
	u := &Unit{
		Earlier: Risks{AtRisk: []string{"old.lost", "old.saved"}},
		Latest:  &Apply{Outcome: Started, Risks: Risks{AtRisk: []string{"new.lost", "new.replaced", "old.lost"}, Replacing: []string{"new.replaced"}}},
	}
	got := u.Risks().Outside(SetOf([]string{"old.saved", "new.replaced"}))
	if want := []string{"new.lost", "new.replaced", "old.lost"}; !slices.Equal(got.AtRisk, want) {
		t.Errorf("got %q, want %q", got.AtRisk, want)
	}

	u.SetRisks(Risks{})
	if u.Risks().Any() || !u.Unfinished() {
		t.Errorf("after the risks were cleared, the record is %+v", u)
	}
}
