package kube

import (
	"context"
	"errors"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

const (
	firstPoll, slowestPoll = 100 * time.Millisecond, 2 * time.Second
	// longestOutage is how long the API may keep failing before a wait is given up.
	longestOutage = 2 * time.Minute
)

// Await calls check until nothing is pending or it fails, and passes each new
// pending text to say, unless that is nil. [Transient] errors are ridden out.
// If ctx ends first, the error says what was pending.
func Await(ctx context.Context, progress func(string), check func() (pending string, err error)) error {
	last, answered := "", time.Now()
	var outage error
	for pause := firstPoll; ; pause = min(pause*3/2, slowestPoll) {
		pending, err := check()
		switch {
		case err == nil && pending == "":
			return nil
		case err == nil:
			if progress != nil && pending != last {
				progress(pending)
			}
			last, answered, outage = pending, time.Now(), nil
		case ctx.Err() != nil:
		case Transient(err) && time.Since(answered) < longestOutage:
			outage = err
		default:
			return err
		}
		if !sleep(ctx, pause) {
			return ended(ctx, last, outage)
		}
	}
}

func ended(ctx context.Context, pending string, outage error) error {
	how := "interrupted"
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		how = "timed out"
	}
	if pending == "" {
		pending = "the cluster had not answered"
	}
	if outage != nil {
		return fault.Errorf("%s while waiting: %s; then %w", how, pending, outage)
	}
	return fault.Errorf("%s while waiting: %s", how, pending).
		Hintf("the cluster carries on by itself; remove the cause or allow more time, then run this again")
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
