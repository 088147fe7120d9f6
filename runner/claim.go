package runner

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
)

const (
	// A run that is stopping renews its claim this often, and counts as alive this long.
	stoppingEvery = 2 * time.Second
	stoppingLasts = 15 * time.Second
)

type claim struct {
	record.Claim
	key        string
	generation store.Generation
}

// made tells whether the lock bears the claim's name, and came after it.
func (c *claim) made(lock *heldLock) bool {
	return c.Who == lock.Who && slices.Contains(c.Locks, lock.key) && !lock.Created.Before(c.Since) &&
		(c.Left == 0 || c.Left == int64(lock.generation))
}

// underClaim runs step, having first recorded that this run is about to lock.
// The claim stays behind exactly when a lock of ours may.
func (r *Runner) underClaim(ctx context.Context, u *unit, keys []string, step func() error) error {
	if u.backend.Type != tfstate.GCS {
		return step()
	}
	c := claim{Claim: record.Claim{Holder: r.holder(), Who: terraform.Who(), Locks: keys}, key: record.ClaimsPrefix(u.workspace) + rand.Text() + ".json"}
	if err := writeRecord(ctx, u.records, c.key, &c.Claim, &c.generation); err != nil {
		return fmt.Errorf("recording who locks the state: %w", err)
	}
	stop := c.renewWhileStopping(ctx, u)
	err := step()
	stop()

	ctx = context.WithoutCancel(ctx)
	for _, key := range keys {
		// Even an engine that says "locked" may have met its own lock, whose reply was lost.
		if lock, readErr := u.readLockAt(ctx, key); readErr != nil {
			return err
		} else if lock != nil && c.made(lock) {
			c.Left = int64(lock.generation)
			_ = writeRecord(ctx, u.records, c.key, &c.Claim, &c.generation) // this only narrows the claim
			return err
		}
	}
	_ = u.records.Delete(ctx, c.key, c.generation) // a claim with no lock is only litter
	return err
}

// renewWhileStopping shows, from the moment that ctx ends, that this run is
// still alive. The returned function ends that.
func (c *claim) renewWhileStopping(ctx context.Context, u *unit) (stop func()) {
	stepCtx, stepEnded := context.WithCancel(context.WithoutCancel(ctx))
	var renewing sync.WaitGroup
	renewing.Go(func() {
		select {
		case <-stepCtx.Done():
		case <-ctx.Done():
		}
		for stepCtx.Err() == nil {
			c.Stopping = time.Now().UTC()
			_ = writeRecord(context.WithoutCancel(ctx), u.records, c.key, &c.Claim, &c.generation) // tried again in a moment
			select {
			case <-stepCtx.Done():
			case <-time.After(stoppingEvery):
			}
		}
	})
	return func() {
		stepEnded()
		renewing.Wait()
	}
}

// claimsOn returns the workspace's claims that name the lock's key.
func (u *unit) claimsOn(ctx context.Context, lock *heldLock) ([]claim, error) {
	entries, err := u.records.List(ctx, record.ClaimsPrefix(u.workspace))
	var claims []claim
	for _, entry := range entries {
		c := claim{key: entry.Key}
		if c.generation, err = readRecord(ctx, u.records, c.key, &c.Claim); err != nil {
			return nil, err
		}
		if slices.Contains(c.Locks, lock.key) {
			claims = append(claims, c)
		}
	}
	return claims, err
}

// deadClaims returns the proof that the lock is that of a job that has ended,
// or nil. It is a claim under the lock's name, made before the lock and never
// withdrawn, by a job that ended after it. Runs on one host share a name, so
// every such claim must be of a job that has ended.
func (r *Runner) deadClaims(ctx context.Context, u *unit, lock *heldLock) []claim {
	if u.backend.Type != tfstate.GCS {
		return nil
	}
	claims, err := u.claimsOn(ctx, lock)
	if err != nil {
		r.console.Warn("cannot tell whose the lock is: "+r.tokens.Text(err.Error()), "")
		return nil
	}
	var proof []claim
	for _, c := range claims {
		if !c.made(lock) {
			continue
		}
		ended := r.jobEnded(ctx, c.Holder)
		if ended.IsZero() || time.Since(c.Stopping) < stoppingLasts {
			lock.job = c.Job
			return nil
		}
		if !lock.Created.After(ended) {
			proof = append(proof, c)
		}
	}
	return proof
}

// heal releases the lock if it is provably dead, and tells whether it did.
func (r *Runner) heal(ctx context.Context, u *unit, lock *heldLock) bool {
	proof := r.deadClaims(ctx, u, lock)
	if proof == nil {
		return false
	}
	err := r.releaseLock(ctx, u, lock, proof, false, fmt.Sprintf("job %d had ended", proof[0].Job))
	if err != nil {
		r.console.Warn(r.tokens.Text(err.Error()), "")
	}
	return err == nil
}

// releaseLock deletes the very generation that was examined, and its claims.
func (r *Runner) releaseLock(ctx context.Context, u *unit, lock *heldLock, claims []claim, forced bool, why string) error {
	if err := u.locks.Delete(ctx, lock.key, lock.generation); err != nil {
		return fmt.Errorf("releasing the lock of %s: %w", u, err)
	}
	r.console.Progressf("  Released the lock of %s, held by %s: %s.", u, lock.Lock, why)
	for _, c := range claims {
		_ = u.records.Delete(ctx, c.key, c.generation) // a claim with no lock is only litter
	}
	event := r.newEvent(ctx, "unlock", u.workspace, u.path)
	event.Override, event.Detail = forced, fmt.Sprintf("held by %s: %s", lock.Lock, why)
	r.endEvent(ctx, u.records, event, nil)
	return nil
}
