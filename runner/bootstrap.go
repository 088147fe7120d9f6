package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/stack"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
)

// adoptVariable tells a stack that declares it to import the bucket of that name.
const adoptVariable = "adopt_state_bucket"

// BootstrapOptions are the options of [Runner.Bootstrap].
type BootstrapOptions struct {
	// Workspace is the one that manages the bucket and the accounts. It defaults to project.
	Workspace string
	// Project is the GCP project to create the bucket in. It defaults to the identity's.
	Project string
	// Location is the bucket's. It defaults to EU.
	Location string
	// Yes skips the confirmations.
	Yes bool
}

// Bootstrap breaks the circle in which CI needs a bucket and accounts that only
// an apply can make. It creates the bucket, and applies the workspace once with
// the user's own credentials. Running it again finishes what is left, if anything.
func (r *Runner) Bootstrap(ctx context.Context, o BootstrapOptions) (err error) {
	ctx, end := r.begin(ctx)
	defer end(&err)
	if r.job != nil {
		return fault.Refusef("bootstrap does not run in CI").Hintf("run it on a laptop, with your own Google credentials")
	}
	w, err := r.bootstrapWorkspace(ctx, cmp.Or(o.Workspace, "project"))
	if err != nil {
		return err
	}
	created, done, err := r.prepareBucket(ctx, w, o)
	if err != nil {
		return err
	}
	if done {
		r.console.Resultf("%s has been applied already, so there is nothing to bootstrap. Change it through a merge request.", w.Name)
		return nil
	}

	bucket := w.units[0].backend.Bucket
	if slices.ContainsFunc(w.units, func(u *unit) bool { _, declared := u.stack.Variables[adoptVariable]; return declared }) {
		r.env[stack.VarPrefix+adoptVariable] = bucket
		defer delete(r.env, stack.VarPrefix+adoptVariable)
	} else {
		r.console.Warn("no stack declares the variable "+adoptVariable+", so Terraform will not manage gs://"+bucket, "")
	}
	if _, err := r.Plan(ctx, PlanOptions{workspace: w.Name}); err != nil {
		return err
	}
	if err = r.Apply(ctx, ApplyOptions{Yes: o.Yes, bootstrap: true}); created && errors.Is(err, ErrRefused) {
		// No refusal, since something did change.
		return fault.Errorf("gs://%s was created, but %s was not applied", bucket, w.Name).Hintf("run `tfrun bootstrap` again")
	}
	return err
}

// bootstrapWorkspace refuses unless the checkout can save a plan for the workspace.
func (r *Runner) bootstrapWorkspace(ctx context.Context, name string) (*workspace, error) {
	cfg, err := r.config(r.repo.Root)
	if err != nil {
		return nil, err
	}
	workspaces, err := r.loadLongLived(r.repo.Root, cfg, toChange)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(workspaces, func(w *workspace) bool { return w.Name == name && len(w.units) > 0 })
	if at < 0 {
		return nil, fault.Errorf("there is no workspace %s with a stack", name).
			Hintf("name the one that manages the bucket with --workspace, or add it to %s", config.File)
	}
	w := workspaces[at]
	for _, u := range w.units {
		if u.broken != nil {
			return nil, u.broken
		}
		if u.backend.Type != tfstate.GCS {
			return nil, fault.Errorf("%s has no backend, so it has no bucket to create", u.path).Hintf("add `terraform { backend \"gcs\" {} }` to it")
		}
	}
	if reason, err := r.whyPreview(ctx, cfg, w.Branch, false); err != nil {
		return nil, err
	} else if reason != "" {
		return nil, fault.Refusef("bootstrap applies a commit of %s, and that is not what is checked out", w.Branch).
			Hintf("check out %s, and commit or stash your changes", w.Branch)
	}
	return w, nil
}

// prepareBucket creates the workspace's bucket unless it exists, and tells
// whether all of the workspace has been applied.
func (r *Runner) prepareBucket(ctx context.Context, w *workspace, o BootstrapOptions) (created, applied bool, err error) {
	work, err := r.openWork()
	if err != nil {
		return false, false, err
	}
	defer r.close(work)
	if err = r.connect(ctx, work, w.units[:1]); errors.Is(err, store.ErrNoBucket) {
		created, err = true, r.createBucket(ctx, w.units[0], cmp.Or(o.Project, w.config.Identity.Project), o)
	}
	if err == nil {
		err = r.connect(ctx, work, w.units)
	}
	if err != nil {
		return false, false, err
	}
	for _, u := range w.units {
		if l, err := u.readLedger(ctx); err != nil || l.Applied == nil {
			return created, false, err
		}
	}
	return created, true, nil
}

func (r *Runner) createBucket(ctx context.Context, u *unit, project string, o BootstrapOptions) error {
	name, location := u.backend.Bucket, cmp.Or(o.Location, "EU")
	if project == "" {
		return fault.Errorf("gs://%s does not exist, and there is no GCP project to create it in", name).Hintf("pass --project ID")
	}
	if !o.Yes {
		if err := r.confirm(ctx, "create, in "+project+" at "+location+", the bucket", name); err != nil {
			return err
		}
	}
	if err := store.CreateBucket(ctx, name, project, location, store.AccessFor(u.stack.Backend.Settings, r.env)); err != nil {
		return err
	}
	r.console.Progressf("Created gs://%s, private and versioned.", name)
	return nil
}
