package argocd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/internal/kube"
)

const (
	initiator = "tfrun"
	// maxRefreshes bounds the refreshes that do not show a pushed commit.
	maxRefreshes = 8
	// missingGrace is how long an Application may be missing after the last sync that could create it.
	missingGrace = 3 * time.Second
)

// A syncer takes an Application as far as a successful sync.
//
// An operation is written only over the version that was read idle. So two
// walks that meet the same child, or two jobs, never sync it at once, and the
// second finds the first one's result.
type syncer struct {
	*visit
	// before is the last successful sync as it was at first sight.
	before *deployment
	// fresh means that a refresh was asked for after the last operation.
	fresh, asked bool
	refreshes    int
	held         healthWatch
}

func (v *visit) sync(ctx context.Context) error {
	if err := v.find(ctx); err != nil {
		return err
	}
	if v.app.Metadata.DeletionTimestamp != "" {
		return fault.Errorf("%s is being deleted", v.ref).Hintf("create it again once it is gone, or take it off the list")
	}
	if v.push != nil && v.ref == v.root {
		if err := v.push.check(v.ref, v.app); err != nil {
			return err
		}
	}
	v.syncing.Add(1)
	defer v.syncing.Add(-1)
	s := &syncer{visit: v, before: v.app.lastSynced()}
	if v.order.DryRun {
		return s.preview(ctx)
	}
	return v.await(ctx, func() (string, error) { return s.step(ctx) })
}

// find reads the Application for the first time.
func (v *visit) find(ctx context.Context) error {
	for end := time.Now().Add(missingGrace); ; {
		err := v.await(ctx, func() (string, error) { return "", nil })
		if v.syncing.Load() > 0 {
			end = time.Now().Add(missingGrace)
		}
		if !errors.Is(err, kube.ErrNotFound) || v.order.DryRun || time.Now().After(end) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(missingGrace / 10):
		}
	}
}

func (s *syncer) preview(ctx context.Context) error {
	revisions, _, err := s.choose(ctx)
	if err != nil {
		return err
	}
	done, err := s.alreadySynced(ctx)
	if !done {
		s.record(revisions)
	}
	return err
}

func (s *syncer) step(ctx context.Context) (string, error) {
	app, state := s.app, s.app.Status.OperationState
	switch {
	case app.busy():
		s.fresh = false
		return s.follow(ctx)
	// Asking clears the state, so whatever is there now is ours or has overtaken it.
	case s.asked && state != nil, state.marked(s.mark) && state.Phase != "Succeeded":
		return "", s.conclude(ctx)
	case !s.fresh:
		err := s.refresh(ctx)
		s.fresh = err == nil
		return refreshPending, err
	case app.refreshing():
		return refreshPending, nil
	case app.condition("InvalidSpecError") != "":
		return "", fault.Errorf("%s is invalid: %s", s.ref, app.condition("InvalidSpecError")).Hintf("correct the Application, its project or its destination")
	}
	if pending, err := s.awaitPush(ctx); pending != "" || err != nil {
		return pending, err
	}
	done, err := s.alreadySynced(ctx)
	if err != nil {
		return "", err
	}
	if !done {
		return s.ask(ctx)
	}
	if revisions := state.SyncResult.revisions(); state.marked(s.mark) || s.before == nil || !slices.Equal(s.before.revisions(), revisions) {
		s.record(revisions)
	}
	return "", nil
}

// awaitPush refreshes again if Argo CD has not seen the commit, since it may read from a mirror.
func (s *syncer) awaitPush(ctx context.Context) (string, error) {
	if s.app.condition("ComparisonError") != "" {
		return "", nil // the sync will name the cause
	}
	seen := s.app.Status.Sync.revisions()
	if reached, err := s.push.reached(ctx, s.app, seen); reached || err != nil {
		return "", err
	}
	s.refreshes++
	if s.refreshes == maxRefreshes {
		return "", fault.Errorf("%s finds %s at %s, which does not contain %.7s", s.ref, s.push.Name, short(seen), s.push.Commit).
			Hintf("check that its repoURL is the repository that was pushed to, and that the branch was not rewritten")
	}
	return refreshPending, s.refresh(ctx)
}

// follow reports on a running operation. One that has stopped for a Rollout's pause ends the wait.
func (s *syncer) follow(ctx context.Context) (string, error) {
	state := s.app.Status.OperationState
	if state == nil || !state.FinishedAt.IsZero() && state.Phase != "Running" {
		return "the sync has yet to start", nil
	}
	pending := "syncing: " + cmp.Or(state.Message, state.Phase)
	if !state.marked(s.mark) && !s.recent() {
		return "an earlier operation is " + pending, nil
	}
	if !strings.HasPrefix(state.Message, "waiting for healthy state of argoproj.io/Rollout/") {
		return pending, nil
	}
	if reached, err := s.push.reached(ctx, s.app, state.SyncResult.revisions()); !reached {
		return pending, err
	}
	progress, pauses, err := s.held.rollouts(ctx, s.visit)
	if progress != "" || len(pauses) == 0 || err != nil {
		return cmp.Or(progress, pending), err
	}
	s.pauses = pauses
	s.record(state.SyncResult.revisions())
	return "", nil
}

