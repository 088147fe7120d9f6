package journal

import (
	"context"
	"io/fs"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
)

// A Survey holds the records of all of a workspace's units, as they were when it was made.
type Survey struct {
	objects map[string]store.Object
}

// Survey lists the units' records, and fetches those that have changed since this journal last read them.
func (j *Journal) Survey(ctx context.Context, workspace string) (Survey, error) {
	entries, err := j.plain.List(ctx, record.UnitsPrefix(workspace))
	if err != nil {
		return Survey{}, err
	}
	objects := make([]store.Object, len(entries))
	err = flow.Each(entries, store.RequestsAtOnce, func(i int, listed store.Entry) (err error) {
		objects[i], err = j.fetchListed(ctx, listed)
		return err
	})
	survey := Survey{map[string]store.Object{}}
	for i, listed := range entries {
		survey.objects[listed.Key] = objects[i]
	}
	return survey, err
}

// Read is [Unit.Read] for a unit of the survey's journal and workspace.
func (s Survey) Read(u Unit) (*UnitRecord, error) {
	key := record.UnitKey(u.workspace, u.stack)
	return decode(u.plain, key, s.objects[key], &record.Unit{})
}

// fetchListed gives the zero Object for a unit's record that a destroy has just removed.
func (j *Journal) fetchListed(ctx context.Context, listed store.Entry) (store.Object, error) {
	if known := j.knownRecord(listed.Key); known.Revision == listed.Revision {
		return known, nil
	}
	object, err := store.GetOrAbsent(ctx, j.plain, listed.Key)
	if err == nil {
		j.unitRecords.Store(listed.Key, object)
	}
	return object, err
}

// knownRecord returns a unit's record as this journal last saw it, or the zero Object.
func (j *Journal) knownRecord(key string) store.Object {
	stored, _ := j.unitRecords.Load(key)
	object, _ := stored.(store.Object)
	return object
}

// decodeListed returns nil for the zero Object. A record is believed only about the unit that
// its key names, so that one workspace's records can never steer a destroy to another's state.
func (j *Journal) decodeListed(key string, object store.Object) (*record.Unit, error) {
	entry, err := decode(j.plain, key, object, &record.Unit{})
	if err != nil || !entry.Exists() {
		return nil, err
	}
	if !describes(entry.Record, key) {
		return nil, fault.Refusef("%s describes another unit than its name does", j.plain.Name(key)).
			Hintf("restore an earlier version of it, or remove it")
	}
	return entry.Record, nil
}

func describes(r *record.Unit, key string) bool {
	if flow.IsReview(r.Workspace) && !r.Backend.NamedAfter(r.Workspace) {
		return false // a review never has another name's state
	}
	return fs.ValidPath(r.Stack) && record.UnitKey(r.Workspace, r.Stack) == key && r.Workspace == record.ParseKey(key).Workspace
}
