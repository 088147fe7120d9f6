package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/promotion"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/model/checkout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// The promotionGate is open when the change came from the source branch, and the source has run it.
// For a source on the same branch, see promotion_branch.go.
type promotionGate struct {
	change Change
	// from is the setting promoted_from: a workspace, or a branch.
	from string
	// last is the last commit that got past the workspace's gates.
	last record.Acceptance

	layouts *layout.Loader
	copies  *checkout.Copies
	storage *storage.Opener
	// findings are shared with [Keeper.LookAhead].
	findings *flow.Once[promotionQuestion, sourceFindings]
}

func (g promotionGate) Judge(ctx context.Context, w *layout.Workspace, plans []Plan) Verdict {
	sources := g.sources(w)
	if withinBranch(w, sources) {
		return g.judgeWithinBranch(ctx, w, plans, sources[0])
	}
	verdict, err := g.check(ctx, w, plans, sources)
	if err != nil {
		return verdictOf(promotionName, w.Name, "", err)
	}
	return verdict
}

func (g promotionGate) sources(w *layout.Workspace) []config.Workspace {
	// The setting may be an earlier commit's, and name a branch that w has since moved to.
	return slices.DeleteFunc(slices.Clone(w.Config.Sources(config.Workspace{PromotedFrom: g.from})), func(s config.Workspace) bool { return s.Name == w.Name })
}

func withinBranch(w *layout.Workspace, sources []config.Workspace) bool {
	return len(sources) > 0 && sources[0].Branch == w.Branch
}

// check returns the verdict of an open gate, or the reason why it is shut.
func (g promotionGate) check(ctx context.Context, w *layout.Workspace, plans []Plan, sources []config.Workspace) (Verdict, error) {
	found, err := g.examineOnce(ctx, w, sources)
	if err != nil {
		return Verdict{}, err
	}
	source := sources[0].Branch
	if found.promoted == "" {
		return g.checkUnchanged(ctx, w, source)
	}
	trial, err := found.source.trialOf(ctx, plans)
	if err != nil {
		return Verdict{}, err
	}
	differences, err := g.describeDifferences(ctx, w, found.promoted, "that commit")
	message := fmt.Sprintf("it comes from commit %.8s of %s, %s", found.promoted, source, trial.describe())
	verdict := verdictOf(promotionName, w.Name, message+differences, nil)
	verdict.Promoted, verdict.Unchecked = found.promoted, !trial.complete()
	return verdict, err
}

type promotionQuestion struct {
	change          Change
	workspace, from string
}

// sourceFindings are what the gate can find out without the plans.
type sourceFindings struct {
	// promoted is the source's commit. If it is "", no file has changed, and source is nil.
	promoted string
	source   *sourceRuns
}

func (g promotionGate) examineOnce(ctx context.Context, w *layout.Workspace, sources []config.Workspace) (sourceFindings, error) {
	return g.findings.Do(promotionQuestion{g.change, w.Name, g.from}, func() (sourceFindings, error) { return g.examine(ctx, w, sources) })
}

// examine refuses unless the change came from the source, and the source has run it.
func (g promotionGate) examine(ctx context.Context, w *layout.Workspace, sources []config.Workspace) (found sourceFindings, err error) {
	if len(sources) == 0 {
		return found, shutf("change promoted_from, and apply that before you remove the workspace",
			"%s, which it is promoted from, is no longer a workspace", g.from)
	}
	if found.promoted, err = g.trace(ctx, w, sources[0].Branch); err != nil {
		return found, g.explain(err, w, sources[0].Branch)
	}
	if found.promoted == "" {
		return found, nil
	}
	root, err := g.copies.OfCommit(ctx, found.promoted)
	if err != nil {
		return found, err
	}
	loaded, err := g.loadSources(root, w, sources)
	if err != nil {
		return found, fmt.Errorf("at commit %.8s: %w", found.promoted, err)
	}
	found.source, err = g.checkSourceHasRun(ctx, w, loaded, newDiffs(g.copies, found.promoted))
	return found, err
}

