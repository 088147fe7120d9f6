package unitrun

import (
	"cmp"
	"context"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/check"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/plan"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
	"gitlab.com/tfrun/tfrun/runner/internal/model/journal"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// PlanOptions say what kind of plan to make.
type PlanOptions struct {
	Destroy bool
	NoLock  bool
	Repair  record.Repair
	// AlwaysRead asks for the JSON even of a plan with no changes.
	AlwaysRead bool
	// Checks, if set, are run on the plan. Any but the built-in one need AlwaysRead.
	Checks *Checks
	// Pin asks for [Plan.From] and [Plan.Record].
	Pin bool
}

// A Plan is what the engine made. One that failed may still have diagnostics and a document.
type Plan struct {
	// Document and JSON are nil for a plan with nothing in it.
	Document *plan.Document
	JSON     []byte
	// Diagnostics are not masked.
	Diagnostics []terraform.Diagnostic
	Checks      []check.Result
	// From is the very state that the plan was made from.
	From storage.Snapshot
	// Record is the unit's as it was after the plan, which may have waited for another apply.
	Record *record.Unit

	engineSeesChanges bool
	// generated are the absolute paths of the files that the apply will need.
	generated []string
}

// HasChanges believes whichever of the engine and the JSON sees a change, unless
// the JSON shows that what the engine has counted changes nothing.
func (p Plan) HasChanges() bool {
	if p.Document.OnlyReads() {
		return false
	}
	return p.engineSeesChanges || p.Document != nil && p.Document.HasChanges()
}

// ChangesOutputs tells whether the units that read this one's outputs will see others after the apply.
func (p Plan) ChangesOutputs() bool { return p.Document != nil && p.Document.ChangesOutputs() }

// Plan makes the session's plan, in place of any that it had.
func (s *Session) Plan(ctx context.Context, o PlanOptions) (Plan, error) {
	before := s.listFiles(ctx)
	run := s.planAndRead
	if o.Pin {
		run = s.pinnedPlan
	}
	made, err := run(ctx, o, before)
	made.generated = s.collectGenerated(ctx, before, made.Document)
	if err := cmp.Or(err, checkAddresses(o.Repair, made.Document, s.job.State.State)); err != nil || o.Checks == nil {
		return made, err
	}
	made.Checks, err = s.runChecks(ctx, *o.Checks, made.JSON)
	return made, err
}

func (s *Session) planAndRead(ctx context.Context, o PlanOptions, files fileList) (Plan, error) {
	made, err := s.runPlan(ctx, o)
	return s.read(ctx, o, files, made, err)
}

// read adds the plan's JSON, if anything in it can matter. Files are those from before the plan, and err is the plan's.
func (s *Session) read(ctx context.Context, o PlanOptions, files fileList, made Plan, err error) (Plan, error) {
	switch {
	case err != nil && s.engine.HasPlanFile():
		// The error may quote a secret that only the partial plan knows of.
		made.Document, _, _ = s.readPlan(ctx)
	case err != nil:
	case o.AlwaysRead || made.engineSeesChanges || len(made.Diagnostics) > 0 || s.mayHaveWritten(files):
		s.log.Status(report.ReadingPlan)
		made.Document, made.JSON, err = s.readPlan(ctx)
	}
	return made, err
}

// pinnedPlan plans until the state is the same after the plan as before it.
// The engine does not say which state it read, and another apply can write one
// just before the engine takes its lock, or just after it lets go.
func (s *Session) pinnedPlan(ctx context.Context, o PlanOptions, files fileList) (made Plan, err error) {
	const tries = 4
	before := s.job.State
	for range tries {
		if made, err = s.runPlan(ctx, o); err != nil {
			return s.read(ctx, o, files, made, err)
		}
		var state storage.Snapshot
		var entry *journal.UnitRecord
		err = flow.Together(
			func() (err error) {
				state, err = s.unit.LoadState(ctx)
				return err
			},
			func() (err error) {
				entry, err = s.unit.Records.Read(ctx)
				return err
			},
			func() (err error) {
				made, err = s.read(ctx, o, files, made, nil)
				return err
			},
		)
		if err != nil {
			return made, err
		}
		made.From, made.Record = state, entry.Record
		if plansAlike(before, made.From) {
			return made, nil
		}
		s.log.StateMoved()
		before = made.From
	}
	return made, fault.Errorf("the state changed during each of %d plans", tries).Hintf("plan again when the other runs have ended")
}

// plansAlike tells whether the engine must have seen the later state, given that it ran between the two.
func plansAlike(before, after storage.Snapshot) bool {
	justCreated := !before.Exists() && !after.MayHoldResources() && len(after.Outputs) == 0
	return before.Revision == after.Revision || justCreated
}

func (s *Session) runPlan(ctx context.Context, o PlanOptions) (made Plan, err error) {
	run := func() error {
		s.log.Status(report.Planning)
		mode := terraform.PlanMode{NoLock: o.NoLock, Destroy: o.Destroy, Targets: o.Repair.Targets, Replace: o.Repair.Replace, RefreshOnly: o.Repair.RefreshOnly}
		changes, out, err := s.engine.Plan(ctx, mode)
		made = Plan{engineSeesChanges: changes, Diagnostics: out.Diagnostics}
		return err
	}
	if o.NoLock {
		err = run()
	} else {
		err = s.planWhenFree(ctx, run)
	}
	return made, err
}

func (s *Session) planWhenFree(ctx context.Context, plan func() error) error {
	if s.job.Engine.HangsOnDeniedLock() {
		if err := backend.CheckMayLock(ctx, s.unit.State); err != nil {
			return err
		}
	}
	locks := s.executor.Locks
	return locks.WhenFree(ctx, s.unit, s.job.SeemsUnlocked, func() error { return locks.WithPlanIntent(ctx, s.unit, plan) })
}

func (s *Session) readPlan(ctx context.Context) (*plan.Document, []byte, error) {
	raw, err := s.engine.Show(ctx)
	if err != nil {
		return nil, nil, err
	}
	raw = s.asSeenFromCheckout(raw)
	document, err := plan.Parse(raw)
	if err != nil {
		return nil, nil, err
	}
	s.executor.Masks.AddSecrets(document.Secrets...)
	return document, raw, nil
}
