package runner

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/policy"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/mask"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/plan"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

const defaultStateHint = "if those are this workspace's, set `state_workspace: default` for it in tfrun.yaml; " +
	"the keyless accounts also need that state under existing_states in global/project"

// A task is the planning of one unit, and its result.
type task struct {
	*unit
	preview bool
	// retire plans the destruction of a stack that has left the code.
	retire bool
	engine terraform.Engine
	// state is the unit's state before the run.
	state state
	// atRisk are the addresses that an unfinished apply may have created outside it.
	atRisk []string
	// unsaved says that a rescued state waits for recover.
	unsaved error
	// upstreams are the tasks of this run that it needs.
	upstreams []*task
	// book is nil where no gate applies.
	book *rulebook
	// position is its place in the whole plan. A borrowed task is another
	// parallel job's, and is previewed here only for its dependents' sake.
	position int
	borrowed bool

	// fingerprint is nil when what it reads is in doubt.
	fingerprint *record.Fingerprint
	// reason says why it is planned or, if it is unchanged, skipped.
	reason    string
	unchanged bool
	// mayRun is false when neither it nor any upstream has changed.
	mayRun bool

	// deferred says why it cannot be planned yet.
	deferred   string
	findings   []policy.Finding
	policyErr  error
	document   *plan.Document
	hasChanges bool
	said       []terraform.Diagnostic
	problems   []report.Problem
	pin        record.Pin
	err        error
}

// prepareTask readies a task that is planned whatever has changed.
func (r *Runner) prepareTask(ctx context.Context, work *workdir.Dir, t *task) error {
	if t.broken == nil {
		r.secrets.Add(t.stack.Secrets(t.workspace, r.env)...)
	}
	if err := r.equip(ctx, work, t); err != nil {
		return err
	}
	return r.inspect(ctx, work, t)
}

// equip finds the task's storage and engine.
func (r *Runner) equip(ctx context.Context, work *workdir.Dir, t *task) (err error) {
	if t.broken != nil {
		return nil //nolint:nilerr // reported as this unit's failure, not the run's
	}
	if err = r.connect(ctx, work, []*unit{t.unit}); err == nil {
		t.engine, err = r.engine(ctx, t.config, t.stack, "")
	}
	return err
}

// inspect reads the task's state and its record.
func (r *Runner) inspect(ctx context.Context, work *workdir.Dir, t *task) (err error) {
	if t.broken != nil {
		return nil //nolint:nilerr // reported as this unit's failure, not the run's
	}
	if t.state, err = r.readState(ctx, t.unit); err != nil {
		return err
	}
	if !t.state.exists() {
		if err := t.checkNoStateAtTop(ctx); err != nil {
			return err
		}
		if n := r.inDefaultWorkspace(ctx, t.unit); n > 0 {
			r.console.Warn(fmt.Sprintf("%s has no state, but the stack's default workspace has resources (%d)", t, n), defaultStateHint)
		}
	}
	// A preview may have no right to the records, and apply checks all this again.
	l, err := t.readLedger(ctx)
	if err == nil {
		t.lastRead = &l
	}
	if err == nil && l.Unfinished() {
		t.atRisk = l.Latest.AtRisk
		if err := r.checkNoRescue(ctx, work, t.unit, l.Latest); errors.Is(err, ErrRefused) && !errors.Is(err, errUnchecked) {
			t.unsaved = err
			r.console.Warn(r.tokens.Text(err.Error()), fault.Hint(err))
		}
	}
	return nil
}

