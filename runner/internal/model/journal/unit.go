package journal

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
)

// A Unit is the records of one stack in one workspace.
type Unit struct {
	*Journal
	workspace, stack string
	backend          tfstate.Backend
}

// Unit returns the records of the stack whose state is at place.
func (j *Journal) Unit(workspace, stack string, place tfstate.Backend) Unit {
	return Unit{Journal: j, workspace: workspace, stack: stack, backend: place}
}

// A UnitRecord says what was last applied to a unit.
type UnitRecord = Entry[*record.Unit]

// Read returns the unit's record.
func (u Unit) Read(ctx context.Context) (*UnitRecord, error) {
	key := record.UnitKey(u.workspace, u.stack)
	object, err := store.GetOrAbsent(ctx, u.plain, key)
	if err != nil {
		return nil, err
	}
	u.unitRecords.Store(key, object)
	return decode(u.plain, key, object, &record.Unit{})
}

// Create stores a first record of the unit. It gives [store.ErrConflict] if there is one already.
func (u Unit) Create(ctx context.Context, r *record.Unit) error {
	return u.Write(ctx, newEntry(u.plain, record.UnitKey(u.workspace, u.stack), r))
}

// Write stores a record that [Unit.Read] returned, unless it has changed since.
func (u Unit) Write(ctx context.Context, r *UnitRecord) error {
	r.Record.Stack, r.Record.Workspace, r.Record.Backend = u.stack, u.workspace, u.backend
	if err := r.Save(ctx); err != nil {
		return fmt.Errorf("keeping the record of %s in %s: %w", u.stack, u.workspace, err)
	}
	return nil
}

// HasUnits tells whether any unit of the workspace has a record here.
func (j *Journal) HasUnits(ctx context.Context, workspace string) (bool, error) {
	entries, err := j.plain.List(ctx, record.UnitsPrefix(workspace))
	return len(entries) > 0, err
}

// Units returns the records of a workspace's units, whether or not the code still has their stacks.
func (j *Journal) Units(ctx context.Context, workspace string) (records []*record.Unit, err error) {
	survey, err := j.Survey(ctx, workspace)
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(survey.objects)) {
		r, err := j.decodeListed(key, survey.objects[key])
		if err != nil {
			return nil, err
		}
		if r != nil {
			records = append(records, r)
		}
	}
	return records, nil
}
