package storage

import (
	"context"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
)

// RisksOutside returns what the unit's interrupted applies may have created that the state does not have.
func (u Unit) RisksOutside(state Snapshot, r *record.Unit) record.Risks {
	risks := r.Risks()
	if !risks.Any() {
		return risks
	}
	inState := map[string]bool{}
	for _, address := range state.Addresses {
		inState[u.Access().opener.Masks.Address(address)] = true // as the record has it
	}
	return risks.Outside(inState)
}

// LoadRisks is [Unit.RisksOutside] for the state as it is now. If that cannot be read, every risk stands.
func (r Recorded) LoadRisks(ctx context.Context) record.Risks {
	var state Snapshot
	if r.Record.Risks().Any() {
		state, _ = r.LoadState(ctx)
	}
	return r.RisksOutside(state, r.Record)
}
