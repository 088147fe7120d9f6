package runner

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// stopTime returns when to start stopping, so that the engine has saved and
// the artifacts are uploaded before GitLab kills the job. It is zero outside CI.
func stopTime(env map[string]string) (time.Time, error) {
	seconds, timeoutErr := strconv.Atoi(env["CI_JOB_TIMEOUT"])
	started, startErr := time.Parse(time.RFC3339, env["CI_JOB_STARTED_AT"])
	if startErr != nil {
		started = time.Now()
	}
	timeout := time.Duration(seconds) * time.Second
	setting := cmp.Or(env["TFRUN_STOP_MARGIN"], min(5*time.Minute, timeout/4).String())
	margin, err := time.ParseDuration(setting)
	switch {
	case err != nil || margin < 0:
		return time.Time{}, fault.Errorf("TFRUN_STOP_MARGIN is %q, which is not a length of time", setting).Hintf("write it as in 10m")
	case timeoutErr == nil && seconds > 0:
		return started.Add(timeout - margin), nil
	}
	return time.Time{}, nil
}

// begin starts a command. Its context also ends when the job's time is nearly
// up, or the engine is signalled. The returned function ends the command, and
// makes its error safe to print.
func (r *Runner) begin(ctx context.Context) (context.Context, func(*error)) {
	outer := r.stop
	r.trees.Clear()
	ctx, stop := context.WithCancel(ctx)
	r.stop = stop
	stopTimer := func() bool { return false }
	if !r.stopAt.IsZero() {
		stopTimer = time.AfterFunc(time.Until(r.stopAt), func() {
			r.console.Warn("stopping, because the job is about to time out", "raise the job's `timeout`")
			stop()
		}).Stop
	}
	return ctx, func(err *error) {
		// A check that was cut short has not shut its gate.
		if ctx.Err() != nil && errors.Is(*err, ErrRefused) && !errors.Is(*err, errNotConfirmed) {
			*err = fault.Errorf("interrupted: %s", (*err).Error()).Hintf("run it again")
		}
		stopTimer()
		stop()
		r.stop, *err = outer, r.masked(*err)
	}
}
