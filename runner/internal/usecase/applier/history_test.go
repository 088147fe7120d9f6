package applier

import (
	"errors"
	"strings"
	"testing"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/service/statelock"
	"gitlab.com/tfrun/tfrun/runner/internal/service/unitrun"
)

func TestAPlanIsAppliedOnceAndNeverRollsBack(t *testing.T) {
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	saved := record.Origin{Plan: "ours", PlannedAt: noon}
	tried := func(plan string, planned time.Duration, outcome record.Outcome) *record.Apply {
		return &record.Apply{Origin: record.Origin{Plan: plan, PlannedAt: noon.Add(planned)}, Outcome: outcome}
	}
	for name, c := range map[string]struct {
		latest  *record.Apply
		applied bool
		refusal string
	}{
		"nothing was ever applied":             {},
		"nothing was applied since the plan":   {latest: tried("followed", -time.Hour, record.Succeeded)},
		"it was planned after a killed apply":  {latest: tried("followed", -time.Hour, record.Started)},
		"an older plan was applied meanwhile":  {latest: tried("older", -time.Minute, record.Succeeded)},
		"it has been applied":                  {latest: tried("ours", 0, record.Succeeded), applied: true},
		"its apply failed":                     {latest: tried("ours", 0, record.Failed), refusal: "failed"},
		"its apply was killed":                 {latest: tried("ours", 0, record.Started), refusal: "was interrupted"},
		"another apply was killed since":       {latest: tried("older", -time.Minute, record.Started), refusal: "was interrupted"},
		"a newer plan has been applied":        {latest: tried("newer", time.Minute, record.Succeeded), refusal: "a newer plan"},
		"a newer plan has been partly applied": {latest: tried("newer", time.Minute, record.Failed), refusal: "was partly applied"},
	} {
		applied, err := checkHistory("app in staging", saved, "followed", c.latest)
		refused := errors.Is(err, fault.ErrRefused) && strings.Contains(err.Error(), c.refusal)
		if applied != c.applied || refused != (c.refusal != "") || err != nil && !refused {
			t.Errorf("%s: got %t and %v, want %t and %q", name, applied, err, c.applied, c.refusal)
		}
	}
}

func TestAPlanIsUsedUpUnlessTheEngineChangedNothing(t *testing.T) {
	before, failure := tfstate.Version{Serial: 1}, errors.New("failed")
	ended := func(began bool, serial int64) (a unitrun.Applied) {
		a.Began, a.State.Version.Serial = began, serial
		return a
	}
	for name, c := range map[string]struct {
		applied unitrun.Applied
		err     error
		want    bool
	}{
		"it succeeded":                    {ended(false, 1), nil, true},
		"it failed before any change":     {ended(false, 1), failure, false},
		"it failed after one":             {ended(true, 1), failure, true},
		"it failed, and wrote the state":  {ended(false, 2), failure, true},
		"it could not save the state":     {ended(false, 1), statelock.ErrUnsaved, true},
		"another run wrote, and locks it": {ended(false, 2), terraform.ErrLocked, false},
		"another run made the plan stale": {ended(false, 2), terraform.ErrStale, false},
	} {
		if got := mayHaveChanged(c.applied, before, c.err); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
