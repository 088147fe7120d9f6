package runner

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// join makes one report and one manifest of the parallel jobs' shares.
func (r *Runner) join(ctx context.Context, work *workdir.Dir, origin record.Origin, o PlanOptions) (bool, error) {
	if r.job == nil || len(o.Stacks) > 0 || o.Into != "" || o.Preview || o.All {
		return false, fault.Errorf("--join only joins what a pipeline's parallel jobs have planned").Hintf("run it in CI, and give those jobs the other flags")
	}
	rep := r.newReport(origin)
	shares, err := r.readShares(work, origin)
	if forgetErr := work.ForgetPlan(); forgetErr != nil {
		return false, forgetErr
	}
	if err != nil {
		if mr := r.job.MergeRequest; mr != nil {
			rep.Into = mr.Target
		}
		rep.Error = r.problem(err)
		return false, errors.Join(err, r.publish(ctx, work, rep, o.JSON))
	}

	// The same shares must give the same plan, however often they are joined.
	manifest := &record.Manifest{Origin: shares[0].Origin, Units: []record.Pin{}}
	units := map[int]report.Unit{}
	for _, s := range shares {
		for i, u := range s.Report.Units {
			units[s.Positions[i]] = u
		}
		rep.Add(s.Report)
		if s.Manifest == nil {
			manifest = nil
		} else if manifest != nil {
			for _, pin := range s.Manifest.Units {
				pin.Share = &s.Origin
				manifest.Units = append(manifest.Units, pin)
			}
		}
	}
	for _, position := range slices.Sorted(maps.Keys(units)) {
		u := units[position]
		if rep.Units = append(rep.Units, u); u.Status == report.Failed {
			err = errors.Join(err, fault.Errorf("planning %s in %s failed", u.Stack, u.Workspace).Hintf("see the report; mend the code, or if the fault was passing, retry that share's job and then this one"))
		}
	}
	if rep.Error != nil {
		err = fault.Errorf("%s", rep.Error.Summary).Hintf("%s", rep.Error.Hint)
	}
	err = cmp.Or(errors.Join(err, saveManifest(work, manifest, rep)), mergeDenial(rep))
	if !o.JSON {
		r.console.Plan(rep)
	}
	return rep.HasChanges(), errors.Join(err, r.publish(ctx, work, rep, o.JSON))
}

// readShares refuses unless they are all there, and all of this pipeline's plan.
func (r *Runner) readShares(work *workdir.Dir, origin record.Origin) ([]*share, error) {
	const passThemOn = "retry the job of each share that is missing, and then this one; it must get " + workdir.Out + "/ from all of them"
	var shares []*share
	for _, name := range work.Artifacts(shareFiles) {
		s := &share{}
		if err := r.readArtifact(work, name, s); err != nil {
			return nil, err
		}
		if s.Report == nil || len(s.Positions) != len(s.Report.Units) || !s.Origin.SameCommit(origin) {
			return nil, fault.Refusef("%s is not a share of this pipeline's plan", name).Hintf("keep %s/ out of caches", workdir.Out)
		}
		shares = append(shares, s)
	}
	if len(shares) == 0 {
		return nil, fault.Refusef("there is no share to join").Hintf(passThemOn)
	}
	slices.SortFunc(shares, func(a, b *share) int { return a.Index - b.Index })
	var missing []string
	for i := range shares[0].Total {
		if !slices.ContainsFunc(shares, func(s *share) bool { return s.Index == i+1 }) {
			missing = append(missing, strconv.Itoa(i+1))
		}
	}
	if len(missing) > 0 {
		return nil, fault.Refusef("share %s of %d is missing", strings.Join(missing, ", "), shares[0].Total).Hintf(passThemOn)
	}
	for _, s := range shares {
		if s.Total != len(shares) || s.Whole != shares[0].Whole && s.Report.Error == nil && shares[0].Report.Error == nil {
			return nil, fault.Refusef("the shares divided different work, as when the target branch moves between them").Hintf("run a new pipeline")
		}
	}
	return shares, nil
}
