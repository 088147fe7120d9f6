package gate

import (
	"cmp"
	"context"
	"sync"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/model/checkout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/ci"
	"gitlab.com/tfrun/tfrun/runner/internal/model/journal"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// A Keeper puts each workspace's gates together, and remembers which commit last passed them.
type Keeper struct {
	Run     ci.Run
	Layouts *layout.Loader
	Copies  *checkout.Copies
	Storage *storage.Opener
	Masks   *report.Masks

	// requests holds the merge request of each change that has been asked about.
	requests map[Change]func() (mergeRequest, error)
	// These are read once in a command, which judges each workspace once.
	lastAccepted flow.Once[*layout.Workspace, record.Acceptance]
	findings     flow.Once[promotionQuestion, sourceFindings]
}

// A Change is the commit that is judged.
type Change struct {
	Branch string
	// Commit is the branch's or, with Merging set, what a merge would make of the branch.
	Commit  string
	Merging bool
}

// purpose is why the change's workspaces are open.
func (c Change) purpose() storage.Purpose {
	if c.Merging {
		return storage.ToPreview
	}
	return storage.ToChange
}

// SettingsOf returns the gates that a workspace's configuration asks for.
func SettingsOf(w config.Workspace) record.Gates {
	return record.Gates{PromotedFrom: w.PromotedFrom, Approvals: w.Approvals, RequireReviewed: w.RequireReviewed}
}

// Judge returns the verdict of each of w's gates. A commit cannot switch off its
// own gates: those of the last commit that got past them count as well as settings.
func (k *Keeper) Judge(ctx context.Context, c Change, w *layout.Workspace, settings record.Gates, plans []Plan) Verdicts {
	verdicts := JudgePolicy(ctx, w, plans)
	if flow.IsReview(w.Name) {
		return verdicts
	}
	last, err := k.LastAccepted(ctx, c.purpose(), w)
	if err != nil {
		// It is not known which gates the last commit had.
		verdicts = append(verdicts, verdictOf(promotionName, w.Name, "", err))
		settings.PromotedFrom = ""
	}
	for _, gate := range k.gates(ctx, c, settings.And(last.Gates), last) {
		verdicts = append(verdicts, gate.Judge(ctx, w, plans))
	}
	return verdicts
}

// LookAhead does the part of [Keeper.Judge] that needs no plan, so that it can be done while the plans are made or checked.
func (k *Keeper) LookAhead(ctx context.Context, c Change, w *layout.Workspace, settings record.Gates) {
	if flow.IsReview(w.Name) {
		return
	}
	last, err := k.LastAccepted(ctx, c.purpose(), w)
	gate := k.promotionGate(c, settings.And(last.Gates), last)
	if err != nil || gate.from == "" {
		return
	}
	if sources := gate.sources(w); !withinBranch(w, sources) {
		_, _ = gate.examineOnce(ctx, w, sources) // Judge gets the same answer
	}
}

// LastAccepted returns what last got past w's gates.
func (k *Keeper) LastAccepted(ctx context.Context, p storage.Purpose, w *layout.Workspace) (record.Acceptance, error) {
	return k.lastAccepted.Do(w, func() (record.Acceptance, error) {
		entry, err := k.acceptance(ctx, p, w)
		if err != nil {
			return record.Acceptance{}, err
		}
		return *entry.Record, nil
	})
}

func (k *Keeper) promotionGate(c Change, settings record.Gates, last record.Acceptance) promotionGate {
	return promotionGate{change: c, from: settings.PromotedFrom, last: last, layouts: k.Layouts, copies: k.Copies, storage: k.Storage, findings: &k.findings}
}

// gates returns those besides policy that the settings ask for.
func (k *Keeper) gates(ctx context.Context, c Change, settings record.Gates, last record.Acceptance) (gates []Gate) {
	if settings.PromotedFrom != "" {
		gates = append(gates, k.promotionGate(c, settings, last))
	}
	if settings.Approvals > 0 {
		gates = append(gates, approvalsGate{change: c, needed: settings.Approvals, request: k.requestOf(ctx, c)})
	}
	// A commit that only a laptop has was never reviewed, so it is compared only where it must be.
	facts := k.Run.Facts()
	if facts.InMergeTrain() || !c.Merging && (facts.Pushed || settings.RequireReviewed) {
		gates = append(gates, reviewGate{change: c, required: settings.RequireReviewed, request: k.requestOf(ctx, c), storage: k.Storage, masks: k.Masks})
	}
	return gates
}

func (k *Keeper) acceptance(ctx context.Context, p storage.Purpose, w *layout.Workspace) (*journal.Entry[*record.Acceptance], error) {
	opened, err := k.Storage.Workspace(ctx, p, w)
	if err != nil {
		return nil, err
	}
	return opened.Records().Acceptance(ctx, w.Name)
}

// Accept records that the change has got past w's gates, so that a hotfix is asked about only once.
func (k *Keeper) Accept(ctx context.Context, c Change, w *layout.Workspace, verdicts Verdicts) error {
	if flow.IsReview(w.Name) {
		return nil
	}
	entry, err := k.acceptance(ctx, c.purpose(), w)
	if err != nil {
		return err
	}
	last, settings := entry.Record, SettingsOf(w.Workspace)
	if last.Accepted == c.Commit || settings.And(last.Gates) == (record.Gates{}) {
		return nil
	}
	last.Gates, last.Accepted = settings, c.Commit
	for _, v := range verdicts {
		last.Promoted = cmp.Or(v.Promoted, last.Promoted)
	}
	return entry.Save(ctx)
}

// A mergeRequest is the one that brings a change. Its iid is 0 if there is none.
type mergeRequest struct {
	client  *gitlab.Client
	project string
	iid     int
}

func (k *Keeper) requestOf(ctx context.Context, c Change) func() (mergeRequest, error) {
	if k.requests == nil {
		k.requests = map[Change]func() (mergeRequest, error){}
	}
	if k.requests[c] == nil {
		k.requests[c] = sync.OnceValues(func() (mergeRequest, error) { return findRequest(ctx, k.Run, c) })
	}
	return k.requests[c]
}

func findRequest(ctx context.Context, run ci.Run, c Change) (mergeRequest, error) {
	facts := run.Facts()
	if c.Merging && facts.Target() != c.Branch {
		return mergeRequest{}, nil
	}
	client, project, err := run.Project(ctx)
	if err != nil {
		return mergeRequest{}, err
	}
	if c.Merging {
		return mergeRequest{client, facts.MergeRequest.Project, facts.MergeRequest.IID}, nil
	}
	iid, err := client.MergedRequest(ctx, project, c.Branch, c.Commit)
	return mergeRequest{client, project, iid}, err
}
