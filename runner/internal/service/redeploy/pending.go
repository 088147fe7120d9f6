// Package redeploy puts a workspace's services back after an apply.
//
// [Pending] is the record that a redeploy is still to be done. It is written
// before the engine runs, so no way of dying can lose it. [Targets] builds the
// targets that tfrun.yaml lists, and [Redeployer] runs them and records which
// services are done. The targets themselves are in package deploy.
package redeploy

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
	"gitlab.com/tfrun/tfrun/runner/internal/model/journal"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// A Pending is a workspace's record of its pending redeploy, if it has one.
// The methods that an apply calls do nothing on nil, and those for one stack are safe for concurrent use.
type Pending struct {
	Workspace *storage.Workspace

	entry *journal.Entry[*record.Redeploy]

	mu sync.Mutex
	// marked is set once this run's apply has written the record, and before is the record as it had been.
	marked bool
	before record.Redeploy
	// changed is set once an engine may have changed something.
	changed bool
}

// Open reads w's record. It returns nil if w redeploys nothing.
func Open(ctx context.Context, opener *storage.Opener, purpose storage.Purpose, w *layout.Workspace) (*Pending, error) {
	if len(w.Redeploy) == 0 {
		return nil, nil
	}
	for _, u := range w.Units {
		if u.Err() != nil {
			return nil, u.Err() // looking in another stack's bucket could read as "nothing is pending"
		}
	}
	opened, err := opener.Workspace(ctx, purpose, w)
	if err != nil {
		return nil, err
	}
	p := &Pending{Workspace: opened}
	if err := p.read(ctx); err != nil {
		return nil, err
	}
	return p, nil
}

// IsPending tells whether any service is still to be redeployed.
func (p *Pending) IsPending() bool { return p != nil && p.entry.Record.Pending }

// Plan is the plan whose apply last called for a redeploy.
func (p *Pending) Plan() string { return p.entry.Record.Plan }

// Done returns the services that have been redeployed since that apply.
func (p *Pending) Done() []deploy.Result {
	done := slices.Clone(p.entry.Record.Done)
	for i := range done {
		done[i].OwnWords = true // they were masked when they were stored
	}
	return done
}

func (p *Pending) read(ctx context.Context) error {
	entry, err := p.Workspace.Records().Redeploy(ctx, p.Workspace.Name)
	if err == nil {
		p.entry = entry
	}
	return err
}

// save stores the record, unless it changed since it was read.
func (p *Pending) save(ctx context.Context) error {
	if err := p.entry.Save(ctx); err != nil {
		return fmt.Errorf("recording the pending redeploy of %s: %w", p.Workspace.Name, err)
	}
	return nil
}

// restart makes every service pending. That covers all that anyone else may
// have recorded, so it may replace it.
func (p *Pending) restart(ctx context.Context, next record.Redeploy) (err error) {
	const tries = 5
	next.Pending = true
	for range tries {
		if err := p.read(ctx); err != nil {
			return err
		}
		if !p.marked {
			p.before = *p.entry.Record
		}
		p.entry.Record = &next
		if err = p.save(ctx); !errors.Is(err, store.ErrConflict) {
			break
		}
	}
	return err
}

// MarkPending records the redeploy before stack is applied. Only the first call
// writes, since Cloud Storage lets an object be written once a second.
func (p *Pending) MarkPending(ctx context.Context, plan, stack string) error {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.marked {
		return nil
	}
	err := p.restart(ctx, record.Redeploy{Plan: plan, Applying: stack})
	p.marked = err == nil
	return err
}

// NoteChange says that an engine may have changed something.
func (p *Pending) NoteChange() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.changed = true
}

// ApplyEnded is called after the last stack. It dates the record, or puts it back as it was if no engine changed anything.
func (p *Pending) ApplyEnded(ctx context.Context) error {
	switch {
	case p == nil || !p.marked:
		return nil
	case !p.changed:
		p.entry.Record = new(p.before)
		return p.save(ctx)
	}
	return p.restart(ctx, record.Redeploy{Plan: p.Plan(), Since: time.Now().UTC()})
}

// forgetChangedTargets makes the services of each target pending again if tfrun.yaml no longer has it as it was.
func (p *Pending) forgetChangedTargets() {
	settings := map[string]string{}
	for _, t := range p.Workspace.Redeploy {
		if t.Name != "" {
			settings[t.Name] = record.DigestOf(t)
		}
	}
	r := p.entry.Record
	r.Done = slices.DeleteFunc(r.Done, func(done deploy.Result) bool { return settings[done.Project] != r.Settings[done.Project] })
	r.Settings = settings
}

// markDone records the services that need nothing more. With coversAll, the
// redeploy is over unless one of the results does.
func (p *Pending) markDone(ctx context.Context, results []deploy.Result, coversAll bool) error {
	r := p.entry.Record
	r.Pending = !coversAll
	for _, result := range results {
		r.Done = slices.DeleteFunc(r.Done, func(old deploy.Result) bool { return old.Service == result.Service })
		if result.Done() {
			r.Done = append(r.Done, result)
		} else {
			r.Pending = true
		}
	}
	// A conflict means that another apply has made everything pending again.
	if err := p.save(ctx); !errors.Is(err, store.ErrConflict) {
		return err
	}
	return nil
}
