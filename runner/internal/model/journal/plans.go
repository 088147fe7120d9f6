package journal

import (
	"context"
	"errors"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
)

// SavePlan stores a plan with a copy of the unit's record as last read, and returns the digest that pins it.
func (u Unit) SavePlan(ctx context.Context, saved *record.SavedPlan) (digest string, err error) {
	known := u.knownRecord(record.UnitKey(u.workspace, u.stack))
	saved.UnitRecord = record.Copy{Data: known.Data, Revision: known.Revision}
	packed, err := saved.Pack()
	if err != nil {
		return "", err
	}
	_, err = u.plans.Put(ctx, record.PlanKey(u.workspace, saved.Plan, u.stack), packed, store.Absent)
	return record.Digest(packed), err
}

// LoadPlan fetches the plan that origin saved, and refuses unless it is the pinned one.
func (u Unit) LoadPlan(ctx context.Context, origin record.Origin, pin record.Pin) (*record.SavedPlan, error) {
	fetched, err := u.FetchPlan(ctx, origin, pin)
	if err != nil {
		return nil, err
	}
	return fetched.Unpack()
}

// A PackedPlan has the pinned digest. It takes far less memory than it will once it is unpacked.
type PackedPlan struct {
	name   string
	data   []byte
	origin record.Origin
	pin    record.Pin
}

// FetchPlan is the first half of [Unit.LoadPlan]. After it, a [Survey] need not fetch
// the unit's record, unless that has changed since the plan.
func (u Unit) FetchPlan(ctx context.Context, origin record.Origin, pin record.Pin) (*PackedPlan, error) {
	key := record.PlanKey(u.workspace, origin.Plan, u.stack)
	name := u.plans.Name(key)
	object, err := u.plans.Get(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		return nil, fault.Refusef("the saved plan %s is gone", name).Hintf(record.PlanAgain)
	}
	if err != nil {
		return nil, err
	}
	if digest := record.Digest(object.Data); digest != pin.SHA256 {
		return nil, fault.Refusef("%s is not the plan that was shown: its digest is %.12s, and the manifest pins %.12s", name, digest, pin.SHA256).
			Hintf("find out who changed it, then " + record.PlanAgain)
	}
	if header, err := record.UnpackHeader(name, object.Data); err == nil { // Unpack reports any damage
		copied := store.Object{Data: header.UnitRecord.Data, Revision: header.UnitRecord.Revision}
		u.unitRecords.LoadOrStore(record.UnitKey(u.workspace, u.stack), copied)
	}
	return &PackedPlan{name: name, data: object.Data, origin: origin, pin: pin}, nil
}

// Unpack is the second half of [Unit.LoadPlan].
func (p *PackedPlan) Unpack() (*record.SavedPlan, error) {
	saved, err := record.Unpack(p.name, p.data)
	if err != nil {
		return nil, err
	}
	if saved.Subject != p.pin.Subject || !saved.Same(p.origin) {
		return nil, fault.Refusef("the manifest differs from the saved plan, which is for commit %.8s of %s in %s, on %s with %s",
			saved.Commit, saved.Stack, saved.Workspace, saved.Backend, saved.Engine).Hintf(record.PlanAgain)
	}
	return saved, nil
}

// MarkSkipped leaves a dated trace of a plan that skipped the unit, in place of its saved plan.
func (u Unit) MarkSkipped(ctx context.Context, origin record.Origin, pin record.Pin) error {
	manifest := &record.Manifest{Origin: origin, Units: []record.Pin{pin}}
	return newEntry(u.plain, record.SkipKey(u.workspace, origin.Plan), manifest).Save(ctx)
}
