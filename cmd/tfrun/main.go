// Command tfrun runs Terraform for repositories with environment branches. It
// plans, posts the plan to the merge request, and applies exactly that plan.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"gitlab.com/tfrun/tfrun/runner"
)

const (
	exitDone    = 0
	exitFailed  = 1
	exitChanges = 2
	exitRefused = 3
)

// errChanges is how --detailed-exitcode asks for its exit code.
var errChanges = errors.New("there are changes")

func withDetail(err error, changes bool) error {
	if err == nil && changes {
		return errChanges
	}
	return err
}

func main() {
	// The signals stay caught to the end. A second one would otherwise kill
	// tfrun, and with it a Terraform that is still saving its state.
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// Caught, so that writing to a closed pipe is an error and not the end.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	logs := newLogging(os.Args[1:])
	err := newApp(logs).RunContext(ctx, os.Args)
	os.Exit(finish(err, logs.logger(os.Stderr), os.Stderr))
}

// finish prints err with its hint, and returns the exit code.
func finish(err error, log *slog.Logger, stderr io.Writer) int {
	code, hint := exitCode(err), runner.Hint(err)
	switch failed := code == exitFailed || code == exitRefused; {
	case log != nil && failed:
		log.Error(err.Error(), "hint", hint, "exit_code", code)
	case log != nil:
		log.Info("done", "exit_code", code)
	case failed:
		fmt.Fprintf(stderr, "tfrun: %v\n", err)
		if hint != "" {
			fmt.Fprintf(stderr, "hint: %s\n", hint)
		}
	}
	return code
}

func exitCode(err error) int {
	switch {
	case err == nil:
		return exitDone
	case errors.Is(err, errChanges):
		return exitChanges
	case errors.Is(err, runner.ErrRefused):
		return exitRefused
	}
	return exitFailed
}
