package terraform

import (
	"context"
	"io"
)

// A Host has engines, and starts them. [Machine] is the real one, and the simulation has another.
type Host interface {
	// Lookup returns the engine that the PATH of env leads to.
	Lookup(ctx context.Context, name string, env map[string]string) (Engine, error)
	Open(engine Engine, o Options) (Program, error)
}

// A Program is an engine's commands in one stack's folder. Each returns only once
// the engine has ended, and the end of its context is an interrupt.
type Program interface {
	Init(ctx context.Context, backendConfig []string) error
	// Plan and Apply write the engine's -json lines to events. The closing of kill ends an apply at once.
	Plan(ctx context.Context, events io.Writer, planFile string, mode PlanMode) (changes bool, err error)
	Apply(ctx context.Context, events io.Writer, planFile string, kill <-chan struct{}) error
	Show(ctx context.Context, planJSON io.Writer, planFile string, providersChecked bool) error
	PullState(ctx context.Context, state io.Writer) error
	// Exec runs a command that a person has typed.
	Exec(ctx context.Context, c Command, streams Streams) error
}
