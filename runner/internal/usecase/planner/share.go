package planner

import (
	"fmt"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
)

const shareFiles = "share-*.json"

// A Share is one parallel job's part of a plan. It is an artifact, so it holds no secret.
type Share struct {
	record.Header
	// Index counts from 1 to Total.
	Index  int           `json:"index"`
	Total  int           `json:"total"`
	Origin record.Origin `json:"origin"`
	// Whole is a digest of what was divided. Shares of different wholes do not add up.
	Whole string `json:"whole"`
	// Positions are those of the report's units in the whole.
	Positions []int          `json:"positions"`
	Report    *report.Report `json:"report"`
	// Manifest is nil unless every plan that was to be saved has been.
	Manifest *record.Manifest `json:"manifest,omitempty"`
}

// newShare returns nil unless this is one of several parallel jobs. Jobs that
// name their stacks, as in a matrix, have divided the work themselves.
func (p *Planner) newShare(req Request) (*Share, error) {
	if len(req.Stacks) > 0 {
		return nil, nil
	}
	index, total, err := p.Run.Share()
	if total == 0 {
		return nil, err
	}
	return &Share{Index: index, Total: total, Origin: req.Origin}, nil
}

func digestOfWhole(scopes []*scope, tasks []task) string {
	whole := []string{""}
	if merge := scopes[0].merge; merge != nil {
		whole[0] = merge.TargetTip
	}
	for _, t := range slices.Backward(tasks) {
		whole = append(whole, t.unit.String())
	}
	return record.DigestOf(whole)
}

// take returns the share's tasks. It borrows their upstreams from other shares,
// to learn what those are about to change.
func (s *Share) take(all []task) (tasks []task) {
	var needed layout.UpstreamSet
	for i, t := range slices.Backward(all) {
		t.borrowed = i%s.Total != s.Index-1
		if t.borrowed && !needed.Has(t.unit) {
			continue
		}
		tasks = append(tasks, t)
		needed.Add(t.unit)
	}
	slices.Reverse(tasks)
	return tasks
}

func (s *Share) fill(manifest *record.Manifest, outcomes []*outcome) {
	s.Manifest = manifest
	for _, o := range outcomes {
		s.Positions = append(s.Positions, o.position)
	}
}

// SaveShare leaves the result among the artifacts, for the job that joins the shares.
func (p *Planner) SaveShare(result *Result) error {
	share := *result.Share
	share.Report = p.Masks.Report(result.Report)
	p.Log.ShareSaved(share.Index, share.Total)
	return p.Artifacts.Write(fmt.Sprintf("share-%d-of-%d.json", share.Index, share.Total), &share)
}