// runTask fills in the task's result. A preview needs no origin.
func (r *Runner) runTask(ctx context.Context, copies *copies, origin *record.Origin, t *task) {
	doing, title := "planning", "Planning "+t.String()
	if t.preview {
		doing, title = "previewing", "Previewing "+t.String()
	}
	if t.borrowed {
		title += ", which is another share's to plan and to report"
	}
	if t.commit != "" {
		title += fmt.Sprintf(", as of commit %.8s", t.commit)
	}
	var err error
	switch {
	case t.broken != nil:
		err = t.broken
	case ctx.Err() != nil:
		err = terraform.ErrInterrupted
	case t.deferUnplanned(), t.skip():
	default:
		end := r.console.Step(title, true)
		if t.preview {
			err = r.previewUnit(ctx, copies, t)
		} else {
			err = r.saveUnit(ctx, *origin, t)
		}
		end()
	}
	deferred := t.deferFailed(err)
	if t.problems, t.err = r.conclude(doing, t.unit, t.said, err); deferred {
		t.err, t.document = nil, nil
		for i := range t.problems {
			t.problems[i].Warning = true
		}
	}
}

const (
	backendOverrideFile  = "zzz_tfrun_override.tf"
	localBackendOverride = "terraform {\n  backend \"local\" {}\n}\n"
)

// previewUnit plans without writing to the state's backend.
func (r *Runner) previewUnit(ctx context.Context, copies *copies, t *task) (err error) {
	// Opening an absent state would create it, so that case runs in a copy,
	// against an empty local state.
	if !t.state.exists() {
		if t.root, err = copies.disposable(ctx, t.root); err != nil {
			return err
		}
	}
	return r.inSession(t.unit, t.engine, t.env, func(s *session) (err error) {
		if t.state.exists() {
			err = r.initialise(ctx, s, true)
		} else if err = s.undo.Write(filepath.Join(t.dir(), backendOverrideFile), []byte(localBackendOverride), 0o600); err == nil {
			r.console.Status("initialising")
			err = s.Init(ctx, nil, t.backend.Name(t.workspace), false)
		}
		if err == nil {
			_, err = r.makePlan(ctx, s, t, terraform.PlanMode{NoLock: true, Destroy: t.retire})
		}
		return err
	})
}

