// Package statelock keeps two runs from changing one state, and loses no state when a run dies.
//
// [Locks] waits for a state's lock, releases one whose job has provably ended,
// and locks whole workspaces. [Rescuer] keeps a state that the engine could not
// upload, until `tfrun recover` has put it back.
package statelock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
	"gitlab.com/tfrun/tfrun/runner/internal/model/ci"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// Locks waits for locks and heals them.
type Locks struct {
	Run ci.Run
	Log *report.Log
	// Timeout is how long one lock is waited for.
	Timeout time.Duration
	// CheckoutID tells this checkout from every other.
	CheckoutID string
}

// ParseTimeout reads TFRUN_LOCK_TIMEOUT.
func ParseTimeout(env map[string]string) (time.Duration, error) {
	setting := cmp.Or(env["TFRUN_LOCK_TIMEOUT"], "5m")
	timeout, err := time.ParseDuration(setting)
	if err != nil || timeout < 0 {
		return 0, fault.Errorf("TFRUN_LOCK_TIMEOUT is %q, which is not a length of time", setting).Hintf("write it as in 90s or 5m")
	}
	return timeout, nil
}

// UnlockHint is the remedy for a lock of the branch's that could not be had.
func UnlockHint(branch string) string {
	return "try again when that run has ended, or raise TFRUN_LOCK_TIMEOUT; " +
		"if you are sure that it has ended, run `tfrun unlock --force --branch " + report.ShellWord(branch) + "`"
}

// WhenUnlocked runs step, which locks the unit's state, as soon as that is free.
func (l *Locks) WhenUnlocked(ctx context.Context, u storage.Unit, step func() error) error {
	if err := backend.CheckMayLock(ctx, u.State); err != nil {
		return err
	}
	// Reading this kind of lock costs as much as taking it, so the step goes first.
	_, probed := u.State.(backend.LockProber)
	return l.WhenFree(ctx, u, probed, func() error { return l.withIntent(ctx, u, u.State, step, neverSure) })
}

// WhenFree runs step once the unit's state is not locked, and again whenever it gives [terraform.ErrLocked].
// With seemsFree, the first try comes before any look. A step that takes the lock must record its [Intent].
//
// tfrun does the waiting, because the gcs backend's own gives up early when
// several runs contend, and cannot heal a lock.
func (l *Locks) WhenFree(ctx context.Context, u storage.Unit, seemsFree bool, step func() error) error {
	if seemsFree {
		if err := step(); !errors.Is(err, terraform.ErrLocked) {
			return err
		}
	}
	// Any other lock's file outlives a killed process, so only trying tells whether it is held.
	_, readable := u.State.(backend.LockBreaker)
	for wait := l.newWait(l.Log.For(u)); ; {
		held := l.liveLock(ctx, u)
		if held == nil || !readable {
			if err := step(); !errors.Is(err, terraform.ErrLocked) {
				return err
			}
			held = l.liveLock(ctx, u)
		}
		again, err := wait.pause(ctx, "the lock held by "+held.String())
		if err != nil {
			return err
		}
		if !again {
			return fault.Errorf("the state is locked by %s; gave up after %s", held, l.Timeout).Hintf("%s", UnlockHint(u.Branch()))
		}
	}
}

// liveLock returns the state's lock if it is held and cannot be healed.
// One that cannot be read counts as free: the engine then meets it, and says so.
func (l *Locks) liveLock(ctx context.Context, u storage.Unit) *Held {
	held, _ := l.Heal(ctx, u, u.State)
	return held
}

const (
	// A GCS object takes one write a second.
	firstPause   = time.Second
	longestPause = 10 * time.Second
)

// A wait is the time that one lock is waited for.
type wait struct {
	log       *report.Log
	deadline  time.Time
	next      time.Duration
	announced string
}

func (l *Locks) newWait(log *report.Log) *wait {
	return &wait{log: log, deadline: time.Now().Add(l.Timeout), next: firstPause}
}

// pause sleeps, and tells whether there was time left to.
func (w *wait) pause(ctx context.Context, awaited string) (bool, error) {
	left := time.Until(w.deadline)
	if left <= 0 {
		return false, nil
	}
	if awaited != w.announced {
		w.log.Waiting(left, awaited)
		w.announced = awaited
	}
	select {
	case <-ctx.Done():
		return false, fmt.Errorf("waiting for %s: %w", awaited, terraform.ErrInterrupted)
	case <-time.After(min(w.next, left)):
		w.next = min(2*w.next, longestPause)
		return true, nil
	}
}
