package unitrun

import (
	"context"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/plan"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
)

// PlanOptions say what kind of plan to make.
type PlanOptions struct {
	Destroy bool
	NoLock  bool
	// AlwaysRead asks for the JSON even of a plan with no changes.
	AlwaysRead bool
}

// A Plan is what the engine made. One that failed may still have diagnostics and a document.
type Plan struct {
	// Document and JSON are nil for a plan with nothing in it.
	Document *plan.Document
	JSON     []byte
	// Diagnostics are not masked.
	Diagnostics []terraform.Diagnostic

	engineSeesChanges bool
	// generated are the absolute paths of the files that the apply will need.
	generated []string
}

// HasChanges believes whichever of the engine and the JSON sees a change.
func (p Plan) HasChanges() bool {
	return p.engineSeesChanges || p.Document != nil && p.Document.HasChanges()
}

// ChangesOutputs tells whether the units that read this one's outputs will see others after the apply.
func (p Plan) ChangesOutputs() bool { return p.Document != nil && p.Document.ChangesOutputs() }

// Plan makes the session's plan, in place of any that it had.
func (s *Session) Plan(ctx context.Context, o PlanOptions) (Plan, error) {
	before := s.listFiles(ctx)
	made, err := s.runPlan(ctx, o)
	switch {
	case err != nil && s.engine.HasPlanFile():
		// The error may quote a secret that only the partial plan knows of.
		made.Document, _, _ = s.readPlan(ctx)
	case err != nil:
	case o.AlwaysRead || made.engineSeesChanges || len(made.Diagnostics) > 0 || s.mayHaveWritten(before):
		s.log.Status(report.ReadingPlan)
		made.Document, made.JSON, err = s.readPlan(ctx)
	}
	made.generated = s.collectGenerated(ctx, before, made.Document)
	return made, err
}

func (s *Session) runPlan(ctx context.Context, o PlanOptions) (made Plan, err error) {
	run := func() error {
		s.log.Status(report.Planning)
		changes, out, err := s.engine.Plan(ctx, terraform.PlanMode{NoLock: o.NoLock, Destroy: o.Destroy})
		made = Plan{engineSeesChanges: changes, Diagnostics: out.Diagnostics}
		return err
	}
	if o.NoLock {
		err = run()
	} else {
		err = s.executor.Locks.WhenUnlocked(ctx, s.unit, run)
	}
	return made, err
}

func (s *Session) readPlan(ctx context.Context) (*plan.Document, []byte, error) {
	raw, err := s.engine.Show(ctx)
	if err != nil {
		return nil, nil, err
	}
	document, err := plan.Parse(raw)
	if err != nil {
		return nil, nil, err
	}
	s.executor.Masks.AddSecrets(document.Secrets...)
	return document, raw, nil
}