// saveUnit plans under the state's lock, and stores the plan for apply.
func (r *Runner) saveUnit(ctx context.Context, origin record.Origin, t *task) error {
	l, err := t.readLedger(ctx)
	if err != nil {
		return err
	}
	// Planning creates the workspace. The record lets destroy find it even
	// after the stack has left the branch.
	if flow.IsReview(t.workspace) && l.generation == store.Absent {
		l.FirstPlan = &origin
		if err := t.writeLedger(ctx, &l); err != nil && !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
	if t.config.IsSource(t.workspace) && slices.ContainsFunc(t.upstreams, (*task).changesOutputs) {
		if err := t.amendSync(ctx, func(known *record.Sync) { known.AwaitsUpstream = true }); err != nil {
			return err
		}
	}
	return r.inSession(t.unit, t.engine, t.env, func(s *session) error {
		if err := r.initialise(ctx, s, t.state.exists()); err != nil {
			return err
		}
		made, err := r.makePlan(ctx, s, t, terraform.PlanMode{Destroy: t.retire})
		if err != nil {
			return err
		}
		r.console.Status("saving the plan")
		current, err := r.readState(ctx, t.unit) // after the plan, which may have waited for another apply
		if err != nil {
			return err
		}
		if t.policyErr != nil || slices.ContainsFunc(t.findings, func(f policy.Finding) bool { return f.Level == policy.Deny }) {
			t.fingerprint = nil // a skip would hide the denial
		}
		t.pin, err = r.savePlan(ctx, s, origin, t, made, current.Version)
		// With an upstream still to be applied, only the apply can tell.
		settled := !t.changesSomething() && !t.retire && !slices.ContainsFunc(t.upstreams, (*task).changesOutputs)
		if err == nil && settled && (!t.state.exists() || t.state.generation == current.generation) {
			r.noteInSync(ctx, t.unit, origin.Commit, t.fingerprint, current.generation)
		}
		return err
	})
}

// A madePlan is what a plan left on disk, beside its plan file.
type madePlan struct {
	// generated are the absolute paths of the files that the apply will need.
	generated []string
	// namesCheckout is set when the plan holds the checkout's absolute path.
	namesCheckout bool
	json          []byte
}

// makePlan runs the plan, and fills in the task's result.
func (r *Runner) makePlan(ctx context.Context, s *session, t *task, mode terraform.PlanMode) (made madePlan, err error) {
	before := r.takeBaseline(ctx, s)
	defer func() { made.generated = r.claimGenerated(ctx, s, before, t.document) }()

	run := func() (err error) {
		r.console.Status("planning")
		var out terraform.Output
		t.hasChanges, out, err = s.Plan(ctx, mode)
		t.said = out.Diagnostics
		return err
	}
	if mode.NoLock {
		err = run()
	} else {
		err = r.whenUnlocked(ctx, t.unit, run)
	}
	if err != nil {
		r.learnFromFailedPlan(ctx, s, t)
		return made, err
	}
	if !t.hasChanges && len(t.said) == 0 && (t.book == nil || t.book.digest == "") && !r.wroteFiles(s, before) {
		if t.book != nil {
			t.policyErr = t.book.err
		}
		return made, nil // there is nothing to show, to mask, to judge or to tidy
	}
	r.console.Status("reading the plan")
	raw, err := s.Show(ctx)
	if err != nil {
		return made, err
	}
	if t.document, err = plan.Parse(raw); err != nil {
		return made, err
	}
	r.secrets.Add(t.document.Secrets...)
	made.json, made.namesCheckout = raw, plan.Mentions(raw, t.root)
	if t.book != nil {
		r.console.Status("checking policy")
		t.findings, t.policyErr = t.book.evaluate(ctx, t.unit, raw)
	}
	return made, nil
}

// learnFromFailedPlan reads the partial plan that a failure can leave, since
// the error may quote a secret that only the plan knows of.
func (r *Runner) learnFromFailedPlan(ctx context.Context, s *session, t *task) {
	if !s.HasPlanFile() {
		return
	}
	if raw, err := s.Show(ctx); err == nil {
		if t.document, err = plan.Parse(raw); err == nil {
			r.secrets.Add(t.document.Secrets...)
		}
	}
}

func (t *task) report(secrets *mask.Masker, addressesOnly bool) report.Unit {
	u := report.Unit{Stack: t.path, Workspace: t.workspace, Preview: t.preview, Status: report.Failed, Reason: t.reason}
	u.Problems = reportable(t.problems, addressesOnly)
	if t.err != nil {
		return u
	}
	if t.deferred != "" {
		u.Status, u.Reason = report.Deferred, t.deferred
		return u
	}
	if t.unchanged {
		u.Status = report.Skipped
		return u
	}
	u.Status, u.Violations = report.NoChanges, violations(t.findings, secrets, addressesOnly)
	u.Provisional = slices.ContainsFunc(t.upstreams, (*task).changesOutputs)
	if t.document != nil {
		u.Changes = t.document.Changes(secrets, !addressesOnly)
		u.Counts = plan.Count(u.Changes)
	}
	atRisk := slices.Sorted(slices.Values(t.atRisk))
	for _, c := range u.Changes {
		if _, listed := slices.BinarySearch(atRisk, c.Address); listed && c.MakesSomething() && !c.Tainted() {
			u.AtRisk = append(u.AtRisk, c.Address)
		}
	}
	if t.unsaved != nil {
		u.Problems = append(u.Problems, report.Problem{Summary: "Applies are refused: " + t.unsaved.Error(), Hint: fault.Hint(t.unsaved)})
	}
	if t.changesSomething() {
		u.Status = report.Changes
	}
	return u
}

// changesSomething believes whichever of the engine and the JSON sees a change.
func (t *task) changesSomething() bool {
	return t.hasChanges || t.document != nil && t.document.HasChanges()
}

func (t *task) subject() record.Subject {
	return record.Subject{
		Stack: t.path, Workspace: t.workspace, Backend: t.backend, RetiredFrom: t.commit,
		Engine: record.Engine{Name: t.engine.Name, Version: t.engine.Version},
	}
}
