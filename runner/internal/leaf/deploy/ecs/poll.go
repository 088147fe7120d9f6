package ecs

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// A round is one look at every service that is awaited. Sharing it makes the
// calls a tenth as many as the services, since the account's rate is limited.
type round struct {
	wanted map[*cluster][]string
	seen   map[*cluster]map[string]describedService
	done   chan struct{}
}

// join adds a service to the next round, which starts only after this call.
func (a *api) join(c *cluster, name string) *round {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.next == nil {
		a.next = &round{wanted: map[*cluster][]string{}, seen: map[*cluster]map[string]describedService{}, done: make(chan struct{})}
		time.AfterFunc(a.interval, a.poll)
	}
	if !slices.Contains(a.next.wanted[c], name) {
		a.next.wanted[c] = append(a.next.wanted[c], name)
	}
	return a.next
}

func (a *api) poll() {
	a.mu.Lock()
	r := a.next
	a.next = nil
	a.mu.Unlock()
	for c, names := range r.wanted {
		// The round serves many, so no one service's deadline may end it.
		r.seen[c] = a.describe(context.Background(), c, names)
	}
	close(r.done)
}

// A condition says what is still lacking, or "" once it holds. The service is nil if absent.
type condition func(*types.Service) (pending string, err error)

// await polls until the condition holds or fails, or ctx ends.
func (j job) await(ctx context.Context, what string, holds condition) error {
	state, lastError := "ECS has not answered yet", ""
	for {
		r := j.api.join(j.cluster, j.name)
		select {
		case <-ctx.Done():
			ending := "interrupted"
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				ending = "timed out"
			}
			return fault.Errorf("%s waiting for %s: %s%s", ending, what, state, lastError).
				Hintf("see the service's events in the ECS console, then redeploy; if it is only slow, raise redeploy.timeout")
		case <-r.done:
		}
		seen := r.seen[j.cluster][j.name]
		if errors.As(seen.err, &lastingError{}) {
			return fault.Errorf("waiting for %s: %w", what, seen.err)
		}
		if seen.err != nil {
			lastError = "; the last look failed: " + seen.err.Error()
			continue
		}
		pending, err := holds(seen.service)
		if pending == "" || err != nil {
			return err
		}
		if pending != state {
			j.progressf("%s", pending)
		}
		state, lastError = pending, ""
	}
}
