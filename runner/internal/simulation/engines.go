package simulation

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
	"gitlab.com/tfrun/tfrun/runner/internal/simulation/code"
	"gitlab.com/tfrun/tfrun/runner/internal/simulation/engine"
)

// An engineHost gives a job its engines, simulated or real.
type engineHost struct{ job *job }

func (h engineHost) Lookup(ctx context.Context, name string, env map[string]string) (terraform.Engine, error) {
	if h.job.world.real != nil {
		return terraform.Machine{}.Lookup(ctx, name, env)
	}
	return terraform.Engine{Name: name, Version: engine.Version}, nil
}

func (h engineHost) Open(e terraform.Engine, o terraform.Options) (_ terraform.Program, err error) {
	j := h.job
	watched := &watchedEngine{job: j, options: o}
	if programs := j.world.real; programs != nil {
		watched.program, err = programs.open(j, e, o)
		return watched, err
	}
	watched.program = engine.New(engine.Surroundings{
		Bucket: engineBucket{connection{job: j, ofEngine: true}, watched}, Wait: j.waitForCreate, SavesMidway: !j.world.WholeEngineCalls,
		NewID: j.world.newID,
	}, o)
	return watched, nil
}

// waitForCreate is the time in which an object exists, and the engine has not heard so.
func (j *job) waitForCreate() error {
	switch {
	case j.fault.Kind == engineDies:
		return engine.ErrKilled
	case j.fault.Kind == createsFail:
		return engine.ErrCreateFailed
	case j.world.WholeEngineCalls:
		return nil
	}
	return j.step("the engine's create", createCall)
}

// An engineBucket is the bucket as the simulated engine reaches it.
type engineBucket struct {
	connection
	engine *watchedEngine
}

func (b engineBucket) Put(ctx context.Context, key string, data []byte, expected store.Revision) (store.Revision, error) {
	if b.engine.applying && b.job.fault.Kind == saveDenied && path.Ext(key) == ".tfstate" {
		return store.Absent, fmt.Errorf("googleapi: Error 403: %w", store.ErrDenied)
	}
	return b.connection.Put(ctx, key, data, expected)
}

// A watchedEngine takes turns with the other jobs, and tells the model what it does.
type watchedEngine struct {
	program  terraform.Program
	job      *job
	options  terraform.Options
	applying bool
}

func (e *watchedEngine) inTurn(ctx context.Context, command string, run func() error, kinds ...CallKind) error {
	name := command + " of " + filepath.Base(e.options.Dir)
	startKinds, endKinds := slices.Concat(kinds, []CallKind{engineStart}), []CallKind{engineEnd}
	if command != "init" {
		startKinds, endKinds = append(startKinds, lockingEngine), append(endKinds, lockingEngine)
	}
	if err := e.job.step("the "+name, startKinds...); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return terraform.ErrInterrupted
	}
	err := run()
	if killedErr := e.job.step("the end of the "+name, endKinds...); killedErr != nil {
		return killedErr
	}
	return err
}

func (e *watchedEngine) Init(ctx context.Context, backendConfig []string) error {
	return e.inTurn(ctx, "init", func() error { return e.program.Init(ctx, backendConfig) })
}

func (e *watchedEngine) Plan(ctx context.Context, events io.Writer, planFile string, mode terraform.PlanMode) (changes bool, err error) {
	err = e.inTurn(ctx, "plan", func() (err error) {
		changes, err = e.program.Plan(ctx, events, planFile, mode)
		return err
	})
	return changes, err
}

func (e *watchedEngine) Show(ctx context.Context, planJSON io.Writer, planFile string, providersChecked bool) error {
	return e.program.Show(ctx, planJSON, planFile, providersChecked)
}

func (e *watchedEngine) PullState(ctx context.Context, state io.Writer) error {
	return e.program.PullState(ctx, state)
}

func (e *watchedEngine) Exec(ctx context.Context, c terraform.Command, streams terraform.Streams) error {
	return e.program.Exec(ctx, c, streams)
}

func (e *watchedEngine) Apply(ctx context.Context, events io.Writer, planFile string, kill <-chan struct{}) error {
	return e.inTurn(ctx, "apply", func() error {
		plan, err := os.ReadFile(planFile)
		if err != nil {
			return err
		}
		workspace, err := os.ReadFile(filepath.Join(e.options.DataDir, "environment"))
		if err != nil {
			return err
		}
		if e.job.fault.ofEngine() {
			e.job.world.strike(e.job, e.job.fault.Kind, "in the apply of "+filepath.Base(e.options.Dir))
		}
		e.applying = true
		run := &applyRun{job: e.job, unit: unitName{string(workspace), code.RoleOf(e.options.Dir)}, plan: sha256.Sum256(plan)}
		return e.program.Apply(ctx, io.MultiWriter(events, &eventReader{run: run}), planFile, kill)
	}, applyStart)
}

// An eventReader passes an apply's events on to the model.
type eventReader struct {
	run     *applyRun
	pending []byte
}

func (r *eventReader) Write(p []byte) (int, error) {
	r.pending = append(r.pending, p...)
	for {
		line, rest, complete := bytes.Cut(r.pending, []byte("\n"))
		if !complete {
			return len(p), nil
		}
		r.pending = rest
		var event engine.Event
		if json.Unmarshal(line, &event) == nil && !r.run.job.dead.Load() {
			r.run.job.world.model.engineSaid(r.run, event)
		}
	}
}
