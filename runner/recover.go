package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/sealed"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// RecoverOptions are the options of [Runner.Recover].
type RecoverOptions struct {
	// Branch defaults to the pipeline's, or else the checked-out one.
	Branch string
	// Identity is the path of the age key that opens a sealed state.
	Identity string
	// File, if set, is a rescued state that was copied out of its job by hand.
	File string
	// Discard gives the rescued states up, after asking, so that applies can go on.
	Discard bool
	// Yes skips that question, and in CI stands in for a manual job.
	Yes bool
}

// Recover uploads the states that an apply of the branch could not save. It
// never overwrites a newer state.
func (r *Runner) Recover(ctx context.Context, o RecoverOptions) (err error) {
	ctx, end := r.begin(ctx)
	defer end(&err)
	work, workspaces, err := r.openToRepair(ctx, o.Branch, o.Discard, o.Yes)
	if err != nil {
		return err
	}
	defer r.close(work)
	var given *record.Rescue
	if o.File != "" {
		data, err := os.ReadFile(o.File)
		if err != nil {
			return err
		}
		if given, err = r.unpackRescue(foundRescue{name: o.File, data: data}, o.Identity); err != nil {
			return err
		}
	}
	release, err := r.takeLeases(ctx, work, "recovery", workspaces...)
	if err != nil {
		return err
	}
	defer release()

	handled := 0
	for _, w := range workspaces {
		units, err := r.allUnits(ctx, work, w)
		if err != nil {
			return err
		}
		for _, u := range units {
			did, err := r.recoverUnit(ctx, work, u, given, o)
			if err != nil {
				return fmt.Errorf("recovering %s: %w", u, err)
			}
			if did {
				handled++
			}
		}
	}
	switch {
	case handled == 0 && given != nil:
		return fault.Errorf("%s is the state of %s in %s, which this branch does not have", o.File, given.Stack, given.Workspace).Hintf("pass --branch")
	case handled == 0:
		r.console.Resultf("No state waits to be recovered.")
	}
	return nil
}

func (r *Runner) unpackRescue(found foundRescue, identityFile string) (*record.Rescue, error) {
	data := found.data
	if sealed.IsSealed(data) {
		if identityFile == "" {
			return nil, fault.Errorf("the state in %s is encrypted", found.name).Hintf("pass --identity with the age key of one of rescue.recipients")
		}
		identity, err := os.ReadFile(identityFile)
		if err == nil {
			data, err = sealed.Open(data, string(identity))
		}
		if err != nil {
			return nil, fault.Errorf("opening the state in %s: %w", found.name, err).Hintf("pass --identity with the age key of one of rescue.recipients")
		}
	}
	rescued := &record.Rescue{}
	return rescued, record.Decode(found.name, data, rescued)
}

func (u *unit) owns(rescued *record.Rescue) bool {
	return rescued.Stack == u.path && rescued.Workspace == u.workspace && rescued.Backend == u.backend
}

// recoverUnit tells whether the unit had anything to recover or discard.
func (r *Runner) recoverUnit(ctx context.Context, work *workdir.Dir, u *unit, given *record.Rescue, o RecoverOptions) (bool, error) {
	l, err := u.readLedger(ctx)
	if err != nil || given != nil && !u.owns(given) {
		return false, err
	}
	found, err := r.findRescue(ctx, work, u, l.Latest)
	switch {
	case errors.Is(err, errUnchecked) && (o.Discard || given != nil):
	case err != nil || found == nil && given == nil:
		return false, err
	}

	event := r.newEvent(ctx, "recover", u.workspace, u.path)
	if o.Discard {
		event.Override, event.Detail = true, "discarded"
		err = r.discardRescue(ctx, u, found, o.Yes)
	} else {
		err = r.pushRescue(ctx, u, found, given, o.Identity)
	}
	if err == nil && l.Unfinished() {
		// What the apply made is in the state now, or is known to be lost.
		l.Latest.Outcome, l.Latest.MayHaveSealed = record.Failed, false
		if !o.Discard && l.Latest.Complete {
			l.Latest.AtRisk = nil
		}
		err = u.writeLedger(ctx, &l)
	}
	if err == nil && found != nil && found.in != nil {
		err = found.in.Delete(ctx, record.RescueKey(u.workspace, u.path), found.generation)
	}
	if err != nil {
		return false, err
	}
	r.endEvent(ctx, u.records, event, nil)
	r.console.Resultf("The rescued state of %s is %s. Plan again.", u, map[bool]string{false: "saved", true: "set aside"}[o.Discard])
	return true, nil
}

func (r *Runner) pushRescue(ctx context.Context, u *unit, found *foundRescue, rescued *record.Rescue, identity string) (err error) {
	if rescued == nil {
		if rescued, err = r.unpackRescue(*found, identity); err != nil {
			return err
		}
	}
	if !u.owns(rescued) {
		return fault.Refusef("the rescued state is that of %s in %s, on %s", rescued.Stack, rescued.Workspace, rescued.Backend).
			Hintf("check out the commit that was being applied, and recover from there")
	}
	never := time.Now().AddDate(100, 0, 0)
	return r.whenUnlocked(ctx, u, func() error { return pushState(ctx, u, rescued, never) })
}

// discardRescue keeps a copy under another name, so that nothing is lost.
func (r *Runner) discardRescue(ctx context.Context, u *unit, found *foundRescue, yes bool) error {
	if r.job == nil && !yes {
		if err := r.confirm(ctx, "give up the rescued state of "+u.path+" in", u.workspace); err != nil {
			return err
		}
	}
	if found == nil || found.in == nil {
		return nil
	}
	aside := record.RescueKey(u.workspace, u.path) + ".discarded-" + record.NewPlanID(time.Now())
	_, err := found.in.Put(ctx, aside, found.data, store.Absent)
	return err
}
