package runner

import (
	"cmp"
	"context"
	"io/fs"
	"runtime"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/identity"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// A purpose is why a workspace is opened. With the workspace, it chooses the
// service account.
type purpose int

const (
	toChange purpose = iota
	toPreview
	// toInspect reads every workspace, as drift does.
	toInspect
	toCollect
)

// role names the account for a workspace, as tfrun.yaml's identity does.
func (p purpose) role(workspace string) string {
	switch {
	case p == toInspect:
		return "drift"
	case p == toCollect:
		return "gc"
	case flow.IsReview(workspace):
		return "review"
	case p == toPreview:
		return workspace + "-read"
	default:
		return workspace
	}
}

// A workspace is one workspace as a checkout, or a copy of one, describes it.
type workspace struct {
	config.Workspace
	config  *config.Config
	root    string
	account identity.Account
	units   []*unit
}

func (w *workspace) unitsByPath() map[string]*unit {
	byPath := map[string]*unit{}
	for _, u := range w.units {
		byPath[u.path] = u
	}
	return byPath
}

// loadWorkspaces returns the workspaces of branch, and all their units in the
// order they run. It reads only the files under root.
func (r *Runner) loadWorkspaces(root string, cfg *config.Config, branch string, p purpose) ([]*workspace, []*unit, error) {
	var workspaces []*workspace
	var units []*unit
	for _, declared := range cfg.Owned(branch) {
		w := &workspace{Workspace: declared, config: cfg, root: root}
		if r.job != nil && cfg.Identity.Provider != "" {
			w.account = identity.Account{Provider: cfg.Identity.Provider, Email: cfg.Identity.Email(p.role(w.Name))}
		}
		paths, _, err := r.findStacks(root, w.Stacks)
		if err != nil {
			return nil, nil, err
		}
		w.units = make([]*unit, len(paths))
		errs := make([]error, len(paths))
		flow.Run(make([]flow.Turn, len(paths)), runtime.GOMAXPROCS(0), func(i int) { w.units[i], errs[i] = r.loadUnit(w, root, paths[i]) })
		if err := cmp.Or(errs...); err != nil {
			return nil, nil, err
		}
		workspaces, units = append(workspaces, w), append(units, w.units...)
	}
	if err := checkSeparate(units); err != nil {
		return nil, nil, err
	}
	units, err := order(units)
	return workspaces, units, err
}

// loadLongLived returns the workspaces of every branch that owns any.
func (r *Runner) loadLongLived(root string, cfg *config.Config, p purpose) ([]*workspace, error) {
	var all []*workspace
	for _, branch := range cfg.Branches() {
		workspaces, _, err := r.loadWorkspaces(root, cfg, branch, p)
		if err != nil {
			return nil, err
		}
		all = append(all, workspaces...)
	}
	return all, nil
}

// loadReviewTemplate returns a review workspace of no branch in particular.
func (r *Runner) loadReviewTemplate(cfg *config.Config, p purpose) (*workspace, error) {
	workspaces, _, err := r.loadWorkspaces(r.repo.Root, cfg, "", p)
	if err != nil {
		return nil, err
	}
	return workspaces[0], nil
}

// storages returns, once each, the places where w may have records. The first
// is also the place of the records that belong to no one unit.
func (r *Runner) storages(ctx context.Context, work *workdir.Dir, w *workspace) ([]storage, error) {
	if err := r.connect(ctx, work, w.units); err != nil {
		return nil, err
	}
	var storages []storage
	var buckets []string
	for _, u := range w.units {
		if u.broken == nil && u.backend.Type == tfstate.GCS && !slices.Contains(buckets, u.backend.Bucket) {
			storages, buckets = append(storages, u.storage), append(buckets, u.backend.Bucket)
		}
	}
	// A repository that has not moved to its bucket yet need not reach it.
	allLocal := len(buckets) == 0 && slices.ContainsFunc(w.units, func(u *unit) bool { return u.backend.Type == tfstate.Local })
	if at := slices.Index(buckets, w.Bucket); at >= 0 {
		storages[0], storages[at] = storages[at], storages[0]
	} else if w.Bucket != "" && !allLocal {
		configured, err := r.storageFor(ctx, work, w.account, tfstate.Backend{Type: tfstate.GCS, Bucket: w.Bucket}, nil)
		if err != nil {
			return nil, err
		}
		storages = slices.Insert(storages, 0, configured)
	}
	local, err := r.storageFor(ctx, work, w.account, tfstate.Backend{Type: tfstate.Local}, nil)
	return append(storages, local), err
}

// A recordedUnit is a unit's record, and where it was found.
type recordedUnit struct {
	record.Unit
	storage
}

// bare returns the unit without its code, which is enough to read its state.
func (k recordedUnit) bare() *unit {
	return &unit{path: k.Stack, workspace: k.Workspace, backend: k.Backend, storage: k.storage}
}

// readUnit gives a record with no stack if a destroy has just removed it. A
// record is believed only about the unit that its key names, so that one
// workspace's records can never steer a destroy to another's state.
func (s storage) readUnit(ctx context.Context, key string) (recordedUnit, error) {
	k := recordedUnit{storage: s}
	generation, err := readRecord(ctx, s.records, key, &k.Unit)
	if err != nil || generation == store.Absent {
		return k, err
	}
	if !fs.ValidPath(k.Stack) || record.UnitKey(k.Workspace, k.Stack) != key || k.Workspace != record.ParseKey(key).Workspace ||
		flow.IsReview(k.Workspace) && k.Backend.Workspace != "" {
		return k, fault.Refusef("%s describes another unit than its name does", s.records.Name(key)).Hintf("restore an earlier version of it, or remove it")
	}
	return k, nil
}

// recordedUnits returns the records of w's units, whether or not the code
// still has their stacks.
func (r *Runner) recordedUnits(ctx context.Context, work *workdir.Dir, w *workspace) ([]recordedUnit, error) {
	storages, err := r.storages(ctx, work, w)
	if err != nil {
		return nil, err
	}
	read := map[string]*ledger{}
	for _, u := range w.units {
		if u.lastRead != nil {
			read[u.records.Name(record.UnitKey(u.workspace, u.path))] = u.lastRead
		}
	}
	var units []recordedUnit
	for _, s := range storages {
		entries, err := s.records.List(ctx, record.UnitsPrefix(w.Name))
		if err != nil {
			return nil, err
		}
		found, errs := make([]recordedUnit, len(entries)), make([]error, len(entries))
		flow.Run(make([]flow.Turn, len(entries)), requestsAtOnce, func(i int) {
			if l := read[s.records.Name(entries[i].Key)]; l != nil && l.generation == entries[i].Generation {
				found[i] = recordedUnit{l.Unit, s}
			} else {
				found[i], errs[i] = s.readUnit(ctx, entries[i].Key)
			}
		})
		if err := cmp.Or(errs...); err != nil {
			return nil, err
		}
		units = append(units, slices.DeleteFunc(found, func(k recordedUnit) bool { return k.Stack == "" })...)
	}
	return units, nil
}

// currentRecords is [Runner.recordedUnits] without the records of a state that
// another unit has taken over, as when a stack is renamed or moves to another
// workspace. That state is alive, and no longer theirs to report or destroy.
func (r *Runner) currentRecords(ctx context.Context, work *workdir.Dir, w *workspace) ([]recordedUnit, error) {
	records, err := r.recordedUnits(ctx, work, w)
	if err != nil {
		return nil, err
	}
	records = slices.DeleteFunc(records, func(k recordedUnit) bool { return k.Retired() })
	byPath := w.unitsByPath()
	isOwn := func(k recordedUnit) bool {
		u := byPath[k.Stack]
		return u != nil && (u.backend == k.Backend || u.broken != nil)
	}
	if !slices.ContainsFunc(records, func(k recordedUnit) bool { return !isOwn(k) }) {
		return records, nil
	}
	others, err := r.loadLongLived(w.root, w.config, toInspect)
	owned := map[place]bool{}
	for _, other := range append(others, w) {
		for _, u := range other.units {
			if u.broken != nil && other != w {
				return nil, u.broken // it may be the one that has taken a state over
			}
			owned[u.place()] = true
		}
	}
	return slices.DeleteFunc(records, func(k recordedUnit) bool { return !isOwn(k) && owned[k.bare().place()] }), err
}
