package argocd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/internal/kube"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/rollout"
)

// settling is how long Degraded or Suspended must last to be believed. An
// autoscaler is Degraded until its first metrics, and a short pause ends by itself.
const settling = 15 * time.Second

// cacheLag is how long Healthy must last while the Application is not Synced.
// Argo CD 3.4 leaves a resource that it has not yet seen out of the health.
const cacheLag = 3 * time.Second

// A healthWatch remembers since when an Application has had its health.
type healthWatch struct {
	status string
	since  time.Time
	// followed holds a watch for each of its Rollouts.
	followed map[kube.Ref]*rollout.Watch
	// unreadable means that it has a Rollout of which only this health shows.
	unreadable bool
}

// observe returns the Application's health, and whether it has lasted.
func (h *healthWatch) observe(app *application) (status string, lasting bool) {
	status = app.health()
	if status != h.status {
		h.status, h.since = status, time.Now()
	}
	return status, time.Since(h.since) >= settling
}

// health is the Application's, less the resources that only a later revision has.
func (a *application) health() string {
	status := cmp.Or(a.Status.Health.Status, "Unknown")
	itemised := slices.ContainsFunc(a.Status.Resources, func(r resource) bool { return r.Health.Status != "" })
	if status != "Missing" || !itemised {
		return status
	}
	ranks := []string{"Healthy", "Suspended", "Progressing", "Missing", "Degraded", "Unknown"}
	worst := 0
	for _, r := range a.deployed() {
		worst = max(worst, slices.Index(ranks, r.Health.Status))
	}
	return ranks[worst]
}

// unhealthy names what has the given health, as far as Argo CD tells.
func (a *application) unhealthy(status string) string {
	var causes []string
	for _, r := range a.deployed() {
		if r.Health.Status == status {
			causes = append(causes, strings.TrimSuffix(r.ref().String()+": "+r.Health.Message, ": "))
		}
	}
	if cause := cmp.Or(strings.Join(causes, "; "), a.Status.Health.Message, a.condition("ComparisonError")); cause != "" {
		return status + " (" + cause + ")"
	}
	return status
}

func (v *visit) awaitHealth(ctx context.Context) error {
	var watch healthWatch
	fresh, rechecked := false, false
	return v.await(ctx, func() (string, error) {
		app, state := v.app, v.app.Status.OperationState
		// Argo CD's times are whole seconds, so only a refresh proves that the health is from after the sync.
		if !fresh {
			err := v.refresh(ctx)
			fresh = err == nil
			return refreshPending, err
		}
		if app.refreshing() || state != nil && app.Status.ReconciledAt.Before(state.FinishedAt) {
			return refreshPending, nil
		}
		progress, pauses, err := watch.rollouts(ctx, v)
		if progress != "" || err != nil {
			return progress, err
		}
		switch status, lasting := watch.observe(app); {
		case status == "Healthy" && (app.Status.Sync.Status != "Synced" || watch.unreadable) && time.Since(watch.since) < cacheLag:
			return "confirming that it is Healthy", nil
		case status == "Healthy" && watch.unreadable && !rechecked:
			// The first refresh may have met a Rollout that still had its last revision's phase.
			err := v.refresh(ctx)
			rechecked = err == nil
			return refreshPending, err
		case status == "Healthy", status == "Suspended" && len(pauses)+len(v.pauses) > 0:
			v.pauses = append(v.pauses, pauses...)
			return "", nil
		case status == "Suspended" && lasting:
			v.pauses = append(v.pauses, pause{fmt.Sprintf("%s is %s until a person resumes it", v.ref.Name, app.unhealthy(status)), app.inspect()})
			return "", nil
		case status == "Degraded" && lasting:
			return "", fault.Errorf("%s is %s", v.ref, app.unhealthy(status)).Hintf("find the cause with `%s`, correct it, then redeploy", app.inspect())
		default:
			return app.unhealthy(status), nil
		}
	})
}
