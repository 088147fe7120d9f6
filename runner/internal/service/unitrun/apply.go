package unitrun

import (
	"context"
	"fmt"
	"strings"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
	"gitlab.com/tfrun/tfrun/runner/internal/service/statelock"
)

// Applied is what the engine did in an apply, whether or not that failed.
type Applied struct {
	terraform.Output
	// State is the one that it left.
	State storage.Snapshot
}

// Apply applies the session's plan. The caller must do so under a [statelock.Intent].
// A state that the engine cannot upload is rescued.
func (s *Session) Apply(ctx context.Context) (Applied, error) {
	s.log.Status(report.Applying)
	began := time.Now()
	out, err := s.engine.Apply(ctx)
	ctx = context.WithoutCancel(ctx)
	if err != nil {
		out.MayBeLocked = true // even if the rescue makes a success of it
		failed := statelock.FailedApply{Base: s.job.State.Version, Began: began, Printed: out.DumpedState, Err: err}
		err = s.executor.Rescuer.Rescue(ctx, s.unit, failed)
	}

	// The new state tells which of the things that provisioners printed are secret.
	state, readErr := s.unit.LoadState(ctx)
	if readErr != nil {
		s.log.Warn(fmt.Errorf("could not read the new state: %w", readErr))
		out.Began = true
	}
	if readErr == nil && !s.unit.Config().AddressesOnly {
		s.logProvisioned(out.Provisioned)
	}
	return Applied{Output: out, State: state}, err
}

// logProvisioned keeps each resource's lines together. Provisioners run side by
// side, so another's line may have come between two halves of a secret.
func (s *Session) logProvisioned(events []terraform.Event) {
	var addresses []string
	lines := map[string][]string{}
	for _, event := range events {
		if lines[event.Address] == nil {
			addresses = append(addresses, event.Address)
		}
		lines[event.Address] = append(lines[event.Address], event.Text)
	}
	for _, address := range addresses {
		s.log.Provisioned(address, strings.Join(lines[address], "\n"))
	}
}
