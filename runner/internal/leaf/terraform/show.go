package terraform

import (
	"context"
	"os"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// MaxPlanJSON is the size in bytes beyond which [Session.Show] refuses a plan.
const MaxPlanJSON = 1 << 30

// Show returns the JSON of [Session.PlanFile], secrets and all.
func (s *Session) Show(ctx context.Context) ([]byte, error) { return s.show(ctx, MaxPlanJSON) }

func (s *Session) show(ctx context.Context, limit int64) ([]byte, error) {
	// A file tells the size before any memory is spent. Having no name, it cannot
	// outlive the job.
	file, err := os.CreateTemp(s.dataDir, "show-")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := os.Remove(file.Name()); err != nil {
		return nil, err
	}
	if err := runWithoutEvents(ctx, func(ctx context.Context) error { return s.program.Show(ctx, file, s.PlanFile(), s.providersChecked) }); err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > limit {
		return nil, fault.Errorf("the plan's JSON is %d bytes, and tfrun reads at most %d MiB", info.Size(), limit>>20).
			Hintf("split the stack into smaller ones, or keep large file contents out of its resources")
	}
	raw := make([]byte, info.Size())
	if _, err := file.ReadAt(raw, 0); err != nil {
		return nil, err
	}
	return raw, nil
}
