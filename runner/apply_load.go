package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// readPlanArtifacts reads what this pipeline's plan job left.
func (r *Runner) readPlanArtifacts(work *workdir.Dir, branch string) (manifest record.Manifest, rep *report.Report, err error) {
	rep = &report.Report{}
	if err = r.readArtifact(work, report.ManifestFile, &manifest); err == nil {
		err = r.checkManifest(manifest.Origin, branch)
	}
	if err == nil {
		err = r.readArtifact(work, report.JSONFile, rep)
	}
	return manifest, rep, err
}

// loadSteps matches the manifest with the checkout's units.
func (r *Runner) loadSteps(ctx context.Context, work *workdir.Dir, copies *copies, manifest record.Manifest, rep *report.Report, workspaces []*workspace, units []*unit) ([]*step, error) {
	for _, pin := range manifest.Units {
		at := slices.IndexFunc(workspaces, func(w *workspace) bool { return w.Name == pin.Workspace })
		if pin.RetiredFrom != "" && at >= 0 && slices.Contains(workspaces[at].config.Retire, pin.Stack) {
			u, err := r.unitAt(ctx, copies, workspaces[at], pin.Stack, pin.Backend, pin.RetiredFrom)
			if err != nil {
				return nil, err
			}
			units = append(units, u)
		}
	}
	steps, err := matchPins(manifest, rep, units)
	for _, s := range steps {
		if err == nil {
			err = r.connect(ctx, work, []*unit{s.unit})
		}
	}
	for _, u := range units {
		_ = r.connect(ctx, work, []*unit{u}) // one with no step matters only as an upstream, to a fingerprint
	}
	return steps, err
}

func (r *Runner) readArtifact(work *workdir.Dir, name string, into record.Record) error {
	shown := path.Join(workdir.Out, name)
	data, err := work.ReadArtifact(name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && r.job != nil:
		return fault.Refusef("this pipeline has no saved plan: %s is missing", shown).
			Hintf("run the plan job first, keep %s/ as its artifact, and let this job `needs` it", workdir.Out)
	case errors.Is(err, fs.ErrNotExist):
		return fault.Refusef("there is no saved plan: %s is missing", shown).
			Hintf("check the branch out, commit your changes and run `tfrun plan`; a preview or a failed plan cannot be applied")
	case err != nil:
		return err
	}
	return record.Decode(shown, data, into)
}

func (r *Runner) checkManifest(origin record.Origin, branch string) error {
	maker := func(pipeline int64) string {
		if pipeline == 0 {
			return "a run outside CI"
		}
		return fmt.Sprintf("pipeline %d", pipeline)
	}
	var here int64
	if r.job != nil {
		here = r.job.Pipeline
	}
	switch {
	case origin.Pipeline != here:
		return fault.Refusef("the plan manifest is from %s, but this is %s", maker(origin.Pipeline), maker(here)).
			Hintf("plan here first; in CI, pass %s/ on as an artifact and keep it out of caches", workdir.Out)
	case origin.Branch != branch:
		return fault.Refusef("the saved plan is for the branch %s, not %s", origin.Branch, branch).Hintf(planAgain)
	}
	return nil
}

// matchPins returns a step for each pinned plan, in the order of units.
func matchPins(manifest record.Manifest, rep *report.Report, units []*unit) ([]*step, error) {
	// Both hold an index plus one.
	unitAt, shownAt := map[[3]string]int{}, map[[2]string]int{}
	for i, u := range units {
		unitAt[[3]string{u.path, u.workspace, u.commit}] = i + 1
	}
	for i, u := range rep.Units {
		if !u.Preview {
			shownAt[[2]string{u.Stack, u.Workspace}] = i + 1
		}
	}
	steps := make([]*step, len(units))
	for _, pin := range manifest.Units {
		at, shown := unitAt[[3]string{pin.Stack, pin.Workspace, pin.RetiredFrom}]-1, shownAt[[2]string{pin.Stack, pin.Workspace}]-1
		origin := *cmp.Or(pin.Share, &manifest.Origin)
		switch {
		case at < 0:
			return nil, fault.Refusef("the manifest has a plan for the stack %s in the workspace %s, which %s does not have",
				pin.Stack, pin.Workspace, manifest.Branch).Hintf(planAgain)
		case !origin.SameCommit(manifest.Origin):
			return nil, fault.Refusef("the plan for %s is of another pipeline or commit than the manifest", units[at]).Hintf(planAgain)
		case shown < 0:
			return nil, fault.Refusef("the report does not show the plan for %s", units[at]).Hintf(planAgain)
		case units[at].broken != nil:
			return nil, fault.Refusef("%s is not as it was planned: %w", pin.Stack, units[at].broken).Hintf(planAgain)
		case units[at].backend != pin.Backend:
			return nil, fault.Refusef("the plan for %s was made for the backend %s, but here that is %s", units[at], pin.Backend, units[at].backend).
				Hintf("give the plan and the apply the same bucket, then " + planAgain)
		}
		rep.Units[shown].Outcome, rep.Units[shown].ApplyProblems = report.NotRun, nil
		steps[at] = &step{unit: units[at], pin: pin, origin: origin, shown: &rep.Units[shown]}
	}
	return slices.DeleteFunc(steps, func(s *step) bool { return s == nil }), nil
}
