package runner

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
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
)

// An acceptance is a workspace's promotion record, as it was when read.
type acceptance struct {
	record.Promotion
	records    store.Store
	generation store.Generation
}

func (g *gatekeeper) readAcceptance(ctx context.Context, w *workspace) (a acceptance, err error) {
	storages, err := g.storages(ctx, g.work, w)
	if err == nil {
		a.records = storages[0].records
		a.generation, err = readRecord(ctx, a.records, record.PromotionKey(w.Name), &a.Promotion)
	}
	return a, err
}

// accept records that the commit has got into w, so that a hotfix is asked about only once.
func (g *gatekeeper) accept(ctx context.Context, w *workspace) error {
	a, err := g.readAcceptance(ctx, w)
	gates := gatesOf(w.Workspace)
	if err != nil || a.Accepted == g.commit || gates.And(a.Gates) == (record.Gates{}) {
		return err
	}
	a.Gates, a.Accepted, a.Promoted = gates, g.commit, cmp.Or(g.promoted[w.Name], a.Promoted)
	return writeRecord(ctx, a.records, record.PromotionKey(w.Name), &a.Promotion, &a.generation)
}

func (g *gatekeeper) checkPromotion(ctx context.Context, w *workspace, promotedFrom string, last record.Promotion) (string, error) {
	sources := w.config.Sources(config.Workspace{PromotedFrom: promotedFrom})
	if len(sources) == 0 {
		return "", shutf("keep it until a commit that changes promoted_from has been applied", "%s, which it is promoted from, is no longer a workspace", promotedFrom)
	}
	from := sources[0].Branch
	promoted, err := g.trace(ctx, w, from, last)
	var stray *promotion.StrayError
	switch {
	case errors.As(err, &stray) && stray.Path != "":
		return "", shutf(fmt.Sprintf("merge %s into %s and promote again, or revert that commit", g.branch, from),
			"the earlier commit %.8s changed %s, and did not come from %s", stray.Commit, stray.Path, from)
	case stray != nil && g.merging && stray.Commit == g.commit:
		return "", shutf(fmt.Sprintf("merge this into %s first, and promote %s to %s", from, from, g.branch), "this change does not come from %s", from)
	case stray != nil:
		return "", shutf(fmt.Sprintf("get the change onto %s, apply it there, and merge %s into %s", from, from, g.branch),
			"commit %.8s did not come from %s", stray.Commit, from)
	case errors.Is(err, errNoBranch):
		return "", shutf(fmt.Sprintf("create %s and apply it first, or list your workspaces in %s without promoted_from", from, config.File),
			"%s takes only what has come through %s, and %s", w.Name, from, err)
	case err != nil:
		return "", err
	case promoted == "":
		return fmt.Sprintf("no file has changed since commit %.8s was let through", last.Accepted), nil
	}
	if err := g.checkProven(ctx, w, sources, promoted); err != nil {
		return "", err
	}
	g.promoted[w.Name] = promoted
	message := fmt.Sprintf("it comes from commit %.8s of %s, where the stacks that they share are in sync with it", promoted, from)
	// As after a hotfix, a change kept out, or a second squash that lost a deletion.
	apart, err := g.copies.scratch.Changed(ctx, promoted, g.commit)
	if apart = slices.DeleteFunc(apart, func(path string) bool { return !w.reads(path) }); len(apart) > 0 {
		message += fmt.Sprintf("; files that differ from that commit: %d, such as %s", len(apart), apart[0])
	}
	return message, err
}

// reads tells whether the file at path can change what happens in w.
func (w *workspace) reads(path string) bool {
	return path == config.File || strings.HasPrefix(path, policyDir+"/") ||
		slices.ContainsFunc(w.units, func(u *unit) bool { return u.broken != nil || u.inputs().Covers(path) })
}

// trace returns the commit of the branch from that is being promoted.
func (g *gatekeeper) trace(ctx context.Context, w *workspace, from string, last record.Promotion) (string, error) {
	tip, err := g.tipOf(ctx, g.copies, from)
	if err != nil {
		return "", err
	}
	q := promotion.Question{Commit: g.commit, SourceTips: []string{tip}, Accepted: last.Accepted, Promoted: last.Promoted, Matters: w.reads}
	if local := g.repo.KnownTip(ctx, from); g.job == nil && local != "" && local != tip {
		q.SourceTips = append(q.SourceTips, local)
	}
	if err := g.deepen(ctx, tip); err != nil {
		return "", err
	}
	scratch, err := g.copies.open(ctx)
	if err != nil {
		return "", err
	}
	return promotion.Trace(ctx, scratch, q)
}

func (g *gatekeeper) deepen(ctx context.Context, sourceTip string) (err error) {
	if !g.repo.IsShallow(ctx) || g.deepened == sourceTip {
		return nil
	}
	// The remote has neither a trial merge nor, perhaps, a laptop's commit.
	own := g.commit
	if head, _ := g.repo.Head(ctx); own != head || g.job == nil {
		if own, err = g.tipOf(ctx, g.copies, g.branch); err != nil {
			return err
		}
	}
	if err = g.repo.Deepen(ctx, own, sourceTip); err == nil {
		g.deepened = sourceTip
	}
	return err
}
