package runner

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/plan"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
)

// recordPreview keeps what the merge request's note is about to show of w.
func (g *gatekeeper) recordPreview(ctx context.Context, w *workspace, origin record.Origin, plans []judged) error {
	preview := record.Preview{Origin: origin, Units: map[string]*plan.Outline{}}
	for _, p := range plans {
		if preview.Units[p.shown.Stack] = nil; p.shown.Status != report.Failed && p.shown.Status != report.Deferred {
			preview.Units[p.shown.Stack] = p.document.Outline()
		}
	}
	storages, err := g.storages(ctx, g.work, w)
	if err != nil {
		return err
	}
	absent := store.Absent
	return writeRecord(ctx, storages[0].states, record.PreviewKey(w.Name, g.job.MergeRequest.IID, origin), &preview, &absent)
}

// lastPreview returns the outlines of the request's newest pipeline, which is
// the one whose note stands. A later job of it wins over an earlier one.
func (g *gatekeeper) lastPreview(ctx context.Context, w *workspace, iid int) (map[string]*plan.Outline, error) {
	storages, err := g.storages(ctx, g.work, w)
	if err != nil {
		return nil, err
	}
	previews, prefix := storages[0].states, record.PreviewsPrefix(w.Name, iid)
	entries, err := previews.List(ctx, prefix)
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	pipeline, _, _ := strings.Cut(strings.TrimPrefix(entries[len(entries)-1].Key, prefix), "/")
	outlines := map[string]*plan.Outline{}
	for _, entry := range entries {
		var preview record.Preview
		if strings.HasPrefix(entry.Key, prefix+pipeline+"/") {
			if _, err := readRecord(ctx, previews, entry.Key, &preview); err != nil {
				return nil, err
			}
		}
		maps.Copy(outlines, preview.Units)
	}
	return outlines, nil
}

// checkReviewed compares the plans with the last preview, and notes in each how it differs.
func (g *gatekeeper) checkReviewed(ctx context.Context, w *workspace, plans []judged) (string, error) {
	const reviewAgain = "review the plan as it is now in a further merge request; " + needsACommit
	mr, err := g.request()
	var reviewed map[string]*plan.Outline
	if err == nil && mr.iid != 0 {
		reviewed, err = g.lastPreview(ctx, w, mr.iid)
	}
	switch {
	case err != nil:
		return "", shutf("mend that, and try again", "not compared: %s", err)
	case mr.iid == 0:
		return "", shutf(reviewAgain, "not compared, since no merge request brought this commit")
	case reviewed == nil && len(plans) > 0:
		return "", shutf(reviewAgain, "not compared, since no preview was recorded for merge request %d", mr.iid)
	}
	var unseen []string
	differences := 0
	for _, p := range plans {
		switch was := reviewed[p.shown.Stack]; {
		case p.shown.Status == report.Deferred:
		case was == nil || p.shown.Status == report.Failed:
			unseen = append(unseen, p.shown.Stack)
		default:
			p.shown.SinceReview = plan.Compare(was, p.document.Outline(), g.secrets.Address)
			if p.tried == g.commit { // what an earlier apply of this commit did is not missing
				p.shown.SinceReview = slices.DeleteFunc(p.shown.SinceReview, func(d plan.Difference) bool { return d.Now == "" })
			}
			differences += len(p.shown.SinceReview)
		}
	}
	var faults []string
	if differences > 0 {
		faults = append(faults, fmt.Sprintf("differs from what was reviewed in merge request %d (addresses: %d)", mr.iid, differences))
	}
	if len(unseen) > 0 {
		slices.Sort(unseen)
		faults = append(faults, "not compared, for want of a preview or a plan: "+strings.Join(unseen, ", "))
	}
	if len(faults) > 0 {
		return "", shutf(reviewAgain, "%s", strings.Join(faults, "; "))
	}
	return fmt.Sprintf("same as reviewed in merge request %d", mr.iid), nil
}
