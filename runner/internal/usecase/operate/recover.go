package operate

import (
	"context"
	"errors"
	"fmt"
	"os"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/model/ci"
	"gitlab.com/tfrun/tfrun/runner/internal/model/journal"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
	"gitlab.com/tfrun/tfrun/runner/internal/service/statelock"
)

// A Recovery asks for the rescued states to be uploaded or, with an override, discarded.
type Recovery struct {
	Repair
	// Identity is the path of the age key that opens an encrypted one.
	Identity string
	// File, if set, is one that was copied out of its job by hand.
	File string
}

// Recover never overwrites a newer state. Even with an error, its result lists what was done.
func (r *Repairer) Recover(ctx context.Context, req Recovery) (report.Recovery, error) {
	result := report.Recovery{Discarded: req.Override}
	workspaces, err := r.open(ctx, req.Repair)
	if err != nil {
		return result, err
	}
	given, err := readGiven(req)
	if err != nil {
		return result, err
	}
	unlock, err := r.Locks.LockWorkspaces(ctx, "recovery", workspaces...)
	if err != nil {
		return result, err
	}
	defer unlock()

	for _, w := range workspaces {
		units, err := w.AllUnits(ctx)
		if err != nil {
			return result, err
		}
		for _, u := range units {
			had, err := r.recoverUnit(ctx, req, u, given)
			if err != nil {
				return result, fmt.Errorf("recovering %s: %w", u, err)
			}
			if had {
				result.Units = append(result.Units, u)
			}
		}
	}
	if given != nil && len(result.Units) == 0 {
		return result, fault.Errorf("%s is the state of %s in %s, which this branch does not have", req.File, given.Stack, given.Workspace).Hintf("pass --branch")
	}
	result.Complete = true
	return result, nil
}

// readGiven returns nil unless the user has named a file.
func readGiven(req Recovery) (*record.Rescue, error) {
	if req.File == "" {
		return nil, nil
	}
	data, err := os.ReadFile(req.File)
	if err != nil {
		return nil, err
	}
	return (&statelock.Found{Name: req.File, Data: data}).Open(req.Identity)
}

func belongsTo(rescued *record.Rescue, u storage.Unit) bool {
	return rescued.Stack == u.Path() && rescued.Workspace == u.Workspace() && rescued.Backend == u.Backend()
}

// recoverUnit tells whether the unit had anything to recover or discard.
func (r *Repairer) recoverUnit(ctx context.Context, req Recovery, u storage.Unit, given *record.Rescue) (bool, error) {
	entry, err := u.Records.Read(ctx)
	if err != nil || given != nil && !belongsTo(given, u) {
		return false, err
	}
	found, err := r.Rescuer.Find(ctx, u, entry.Record.Latest)
	// Artifacts that cannot be read are no obstacle to giving the state up, or to using a copy of it.
	unneeded := errors.Is(err, statelock.ErrUnchecked) && (req.Override || given != nil)
	if !unneeded && (err != nil || found == nil && given == nil) {
		return false, err
	}
	var stored *journal.Rescued
	if found != nil {
		stored = found.Stored
	}

	event := ci.NewEvent(ctx, r.Run, "recover", u.Workspace(), u.Path())
	if req.Override {
		event.Override, event.Detail = true, "discarded"
		err = r.discard(ctx, u, stored, req.Yes)
	} else {
		err = r.upload(ctx, u, found, given, req.Identity)
	}
	if err != nil {
		return false, err
	}
	if err := closeApply(ctx, u, entry, !req.Override); err != nil {
		return false, err
	}
	if stored != nil {
		if err := stored.Delete(ctx); err != nil {
			return false, err
		}
	}
	r.Log.Warn(u.Records.EndEvent(ctx, event, record.Succeeded))
	return true, nil
}

func (r *Repairer) upload(ctx context.Context, u storage.Unit, found *statelock.Found, rescued *record.Rescue, identity string) (err error) {
	if rescued == nil {
		if rescued, err = found.Open(identity); err != nil {
			return err
		}
	}
	if !belongsTo(rescued, u) {
		return fault.Refusef("the rescued state is that of %s in %s, on %s", rescued.Stack, rescued.Workspace, rescued.Backend).
			Hintf("check out the commit that was being applied, and recover from there")
	}
	return r.Locks.Push(ctx, u, rescued)
}

// discard keeps a copy under another name, so that nothing is lost.
func (r *Repairer) discard(ctx context.Context, u storage.Unit, stored *journal.Rescued, yes bool) error {
	if err := ci.ConfirmUnless(ctx, r.Run, yes, report.DiscardQuestion(u)); err != nil || stored == nil {
		return err
	}
	return stored.CopyAside(ctx)
}

// closeApply records that what an unfinished apply made is in the state now, or is known to be lost.
func closeApply(ctx context.Context, u storage.Unit, entry *journal.UnitRecord, saved bool) error {
	if !entry.Record.Unfinished() {
		return nil
	}
	latest := entry.Record.Latest
	latest.Outcome, latest.MayHaveSealed = record.Failed, false
	if saved && latest.Complete {
		latest.Risks = record.Risks{}
	}
	return u.Records.Write(ctx, entry)
}