// recent tells whether the last operation is a whole sync that began after the apply.
func (s *syncer) recent() bool {
	state := s.app.Status.OperationState
	return state.complete() && (state.marked(s.mark) || state.StartedAt.After(s.order.Since))
}

// alreadySynced tells whether another sync would add nothing.
func (s *syncer) alreadySynced(ctx context.Context) (bool, error) {
	app, state := s.app, s.app.Status.OperationState
	if !s.recent() || state.Phase != "Succeeded" || !slices.Equal(state.SyncResult.sources(), app.sources()) {
		return false, nil
	}
	// What was deleted since then would never become healthy by waiting.
	intact := app.Status.Sync.Status == "Synced" || app.behind() && !app.automated() && app.Status.Health.Status != "Missing"
	if !intact && !state.marked(s.mark) {
		return false, nil
	}
	return s.push.reached(ctx, app, state.SyncResult.revisions())
}

func (s *syncer) choose(ctx context.Context) (revisions []string, pinned bool, err error) {
	// A pushed value may be a child's targetRevision.
	revisions, pinned = s.app.choose(s.push != nil)
	if s.push == nil {
		return revisions, pinned, nil
	}
	revisions, err = s.push.advance(ctx, s.app, revisions)
	return revisions, false, err
}

// ask writes the operation. It never prunes: that is for the Application's own policy, which has safeguards.
func (s *syncer) ask(ctx context.Context) (string, error) {
	revisions, pinned, err := s.choose(ctx)
	if err != nil {
		return "", err
	}
	op := operation{Info: []info{s.mark}, Retry: s.app.Spec.SyncPolicy.Retry}
	op.InitiatedBy.Username, op.Sync.SyncOptions = initiator, s.app.syncOptions()
	if pinned {
		op.Info = append(op.Info, pinnedInfo())
	}
	if len(s.app.Spec.Sources) > 0 {
		op.Sync.Revisions = revisions
	} else {
		op.Sync.Revision = revisions[0]
	}
	err = s.client.Patch(ctx, s.ref, "", map[string]any{
		"metadata":  map[string]string{"resourceVersion": s.app.Metadata.ResourceVersion},
		"operation": op,
		"status":    map[string]any{"operationState": nil},
	})
	s.asked = err == nil
	if errors.Is(err, kube.ErrConflict) {
		err = nil
	}
	return "the sync has yet to start", err
}

// conclude judges the operation that has ended.
func (s *syncer) conclude(ctx context.Context) error {
	state := s.app.Status.OperationState
	revisions := state.SyncResult.revisions()
	if state.Phase != "Succeeded" {
		return fault.Errorf("the sync of %s at %s failed: %s", s.ref, short(revisions), state.cause()).
			Hintf("correct that, then redeploy; `%s` shows more", s.app.inspect())
	}
	if reached, err := s.push.reached(ctx, s.app, revisions); err != nil {
		return err
	} else if !reached {
		return fault.Errorf("%s was then synced at %s, which does not contain %.7s", s.ref, short(revisions), s.push.Commit).
			Hintf("find out who rolled it back, with `%s`, before you redeploy", s.app.inspect())
	}
	s.record(revisions)
	return nil
}

// cause adds the resources that failed, which older versions leave out of the message.
func (s *operationState) cause() string {
	causes := []string{s.Message}
	for _, r := range s.SyncResult.Resources {
		if r.Status == "SyncFailed" || r.HookPhase == "Failed" || r.HookPhase == "Error" {
			cause := r.ref().String()
			if !strings.Contains(s.Message, r.Message) {
				cause += ": " + r.Message
			}
			causes = append(causes, cause)
		}
	}
	if len(causes) == 1 {
		return s.Message
	}
	return fmt.Sprintf("%s (%s)", causes[0], strings.Join(causes[1:], "; "))
}

func (s *syncer) record(revisions []string) {
	s.changes = append(s.changes, fmt.Sprintf("sync %s at %s", s.ref.Name, short(revisions)))
	if warning := s.app.selectorWarning(); warning != "" {
		s.warnings = append(s.warnings, warning)
	}
	if why := s.app.whyRevisionsDiffer(s.before, revisions); why != "" && s.push == nil {
		s.notes = append(s.notes, s.ref.Name+" "+why)
	}
}
