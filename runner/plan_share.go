package runner

import (
	"fmt"
	"slices"
	"strconv"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

const shareFiles = "share-*.json"

// A share is one parallel job's part of a plan. It is an artifact, so it holds no secret.
type share struct {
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

// ownShare returns nil unless this is one of several parallel jobs. Jobs that
// name their stacks, as in a matrix, have divided the work themselves.
func (r *Runner) ownShare(origin record.Origin, o PlanOptions) (*share, error) {
	total := r.env["CI_NODE_TOTAL"]
	if r.job == nil || total == "" || total == "1" || len(o.Stacks) > 0 {
		return nil, nil
	}
	s := &share{Origin: origin}
	s.Total, _ = strconv.Atoi(total)
	if s.Index, _ = strconv.Atoi(r.env["CI_NODE_INDEX"]); s.Index < 1 || s.Index > s.Total {
		return nil, fault.Errorf("CI_NODE_INDEX is %q, which is not one of CI_NODE_TOTAL's %q jobs", r.env["CI_NODE_INDEX"], total).
			Hintf("let `parallel:` set the two, or unset them")
	}
	return s, nil
}

// take returns the share's tasks. It borrows their upstreams from other shares
// as previews, to learn what those are about to change.
func (s *share) take(tasks []*task, targetTip string) []*task {
	whole := []string{targetTip}
	needed := map[*unit]bool{}
	for i, t := range slices.Backward(tasks) {
		whole = append(whole, t.String())
		if t.borrowed = i%s.Total != s.Index-1; !t.borrowed || needed[t.unit] {
			needed[t.unit] = true
			for _, up := range t.unit.upstreams {
				needed[up] = true
			}
		}
	}
	s.Whole = digestOf(whole)
	return slices.DeleteFunc(tasks, func(t *task) bool { return !needed[t.unit] })
}

func (r *Runner) writeShare(work *workdir.Dir, s *share, rep *report.Report, printJSON bool) error {
	s.Report = rep
	document, err := rep.JSON()
	if err != nil {
		return err
	}
	if printJSON {
		r.console.Document(document)
	}
	if document, err = record.Encode(s); err != nil {
		return err
	}
	r.console.Progressf("This is share %d of %d. `tfrun plan --join` makes one plan of them.", s.Index, s.Total)
	return work.WriteArtifact(fmt.Sprintf("share-%d-of-%d.json", s.Index, s.Total), document)
}
