package runner

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
)

const (
	// A GCS object takes one write a second.
	firstLockPause   = time.Second
	longestLockPause = 10 * time.Second
)

// A wait is the time that one lock or lease is waited for.
type wait struct {
	*Runner
	deadline  time.Time
	next      time.Duration
	announced string
}

func (r *Runner) newWait() *wait {
	return &wait{Runner: r, deadline: time.Now().Add(r.lockTimeout), next: firstLockPause}
}

// pause sleeps, and tells whether there was time left to.
func (w *wait) pause(ctx context.Context, awaited string) (bool, error) {
	left := time.Until(w.deadline)
	if left <= 0 {
		return false, nil
	}
	if awaited != w.announced {
		w.console.Progressf("  Waiting up to %s for %s", left.Round(time.Second), awaited)
		w.announced = awaited
	}
	w.console.Status("waiting")
	select {
	case <-ctx.Done():
		return false, fmt.Errorf("waiting for %s: %w", awaited, terraform.ErrInterrupted)
	case <-time.After(min(w.next, left)):
		w.next = min(2*w.next, longestLockPause)
		return true, nil
	}
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

// shellWord keeps a branch's name text in a command that someone will paste.
func shellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

func unlockHint(branch string) string {
	return "try again when that run has ended, or raise TFRUN_LOCK_TIMEOUT; if you are sure that it is dead, run `tfrun unlock --force --branch " + shellWord(branch) + "`"
}

// whenUnlocked runs step, which takes the unit's lock, as soon as that is free,
// along with any others that it takes. tfrun does the waiting, because the gcs
// backend's own gives up early when several contend, and cannot heal a lock.
func (r *Runner) whenUnlocked(ctx context.Context, u *unit, step func() error, others ...tfstate.Backend) error {
	var keys []string
	for _, backend := range append([]tfstate.Backend{u.backend}, others...) {
		if err := u.checkMayLock(ctx, backend); err != nil {
			return err
		}
		keys = append(keys, backend.LockKey(u.workspace))
	}
	for wait := r.newWait(); ; {
		// A local lock's file outlives a killed process, so only trying tells.
		lock := r.liveLock(ctx, u, keys)
		if lock == nil || u.backend.Type == tfstate.Local {
			if err := r.underClaim(ctx, u, keys, step); !errors.Is(err, terraform.ErrLocked) {
				return err
			}
			lock = r.liveLock(ctx, u, keys)
		}
		holder := "another run"
		if lock != nil {
			holder = lock.String()
		}
		if again, err := wait.pause(ctx, "the lock held by "+holder); err != nil {
			return err
		} else if !again {
			return fault.Errorf("the state is locked by %s; gave up after %s", holder, r.lockTimeout).Hintf("%s", unlockHint(u.branch))
		}
	}
}

// liveLock returns the first of the locks that is held and cannot be healed.
// One that cannot be read counts as free: the engine then meets it, and says so.
func (r *Runner) liveLock(ctx context.Context, u *unit, keys []string) *heldLock {
	for _, key := range keys {
		if lock, _ := u.readLockAt(ctx, key); lock != nil && !r.heal(ctx, u, lock) {
			return lock
		}
	}
	return nil
}

// checkMayLock finds out whether the bucket would let the engine lock a
// state. OpenTofu 1.11, when denied, retries forever and ignores interrupts.
func (u *unit) checkMayLock(ctx context.Context, backend tfstate.Backend) error {
	if u.backend.Type != tfstate.GCS {
		return nil
	}
	return store.CheckMayWrite(ctx, u.locks, backend.LockKey(u.workspace))
}

// checkMaySave finds out whether the bucket would let an apply replace the
// state. The right to lock it does not imply that.
func (u *unit) checkMaySave(ctx context.Context) error {
	if u.backend.Type != tfstate.GCS {
		return nil
	}
	err := u.checkMayLock(ctx, u.backend)
	if err == nil {
		err = store.CheckMayWrite(ctx, u.states, u.backend.StateKey(u.workspace))
	}
	if err != nil {
		return fmt.Errorf("not started, because the new state could not be saved: %w", u.explainDenied(err))
	}
	return nil
}

// A heldLock is a state's lock, and the generation of its object.
type heldLock struct {
	tfstate.Lock
	key        string
	generation store.Generation
	// job is the one that has claimed it, if that is known.
	job int64
}

func (l *heldLock) String() string {
	if l.job != 0 {
		return fmt.Sprintf("%s, in job %d", l.Lock, l.job)
	}
	return l.Lock.String()
}

// readLock returns nil if the unit's state is not locked.
func (u *unit) readLock(ctx context.Context) (*heldLock, error) {
	return u.readLockAt(ctx, u.backend.LockKey(u.workspace))
}

func (u *unit) readLockAt(ctx context.Context, key string) (*heldLock, error) {
	object, err := u.locks.Get(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &heldLock{Lock: tfstate.ParseLock(object.Data), key: key, generation: object.Generation}, nil
}
