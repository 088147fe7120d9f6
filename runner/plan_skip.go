package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// assess fingerprints each task, and finds whether it needs a plan. It goes by
// the records and never by git, since a change that nobody applied is still a
// change. Whatever it cannot find out is a reason to plan.
func (r *Runner) assess(ctx context.Context, work *workdir.Dir, tasks []*task, all bool) {
	tasks = slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return t.broken != nil })
	states, listErr := listStates(ctx, unitsOf(tasks))
	outputs := &outputReader{Runner: r, work: work}
	_ = forEach(tasks, func(t *task) (err error) {
		t.fingerprint, err = outputs.fingerprint(ctx, t)
		switch {
		case all:
			t.reason = "--all was given"
			return nil
		case err == nil && listErr != nil:
			err = listErr
		case err == nil && states[t.unit].locked:
			t.reason = "its state is locked" // by a run that may change it, or by a dead job, whose lock a plan releases
		case err == nil:
			err = t.compare(ctx, states[t.unit].generation)
		}
		if err != nil {
			t.reason = "in doubt: " + r.tokens.Text(err.Error())
		}
		return nil
	})
}

// compare sets the task's reason, and marks it if nothing has changed.
func (t *task) compare(ctx context.Context, current store.Generation) error {
	var known record.Sync
	if _, err := readRecord(ctx, t.records, record.SyncKey(t.workspace, t.path), &known); err != nil {
		return err
	}
	was, now := known.Fingerprint, t.fingerprint
	if was == nil || len(known.Commits) == 0 || current == store.Absent {
		t.reason = "it is not known to be in sync"
		return nil
	}
	var changed []string
	for _, part := range []struct {
		name    string
		differs bool
	}{
		{"its files", was.Files != now.Files || was.Managed != now.Managed},
		{"its variables from the environment", was.Variables != now.Variables},
		{"the engine", was.Engine != now.Engine},
		{"an upstream's outputs", was.Upstreams != now.Upstreams},
		{"the rules", was.Rules != now.Rules},
		{"its state", was.Backend != now.Backend || known.State != int64(current)},
	} {
		if part.differs {
			changed = append(changed, part.name)
		}
	}
	if len(changed) > 0 {
		t.reason = strings.Join(changed, " and ") + " changed"
		return nil
	}
	l, err := t.readLedger(ctx)
	switch {
	case err != nil:
		return err
	case l.Unfinished() || l.Retired() || known.AwaitsUpstream:
		t.reason = "its last plan or apply did not leave it in sync"
	default:
		t.unchanged, t.lastRead = true, &l
		t.reason = fmt.Sprintf("nothing that it reads has changed since commit %.8s", known.Commits[0])
		t.pin = record.Pin{Subject: t.subject(), Follows: l.LatestPlan(), Unchanged: int64(current)}
	}
	return nil
}

// skip tells, once the task's upstreams have been planned, whether it can be left out.
func (t *task) skip() bool {
	if at := slices.IndexFunc(t.upstreams, (*task).changesOutputs); t.unchanged && at >= 0 {
		t.unchanged, t.reason = false, t.upstreams[at].String()+" changes outputs"
	}
	return t.unchanged
}

// noteReviewPlanned leaves a trace of a review's plan that skipped a unit, since
// gc takes a recent plan to mean that the branch is in use.
func (p *planning) noteReviewPlanned(ctx context.Context) error {
	at := slices.IndexFunc(p.tasks, func(t *task) bool { return t.unchanged && !t.preview && flow.IsReview(t.workspace) })
	if at < 0 || p.job == nil {
		return nil
	}
	t, absent := p.tasks[at], store.Absent
	return writeRecord(ctx, t.records, record.SkipKey(t.workspace, p.origin.Plan), &record.Manifest{Origin: p.origin, Units: []record.Pin{t.pin}}, &absent)
}
