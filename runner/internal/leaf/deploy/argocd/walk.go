package argocd

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/internal/kube"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
)

// A batch is what the walks of one Find share.
type batch struct {
	// mark is on their operations, by which they recognise each other's.
	mark info
	// syncing counts the Applications whose sync may yet create others.
	syncing atomic.Int32
}

func newBatch() *batch { return &batch{mark: info{Name: "run", Value: rand.Text()}} }

// A walk redeploys one Application and its descendants.
type walk struct {
	client  *kube.Client
	target  string
	service deploy.Service
	order   deploy.Order
	root    kube.Ref
	// push is nil unless a commit is being delivered.
	push *Push
	*batch
	// visited holds a kube.Ref for each Application met, which ends a cycle.
	visited sync.Map
}

// A visit is the walk's work on one Application.
type visit struct {
	*walk
	ref kube.Ref
	// app is as last read.
	app *application
	report
}

// A report is what became of an Application and its descendants.
type report struct {
	changes, notes, warnings []string
	pauses                   []pause
	failures                 []error
}

// A pause waits for a person to run a command.
type pause struct{ reason, command string }

func (r *report) add(other report) {
	r.changes = append(r.changes, other.changes...)
	r.notes = append(r.notes, other.notes...)
	r.warnings = append(r.warnings, other.warnings...)
	r.pauses = append(r.pauses, other.pauses...)
	r.failures = append(r.failures, other.failures...)
}

func (t *Target) walk(ctx context.Context, s deploy.Service, o deploy.Order, name string, p *Push) deploy.Result {
	result := deploy.Result{Service: s}
	client, err := t.Connect()
	if err != nil {
		return result.Fail(err)
	}
	ctx, warnings := kube.CollectWarnings(ctx)
	w := &walk{client: client, target: t.Name, service: s, order: o, root: t.ref(name), push: p, batch: cmp.Or(t.batch, newBatch())}
	w.visited.Store(w.root, true)
	v := &visit{walk: w, ref: w.root}
	v.run(ctx)

	result.Commit, result.Changes, result.Warnings = v.commit(), v.changes, slices.Concat(v.warnings, warnings.List())
	var reasons, hints []string
	switch {
	case len(v.failures) > 0:
		result.Outcome = deploy.Failed
		for _, err := range v.failures {
			reasons, hints = append(reasons, err.Error()), append(hints, fault.Hint(err))
		}
	case len(v.pauses) > 0:
		result.Outcome = deploy.Waiting
		for _, p := range v.pauses {
			reasons, hints = append(reasons, p.reason), append(hints, p.command)
		}
	case len(v.changes) == 0:
		result.Outcome = deploy.UpToDate
	case o.DryRun:
		result.Outcome = deploy.WouldRedeploy
	default:
		result.Outcome = deploy.Redeployed
	}
	result.Reason, result.Hint = strings.Join(append(reasons, v.notes...), "; "), strings.Join(slices.Compact(hints), "; ")
	return result
}

// commit returns the first commit that was synced, or else a chart's version.
func (v *visit) commit() string {
	if v.app == nil {
		return ""
	}
	revisions, _ := v.app.choose(false)
	if state := v.app.Status.OperationState; state != nil && !v.order.DryRun {
		revisions = state.SyncResult.revisions()
	}
	return revisions[max(slices.IndexFunc(revisions, isCommit), 0)]
}

func (v *visit) run(ctx context.Context) {
	err := v.sync(ctx)
	if err == nil {
		// A parent is Healthy whatever its children are, so each is asked itself.
		v.visitChildren(ctx)
		if !v.order.DryRun && len(v.failures) == 0 && !v.app.busy() {
			err = v.awaitHealth(ctx)
		}
	}
	if err != nil {
		v.failures = append(v.failures, err)
	}
}

func (v *visit) visitChildren(ctx context.Context) {
	var children []*visit
	var running sync.WaitGroup
	for _, ref := range v.app.deployedArgo("Application") {
		ref.Namespace = cmp.Or(ref.Namespace, v.ref.Namespace)
		if _, met := v.visited.LoadOrStore(ref, true); met {
			continue
		}
		child := &visit{walk: v.walk, ref: ref}
		children = append(children, child)
		running.Go(func() { child.runUnder(ctx, v.app) })
	}
	running.Wait()
	for _, child := range children {
		v.add(child.report)
	}
}

func (v *visit) runUnder(ctx context.Context, parent *application) {
	err := v.await(ctx, func() (string, error) { return "", nil })
	missing := errors.Is(err, kube.ErrNotFound)
	switch {
	case missing && v.order.DryRun:
		v.changes = append(v.changes, fmt.Sprintf("sync %s, once %s has created it", v.ref.Name, parent.Metadata.Name))
	case missing && !parent.local(), err == nil && !parent.owns(v.app.Metadata):
		v.warnings = append(v.warnings, fmt.Sprintf("%s of %s is not in this cluster, and was not followed", v.ref, parent.Metadata.Name))
	case err != nil:
		v.failures = append(v.failures, err)
	default:
		v.run(ctx)
	}
}

// A busy controller can leave a request unanswered, and it looks again when the
// Application changes. So after this long, an annotation changes it.
const remindAfter = 10 * time.Second

// await reads the Application before each check, until nothing is pending.
func (v *visit) await(ctx context.Context, check func() (pending string, err error)) error {
	progress := func(text string) { v.order.Say(v.service, "%s", text) }
	changed := time.Now()
	return kube.Await(ctx, progress, func() (string, error) {
		app := new(application)
		if err := v.client.Get(ctx, v.ref, app); err != nil {
			return "", explain(v.ref, err)
		}
		if v.app == nil || v.app.Metadata.ResourceVersion != app.Metadata.ResourceVersion {
			changed = time.Now()
		}
		v.app = app
		pending, err := check()
		if pending != "" && err == nil && app.unanswered() && time.Since(changed) > remindAfter {
			err = v.annotate(ctx, reminderAnnotation, time.Now().UTC().Format(time.RFC3339))
		}
		if pending != "" {
			pending = v.ref.Name + ": " + pending
		}
		return pending, err
	})
}

const refreshPending = "Argo CD's controller has yet to refresh it"

// refresh has Argo CD look at git and the cluster now. It removes the annotation when it has.
func (v *visit) refresh(ctx context.Context) error {
	return v.annotate(ctx, refreshAnnotation, "normal")
}

func (v *visit) annotate(ctx context.Context, name, value string) error {
	return v.client.Patch(ctx, v.ref, "", map[string]any{"metadata": map[string]any{"annotations": map[string]string{name: value}}})
}
