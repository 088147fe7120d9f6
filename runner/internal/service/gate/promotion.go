package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/promotion"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/model/checkout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// The promotionGate is open when the change came from the source branch, and the source has run it.
type promotionGate struct {
	change Change
	// from is the setting promoted_from: a workspace, or a branch.
	from string
	// last is the last commit that got past the workspace's gates.
	last record.Acceptance

	layouts *layout.Loader
	copies  *checkout.Copies
	storage *storage.Opener
}

func (g promotionGate) Judge(ctx context.Context, w *layout.Workspace, _ []Plan) Verdict {
	promoted, message, err := g.check(ctx, w)
	verdict := verdictOf(promotionName, w.Name, message, err)
	verdict.Promoted = promoted
	return verdict
}

func (g promotionGate) check(ctx context.Context, w *layout.Workspace) (promoted, message string, err error) {
	sources := w.Config.Sources(config.Workspace{PromotedFrom: g.from})
	if len(sources) == 0 {
		return "", "", shutf("change promoted_from, and apply that before you remove the workspace", "%s, which it is promoted from, is no longer a workspace", g.from)
	}
	source := sources[0].Branch
	if promoted, err = g.trace(ctx, w, source); err != nil {
		return "", "", g.explain(err, w, source)
	}
	if promoted == "" {
		return "", fmt.Sprintf("no file has changed since commit %.8s, which this gate has accepted", g.last.Accepted), nil
	}
	if err := g.checkSourceHasRun(ctx, w, sources, promoted); err != nil {
		return "", "", err
	}
	message = fmt.Sprintf("it comes from commit %.8s of %s, and the stacks that both branches have are applied there", promoted, source)
	differing, err := g.differingFiles(ctx, w, promoted)
	if len(differing) > 0 {
		message += fmt.Sprintf("; files that differ from that commit: %d, such as %s", len(differing), differing[0])
	}
	return promoted, message, err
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

// differingFiles finds what a hotfix, a change kept out, or a second squash that lost a deletion has left.
func (g promotionGate) differingFiles(ctx context.Context, w *layout.Workspace, promoted string) ([]string, error) {
	history, err := g.copies.History(ctx)
	if err != nil {
		return nil, err
	}
	paths, err := history.Changed(ctx, promoted, g.change.Commit)
	return slices.DeleteFunc(paths, func(path string) bool { return !matters(w, path) }), err
}

// matters tells whether the file at path can change what happens in w.
func matters(w *layout.Workspace, path string) bool {
	return path == config.File || strings.HasPrefix(path, PolicyDir+"/") ||
		slices.ContainsFunc(w.Units, func(u *layout.Unit) bool { return u.Covers(path) })
}
