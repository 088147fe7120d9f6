package review

import (
	"errors"
	"strings"
	"testing"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

func TestAReviewIsFinishedOnlyWithProof(t *testing.T) {
	const day = 24 * time.Hour
	now := time.Date(2026, 1, 10, 12, 0, 0, 0, time.UTC)
	down := errors.New("the server is down")
	type facts struct {
		review                storage.Review
		ttl                   time.Duration
		request               gitlab.Fate
		branchGone            bool
		requestErr, branchErr error
	}
	ended := func(state string, ago time.Duration) gitlab.Fate {
		return gitlab.Fate{IID: 7, State: state, Ended: now.Add(-ago)}
	}

	for name, c := range map[string]struct {
		change   func(*facts)
		finished bool
		reason   string
	}{
		"in use":                     {func(*facts) {}, false, "its branch exists, with no merge request"},
		"merged":                     {func(f *facts) { f.request = ended("merged", day) }, true, "!7 is merged"},
		"closed":                     {func(f *facts) { f.request = ended("closed", day) }, true, "!7 is closed"},
		"applied after the merge":    {func(f *facts) { f.request = ended("merged", 3*day) }, false, "its branch exists"},
		"planned after the merge":    {func(f *facts) { f.request, f.review.Planned = ended("merged", day), now }, false, "its branch exists"},
		"open, with the branch gone": {func(f *facts) { f.request.State, f.branchGone = "opened", true }, false, "is open"},
		"open, past its time":        {func(f *facts) { f.request.State, f.ttl = "opened", day }, true, "its time was up on 2026-01-09"},
		"within its time":            {func(f *facts) { f.ttl = 3 * day }, false, "its branch exists"},
		"the branch is gone":         {func(f *facts) { f.branchGone = true }, true, "its branch is gone"},
		"never pushed":               {func(f *facts) { f.branchGone, f.review.Pushed = true, false }, false, "only a laptop"},
		"git is down":                {func(f *facts) { f.branchGone, f.branchErr = true, down }, false, "cannot tell"},
		"GitLab is down":             {func(f *facts) { f.request, f.requestErr = ended("merged", day), down }, false, "could not be checked"},
		"another branch's name":      {func(f *facts) { f.branchGone, f.review.Branch = true, "other" }, false, "no feature branch"},
		"a long-lived branch": {
			func(f *facts) { f.ttl, f.review.Name, f.review.Branch = day, "review-staging", "staging" }, false, "no feature branch",
		},
	} {
		f := facts{review: storage.Review{Name: "review-login", Branch: "login", Pushed: true}}
		f.review.Applied = &record.Apply{Presser: record.Presser{At: now.Add(-2 * day)}}
		c.change(&f)
		cfg, err := config.Parse(nil, config.Overrides{})
		if err != nil {
			t.Fatal(err)
		}
		cfg.Review.TTL = f.ttl
		ask := remote{
			lastRequest:  func() (gitlab.Fate, error) { return f.request, f.requestErr },
			branchExists: func() (bool, error) { return !f.branchGone, f.branchErr },
		}
		if finished, reason := isFinished(cfg, &f.review, ask, now); finished != c.finished || !strings.Contains(reason, c.reason) {
			t.Errorf("%s: got %t because %q, want %t because %q", name, finished, reason, c.finished, c.reason)
		}
	}
}