// checkUnchanged is for a commit with the files of the last accepted one. It shows no tick: nothing
// is compared with what the source has run, and that commit may have been untried, or let through by an override.
func (g promotionGate) checkUnchanged(ctx context.Context, w *layout.Workspace, source string) (Verdict, error) {
	tip, err := g.copies.FetchBranch(ctx, source)
	if err != nil {
		return Verdict{}, err
	}
	// A second squash can drop a revert, and leave the branches apart with no file changed.
	differences, err := g.describeDifferences(ctx, w, tip.Remote, source)
	message := fmt.Sprintf("no file has changed since commit %.8s, which this gate has accepted, so nothing was checked again", g.last.Accepted)
	verdict := verdictOf(promotionName, w.Name, message+differences, nil)
	verdict.Unchecked = true
	return verdict, err
}

// trace returns the commit of the source branch that is being promoted, or "" if no file has changed.
func (g promotionGate) trace(ctx context.Context, w *layout.Workspace, source string) (string, error) {
	tip, err := g.copies.FetchBranch(ctx, source)
	if err != nil {
		return "", err
	}
	if err := g.copies.Deepen(ctx, g.change.Branch, g.change.Commit, tip.Remote); err != nil {
		return "", err
	}
	history, err := g.copies.History(ctx)
	if err != nil {
		return "", err
	}
	return promotion.Trace(ctx, history, promotion.Question{
		Commit: g.change.Commit, SourceTips: slices.Compact([]string{tip.Remote, cmp.Or(tip.Local, tip.Remote)}),
		Accepted: g.last.Accepted, Promoted: g.last.Promoted, Matters: func(path string) bool { return matters(w, path) },
	})
}

// explain gives the remedy for a commit that did not come from the source.
func (g promotionGate) explain(err error, w *layout.Workspace, source string) error {
	own := g.change.Branch
	var stray *promotion.StrayError
	switch {
	case errors.Is(err, checkout.ErrNoBranch):
		return shutf(fmt.Sprintf("create %s and apply it first, or list your workspaces in %s without promoted_from", source, config.File),
			"%s takes only what has come through %s, and %s", w.Name, source, err)
	case !errors.As(err, &stray):
		return err
	case stray.Path != "":
		return shutf(fmt.Sprintf("merge %s into %s and promote again, or revert that commit", own, source),
			"the earlier commit %.8s changed %s, and did not come from %s", stray.Commit, stray.Path, source)
	case g.change.Merging && stray.Commit == g.change.Commit:
		return shutf(fmt.Sprintf("merge this into %s first, and promote %s to %s", source, source, own), "this change does not come from %s", source)
	}
	return shutf(fmt.Sprintf("get the change onto %s, apply it there, and merge %s into %s", source, source, own),
		"commit %.8s did not come from %s", stray.Commit, source)
}

// describeDifferences names what a hotfix, a change kept out, or a second squash has left different. It is "" if nothing is.
func (g promotionGate) describeDifferences(ctx context.Context, w *layout.Workspace, commit, name string) (string, error) {
	history, err := g.copies.History(ctx)
	if err != nil {
		return "", err
	}
	paths, err := history.Changed(ctx, commit, g.change.Commit)
	paths = slices.DeleteFunc(paths, func(path string) bool { return !matters(w, path) })
	if len(paths) == 0 {
		return "", err
	}
	return fmt.Sprintf("; files that differ from %s: %s", name, firstFew(paths)), err
}

func firstFew(names []string) string {
	const most = 10
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// matters tells whether the file at path can change what happens in w.
func matters(w *layout.Workspace, path string) bool {
	return path == config.File || strings.HasPrefix(path, PolicyDir+"/") ||
		slices.ContainsFunc(w.Units, func(u *layout.Unit) bool { return u.Covers(path) })
}
