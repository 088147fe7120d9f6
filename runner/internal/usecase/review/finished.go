package review

import (
	"fmt"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// A remote answers questions about one review's branch. Each is asked only if it is needed.
type remote struct {
	// lastRequest returns what became of the branch's merge request.
	lastRequest  func() (gitlab.Fate, error)
	branchExists func() (bool, error)
}

// isFinished tells whether a review is provably finished, and why or why not.
func isFinished(cfg *config.Config, r *storage.Review, ask remote, now time.Time) (finished bool, reason string) {
	if r.Branch == "" || cfg.LongLived(r.Branch) || flow.ReviewName(r.Branch) != r.Name {
		return false, "its records name no feature branch that it belongs to"
	}
	if expiry := r.Expiry(cfg.Review.TTL); !expiry.IsZero() && now.After(expiry) {
		return true, "its time was up on " + expiry.Format(time.DateOnly)
	}

	request, requestErr := ask.lastRequest()
	switch {
	case requestErr == nil && request.State == "opened":
		return false, fmt.Sprintf("!%d is open", request.IID)
	// A branch that was used again after its merge request ended is still in use.
	case requestErr == nil && request.Ended.After(r.LastUsed()) && request.Ended.After(r.Planned):
		return true, fmt.Sprintf("!%d is %s", request.IID, request.State)
	case !r.Pushed:
		return false, "only a laptop has used it"
	}

	switch exists, err := ask.branchExists(); {
	case err != nil:
		return false, "cannot tell whether its branch exists: " + err.Error()
	case !exists:
		return true, "its branch is gone"
	case requestErr != nil:
		return false, "its branch exists, and its merge request could not be checked: " + requestErr.Error()
	}
	return false, "its branch exists, with no merge request ended since it was used"
}
