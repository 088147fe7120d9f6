package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// A debt is the record of the redeploy that a workspace owes, if any.
type debt struct {
	record.Redeploy
	workspace *workspace

	records    store.Store
	generation store.Generation

	mu sync.Mutex
	// applying are the stacks that are being applied. before is the record as it
	// was when the first of them began, and touched is set once any has changed something.
	applying []string
	before   record.Redeploy
	touched  bool
}

// openDebt reads w's debt. It returns nil if w redeploys nothing.
func (r *Runner) openDebt(ctx context.Context, work *workdir.Dir, w *workspace) (*debt, error) {
	if len(w.Redeploy) == 0 {
		return nil, nil
	}
	for _, u := range w.units {
		if u.broken != nil {
			return nil, u.broken // looking in another stack's bucket could read as "nothing owed"
		}
	}
	storages, err := r.storages(ctx, work, w)
	if err != nil {
		return nil, err
	}
	d := &debt{workspace: w, records: storages[0].records}
	return d, d.read(ctx)
}

func (r *Runner) openDebts(ctx context.Context, work *workdir.Dir, workspaces []*workspace) ([]*debt, error) {
	var debts []*debt
	for _, w := range workspaces {
		d, err := r.openDebt(ctx, work, w)
		if err != nil {
			return nil, err
		}
		if d != nil {
			debts = append(debts, d)
		}
	}
	return debts, nil
}

func (d *debt) read(ctx context.Context) (err error) {
	d.Redeploy = record.Redeploy{}
	d.generation, err = readRecord(ctx, d.records, record.RedeployKey(d.workspace.Name), &d.Redeploy)
	return err
}

// write stores the record, unless it changed since it was read.
func (d *debt) write(ctx context.Context) error {
	if err := writeRecord(ctx, d.records, record.RedeployKey(d.workspace.Name), &d.Redeploy, &d.generation); err != nil {
		return fmt.Errorf("recording the redeploy that %s owes: %w", d.workspace.Name, err)
	}
	return nil
}

// renew owes every service afresh. That covers all that anyone else may have
// recorded, so it may replace it.
func (d *debt) renew(ctx context.Context, owed record.Redeploy) (err error) {
	const tries = 5
	for range tries {
		if err = d.read(ctx); err != nil {
			return err
		}
		if len(d.applying) == 0 {
			d.before = d.Redeploy
		}
		d.Redeploy = owed
		if err = d.write(ctx); !errors.Is(err, store.ErrConflict) {
			break
		}
	}
	return err
}

// incur records the debt before stack is applied. A nil debt has none to record.
func (d *debt) incur(ctx context.Context, plan, stack string) error {
	if d == nil {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	err := d.renew(ctx, record.Redeploy{Owed: true, Plan: plan, Applying: stack})
	if err == nil {
		d.applying = append(d.applying, stack)
	}
	return err
}

// applyEnded dates the debt once no stack is being applied, or takes it back if
// no engine touched anything.
func (d *debt) applyEnded(ctx context.Context, stack string, untouched bool) error {
	if d == nil {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.applying = slices.DeleteFunc(d.applying, func(other string) bool { return other == stack })
	switch d.touched = d.touched || !untouched; {
	case len(d.applying) > 0:
		return d.renew(ctx, record.Redeploy{Owed: true, Plan: d.Plan, Applying: d.applying[0]})
	case !d.touched:
		d.Redeploy = d.before
		return d.write(ctx)
	default:
		d.touched = false
		return d.renew(ctx, record.Redeploy{Owed: true, Plan: d.Plan, Since: time.Now().UTC()})
	}
}

// forgetChangedTargets owes afresh the services of each target that is no longer written as it was.
func (d *debt) forgetChangedTargets() {
	settings := map[string]string{}
	for _, t := range d.workspace.Redeploy {
		if t.Name != "" {
			settings[t.Name] = digestOf(t)
		}
	}
	d.Settled = slices.DeleteFunc(d.Settled, func(r deploy.Result) bool { return settings[r.Project] != d.Settings[r.Project] })
	d.Settings = settings
}

// stillApplying tells whether the apply that incurred the debt holds its lock.
func (r *Runner) stillApplying(ctx context.Context, d *debt) (bool, error) {
	at := slices.IndexFunc(d.workspace.units, func(u *unit) bool { return u.path == d.Applying && u.backend.Type == tfstate.GCS })
	if at < 0 {
		return false, nil // runs on local state take turns in their checkout
	}
	u := d.workspace.units[at]
	lock, err := u.readLock(ctx)
	return lock != nil && r.deadClaims(ctx, u, lock) == nil, err
}
