package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/plan"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// The gates, as reports name them.
const (
	policyGate    = "policy"
	promotionGate = "promotion"
	approvalsGate = "approvals"
	reviewedGate  = "review"
)

const orBreakGlass = "; in an emergency, apply with --break-glass REASON"

// A gatekeeper judges one commit for the workspaces of one branch. The plan
// and the apply both use it, so the note says what the button will do.
type gatekeeper struct {
	*Runner
	work   *workdir.Dir
	copies *copies
	branch string
	// commit is the branch's, or with merging set, what the merge would make of it.
	commit  string
	merging bool
	// request returns the merge request that brings the commit, or 0.
	request func() (mergeRequest, error)
	// promoted holds, by workspace, the source commit that has passed.
	promoted map[string]string
	// deepened is the source's tip, once a shallow clone has its history.
	deepened string
}

func (r *Runner) newGatekeeper(ctx context.Context, work *workdir.Dir, copies *copies, branch, commit string, merging bool) *gatekeeper {
	g := &gatekeeper{Runner: r, work: work, copies: copies, branch: branch, commit: commit, merging: merging, promoted: map[string]string{}}
	g.request = sync.OnceValues(func() (mergeRequest, error) { return g.findRequest(ctx) })
	return g
}

// A judged plan is what the gates read of a unit's plan, and where they say what they found.
type judged struct {
	shown *report.Unit
	// document is nil for a plan with nothing in it.
	document *plan.Document
	// policyErr says why the rules could not be run on it.
	policyErr error
	// tried is the commit of the unit's latest apply, if that is known.
	tried string
}

func (p judged) changes() bool { return p.shown.Status == report.Changes }

func gatesOf(w config.Workspace) record.Gates {
	return record.Gates{PromotedFrom: w.PromotedFrom, Approvals: w.Approvals, RequireReviewed: w.RequireReviewed}
}

// judge returns the verdict of each of w's gates. Those of the last commit let
// through hold too, so that a commit cannot take away a gate that it would not pass.
func (g *gatekeeper) judge(ctx context.Context, w *workspace, settings record.Gates, plans []judged) []report.Gate {
	gates := g.policyVerdict(w.Name, plans)
	if flow.IsReview(w.Name) {
		return gates
	}
	last, err := g.readAcceptance(ctx, w)
	if settings = settings.And(last.Gates); err != nil {
		gates = append(gates, g.verdict(promotionGate, w.Name, "", err))
	} else if settings.PromotedFrom != "" {
		message, err := g.checkPromotion(ctx, w, settings.PromotedFrom, last.Promotion)
		gates = append(gates, g.verdict(promotionGate, w.Name, message, err))
	}
	if settings.Approvals > 0 {
		message, err := g.checkApprovals(ctx, settings.Approvals)
		gates = append(gates, g.verdict(approvalsGate, w.Name, message, err))
	}
	// A laptop's plan has seldom had a review, so it is compared only where it must be.
	if g.inMergeTrain() || !g.merging && (g.job != nil || settings.RequireReviewed) {
		message, err := g.checkReviewed(ctx, w, plans)
		gate := g.verdict(reviewedGate, w.Name, message, err)
		if gate.Status == report.Shut && (!settings.RequireReviewed || !slices.ContainsFunc(plans, judged.changes)) {
			gate.Status, gate.Hint = report.Noted, ""
		}
		gates = append(gates, gate)
	}
	return gates
}

// A shutError is a gate's own finding. Any other error means that the gate
// could not be checked, which shuts it too.
type shutError struct{ message, hint string }

func (e *shutError) Error() string { return e.message }

func shutf(hint, format string, args ...any) error {
	return &shutError{fmt.Sprintf(format, args...), hint}
}

func (r *Runner) verdict(name, workspace, message string, err error) report.Gate {
	gate := report.Gate{Name: name, Workspace: workspace, Status: report.Shut}
	var shut *shutError
	switch {
	case err == nil:
		gate.Status, gate.Message = report.Open, message
	case errors.As(err, &shut):
		gate.Message, gate.Hint = shut.message, shut.hint+orBreakGlass
	default:
		gate.Message, gate.Hint = "it cannot be checked: "+err.Error(), "mend that, and try again"+orBreakGlass
		if hint := fault.Hint(err); hint != "" {
			gate.Hint = hint + orBreakGlass
		}
	}
	gate.Message = r.tokens.Text(gate.Message)
	return gate
}

func isShut(g report.Gate) bool { return g.Status == report.Shut }

// refusal returns the error for those of gates that are shut, or nil.
func refusal(gates []report.Gate) error {
	var refusals []error
	for _, g := range gates {
		if isShut(g) {
			refusals = append(refusals, fault.Refusef("the %s gate of %s is shut: %s", g.Name, g.Workspace, g.Message).Hintf("%s", g.Hint))
		}
	}
	return errors.Join(refusals...)
}

// gravest joins errs. The result is a refusal only if all of them are.
func gravest(errs ...error) error {
	if slices.ContainsFunc(errs, func(err error) bool { return err != nil && !errors.Is(err, ErrRefused) }) {
		for i, err := range errs {
			if errors.Is(err, ErrRefused) {
				errs[i] = asFailure(err)
			}
		}
	}
	return errors.Join(errs...)
}

func asFailure(refusal error) error {
	return fault.Errorf("%s", refusal.Error()).Hintf("%s", fault.Hint(refusal))
}
