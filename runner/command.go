package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
	"gitlab.com/tfrun/tfrun/runner/internal/model/ci"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
)

// do runs one command that needs the work folder, .tfrun. The command's context
// also ends when the job's time is nearly up, or when an engine is signalled.
// The error that it returns is safe to print.
func (r *Runner) do(ctx context.Context, command func(context.Context, *wiring) error) error {
	log := r.console.Log()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if !r.stopAt.IsZero() {
		defer time.AfterFunc(time.Until(r.stopAt), func() {
			log.Warn(fault.Errorf("stopping, because the job is about to time out").Hintf("raise the job's `timeout`"))
			stop()
		}).Stop()
	}

	work, err := workdir.Open(r.repo.Root)
	if err != nil {
		return r.masks.Error(err)
	}
	defer func() {
		if err := work.Close(); err != nil {
			log.Warn(fmt.Errorf("could not tidy up: %w", err))
		}
	}()

	err = command(ctx, r.wire(work, stop))
	// A check that was cut short has not shut its gate.
	if ctx.Err() != nil && errors.Is(err, ErrRefused) && !errors.Is(err, ci.ErrNotConfirmed) {
		err = fault.Errorf("interrupted: %w", fault.Opaque(err)).Hintf("run it again")
	}
	return r.masks.Error(err)
}

// chooseBranch returns the branch that a command is for, and the checkout's configuration.
func (r *Runner) chooseBranch(ctx context.Context, layouts *layout.Loader, asked string) (string, *config.Config, error) {
	branch, err := ci.ChooseBranch(ctx, r.run, r.repo, asked)
	if err != nil {
		return "", nil, err
	}
	cfg, err := layouts.LoadConfig(r.repo.Root)
	if err != nil {
		return "", nil, err
	}
	return branch, cfg, ci.CheckMapped(ctx, r.run, cfg, branch)
}

// show prints a use case's result, if it has one, and passes its error on.
func show[T any, R interface {
	*T
	report.Result
}](console *report.Console, result R, asJSON bool, err error) error {
	if result == nil {
		return err
	}
	return errors.Join(err, console.Show(result, asJSON))
}
