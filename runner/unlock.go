package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// UnlockOptions are the options of [Runner.Unlock].
type UnlockOptions struct {
	// Branch defaults to the pipeline's, or else the checked-out one.
	Branch string
	// Force also releases locks whose holder may be alive, after asking.
	Force bool
	// Yes skips that question, and in CI stands in for a manual job.
	Yes bool
}

// Unlock releases those locks of a branch's workspaces whose job has ended. It
// is refused if any other is left.
func (r *Runner) Unlock(ctx context.Context, o UnlockOptions) (err error) {
	ctx, end := r.begin(ctx)
	defer end(&err)
	work, workspaces, err := r.openToRepair(ctx, o.Branch, o.Force, o.Yes)
	if err != nil {
		return err
	}
	defer r.close(work)

	var left []string
	for _, w := range workspaces {
		stuck, err := r.healWorkspace(ctx, work, w)
		if err != nil {
			return err
		}
		for _, s := range stuck {
			if !o.Force {
				left = append(left, s.what)
				continue
			}
			r.console.Progressf("%s. If that run is alive, releasing this can corrupt the state.", s.what)
			if r.job == nil && !o.Yes {
				if err := r.confirm(ctx, "force the lock of", w.Name); err != nil {
					return err
				}
			}
			if err := s.force(); err != nil {
				return err
			}
		}
	}
	if len(left) > 0 {
		return fault.Refusef("cannot prove that these are dead: %s", strings.Join(left, "; ")).Hintf("%s", unlockHint(workspaces[0].Branch))
	}
	r.console.Resultf("Nothing of %s is locked.", workspaces[0].Branch)
	return nil
}

// openToRepair opens a branch's workspaces for unlock and recover. A risky
// repair in CI needs a manual job, or --yes.
func (r *Runner) openToRepair(ctx context.Context, asked string, risky, yes bool) (*workdir.Dir, []*workspace, error) {
	branch, cfg, err := r.mapping(ctx, asked)
	if err == nil {
		err = r.checkRepairer(cfg, branch, risky, yes)
	}
	if err != nil {
		return nil, nil, err
	}
	workspaces, _, err := r.loadWorkspaces(r.repo.Root, cfg, branch, toChange)
	if err != nil {
		return nil, nil, err
	}
	work, err := r.openWork()
	return work, workspaces, err
}

func (r *Runner) checkRepairer(cfg *config.Config, branch string, risky, yes bool) error {
	switch {
	case r.job == nil:
	case !r.pipelineOwns(cfg, branch):
		return fault.Refusef("this is %s, and only a pipeline of this project's branch %s may repair its workspaces", r.job.Describe(), branch).
			Hintf("run it in that branch's pipeline, or on a laptop")
	case risky:
		return r.checkDestroyingJob(yes)
	}
	return nil
}

// allUnits returns w's units that have storage, and those that only its records know.
func (r *Runner) allUnits(ctx context.Context, work *workdir.Dir, w *workspace) ([]*unit, error) {
	records, err := r.recordedUnits(ctx, work, w)
	units := slices.DeleteFunc(slices.Clone(w.units), func(u *unit) bool { return u.broken != nil })
	for _, known := range records {
		if u := known.bare(); !slices.ContainsFunc(units, func(other *unit) bool { return other.path == u.path && other.place() == u.place() }) {
			u.config, u.branch = w.config, w.Branch
			units = append(units, u)
		}
	}
	return units, err
}

// A stuckLock is a lock or lease that could not be healed.
type stuckLock struct {
	what  string
	force func() error
}

func (r *Runner) healWorkspace(ctx context.Context, work *workdir.Dir, w *workspace) (stuck []stuckLock, err error) {
	units, err := r.allUnits(ctx, work, w)
	if err != nil {
		return nil, err
	}
	for _, u := range units {
		if u.backend.Type != tfstate.GCS {
			continue // the system releases a local lock with its process
		}
		for _, key := range slices.Compact([]string{u.backend.LockKey(u.workspace), u.backend.Default().LockKey("")}) {
			lock, err := u.readLockAt(ctx, key)
			if err != nil {
				return nil, err
			}
			if lock != nil && !r.heal(ctx, u, lock) {
				stuck = append(stuck, stuckLock{fmt.Sprintf("%s is locked by %s", u, lock), func() error {
					claims, _ := u.claimsOn(ctx, lock)
					return r.releaseLock(ctx, u, lock, claims, true, "forced")
				}})
			}
		}
	}

	l, err := r.readLease(ctx, work, w)
	what := fmt.Sprintf("%s has a lease that cannot be read", w.Name)
	switch {
	case errors.Is(err, ErrRefused):
	case err != nil || !l.held():
		return stuck, err
	case r.abandoned(ctx, l):
		return stuck, l.drop(ctx)
	default:
		what = fmt.Sprintf("%s is kept for the %s by %s", w.Name, l.Doing, l.Holder)
	}
	return append(stuck, stuckLock{what, func() error {
		event := r.newEvent(ctx, "unlock", w.Name, "")
		event.Override, event.Detail = true, what+": forced"
		err := l.drop(ctx)
		r.endEvent(ctx, l.records, event, err)
		return err
	}}), nil
}
