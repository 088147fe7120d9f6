package related

import (
	"context"
	"errors"
	"fmt"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/plan"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
	"gitlab.com/tfrun/tfrun/runner/internal/service/skip"
	"gitlab.com/tfrun/tfrun/runner/internal/service/unitrun"
)

// A Previewed is a unit whose preview of a merge has changes.
type Previewed struct {
	Job     unitrun.Job
	Outline *plan.Outline
	// Fingerprint is nil if it is in doubt, or if the merge changes an upstream's outputs.
	Fingerprint *record.Fingerprint
	// Matched is what the unit was last in sync with.
	Matched record.Sync
}

// A Target is the branch that a merge goes into, as it is without the merge.
type Target struct {
	Branch string
	// Rules is the digest that the previews' fingerprints have.
	Rules       string
	Executor    *unitrun.Executor
	Log         *report.Log
	Parallelism int
}

// Waiting returns, for each preview, the addresses whose changes the target has already, and has yet to apply.
// It runs the engine again only for a unit that both the target and the merge have changed.
func (f *Finder) Waiting(ctx context.Context, target Target, previews []Previewed) ([][]string, error) {
	waiting := make([][]string, len(previews))
	root, tip, err := f.Copies.OfBranch(ctx, target.Branch)
	if err != nil {
		return waiting, err
	}
	units := f.unitsAt(root, target.Branch)
	reader := &skip.Reader{Storage: f.Storage}

	var slots []unitrun.Slot
	var jobs []unitrun.Job
	var positions []int
	for i, p := range previews {
		u := units[p.Job.Unit.String()]
		if u == nil || u.Err() != nil || u.StateAddress() != p.Job.Unit.StateAddress() {
			continue
		}
		job := p.Job
		if job.Unit, err = f.Storage.Unit(ctx, storage.ToPreview, u); err != nil {
			return waiting, err
		}
		subject := skip.Subject{Unit: job.Unit, Purpose: storage.ToPreview, Engine: job.Subject().Engine, Rules: target.Rules}
		own, _ := reader.Fingerprint(ctx, subject) // nil in any doubt
		switch {
		case p.isInSync(tip, own):
		case own != nil && p.Fingerprint != nil && *own == *p.Fingerprint:
			waiting[i] = plan.Shared(p.Outline, p.Outline)
		case upstreamsExist(ctx, job.Unit):
			slots, jobs, positions = append(slots, unitrun.Slot{Unit: u}), append(jobs, job), append(positions, i)
		}
	}

	errs := make([]error, len(jobs))
	unitrun.RunAll(target.Log, report.Previewing, slots, target.Parallelism, func(j int, _ []int) {
		defer target.Log.Begin(report.Work{Doing: report.Previewing, Unit: jobs[j].Unit, Commit: tip})()
		made, err := target.Executor.Preview(ctx, jobs[j], unitrun.PlanOptions{})
		if err != nil {
			errs[j] = fmt.Errorf("%s: %w", jobs[j].Unit, fault.Quote(err))
			return
		}
		waiting[positions[j]] = plan.Shared(previews[positions[j]].Outline, made.Document.Outline())
	})
	return waiting, errors.Join(errs...)
}

// LoadTargetAhead parses the target's code, under root, so that [Finder.Waiting] need not.
func (f *Finder) LoadTargetAhead(root, branch string) { f.unitsAt(root, branch) }

// unitsAt returns the branch's units by name. It has none if they cannot be loaded, as before tfrun is adopted.
func (f *Finder) unitsAt(root, branch string) map[string]*layout.Unit {
	units, _ := f.targets.Do(branch, func() (map[string]*layout.Unit, error) { return f.loadUnits(root, branch), nil })
	return units
}

func (f *Finder) loadUnits(root, branch string) map[string]*layout.Unit {
	units := map[string]*layout.Unit{}
	cfg, err := f.Layouts.LoadConfig(root)
	if err != nil || !cfg.LongLived(branch) {
		return units
	}
	loaded, _ := f.Layouts.Branch(root, cfg, branch)
	for _, u := range loaded.Units {
		units[u.String()] = u
	}
	return units
}

// isInSync tells whether the records show that the unit has nothing to apply at the commit.
func (p Previewed) isInSync(commit string, f *record.Fingerprint) bool {
	known := p.Matched
	if len(known.Commits) == 0 || known.State != p.Job.State.Revision {
		return false
	}
	return known.Commits[0] == commit || f != nil && known.Fingerprint != nil && *f == *known.Fingerprint
}

// upstreamsExist is false if a preview would create a state, as Terraform does when it reads a missing one.
func upstreamsExist(ctx context.Context, u storage.Unit) bool {
	states, err := u.RemoteStates(ctx)
	if err != nil {
		return false
	}
	for _, state := range states {
		if read, err := u.Access().LoadState(ctx, state); err != nil || !read.Exists() {
			return false
		}
	}
	return true
}
