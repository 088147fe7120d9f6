package runner

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/adopt"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/identity"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/stack"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
	"gitlab.com/tfrun/tfrun/templates"
)

// InitOptions are the options of [Runner.Init].
type InitOptions struct {
	// Bucket is for the stacks that declare none. It defaults to TFRUN_BUCKET.
	Bucket string
	// Image is the jobs' image. It defaults to the CI/CD variable TFRUN_IMAGE.
	Image string
	// Component is the CI component's address. With none, the repository gets a copy.
	Component string
}

// Init writes tfrun.yaml and the pipeline for an existing repository, so that
// every stack keeps the state that it has. It overwrites nothing.
func (r *Runner) Init(ctx context.Context, o InitOptions) (err error) {
	ctx, end := r.begin(ctx)
	defer end(&err)
	if _, err := os.Lstat(filepath.Join(r.repo.Root, config.File)); err == nil {
		r.console.Resultf("Kept %s.", config.File)
	} else if err := r.writeConfig(ctx, cmp.Or(o.Bucket, r.env["TFRUN_BUCKET"])); err != nil {
		return err
	}
	cfg, err := r.config(r.repo.Root)
	if err != nil {
		return err
	}
	if o.Component == "" {
		if _, err := r.create(adopt.TemplateFile, templates.Component); err != nil {
			return err
		}
	}
	pipeline := adopt.Pipeline(cfg.Branches(), o.Component, cmp.Or(o.Image, "$TFRUN_IMAGE"))
	if present, err := r.create(gitlab.PipelineFile, pipeline); err != nil {
		return err
	} else if !strings.Contains(present, "long-lived-branches") {
		r.console.Resultf("Merge these lines into it. If it lists its own stages, set the inputs plan-stage and apply-stage too.")
		r.console.Resultf("These workflow rules admit no other pipeline, so add a rule for any tag or branch that your own jobs need.")
		r.console.Document([]byte("\n" + pipeline + "\n"))
	}

	var found findings
	r.checkOffline(ctx, &found)
	r.console.Findings(found)
	for _, branch := range cfg.Branches() {
		if r.repo.KnownTip(ctx, branch) == "" {
			r.console.Resultf("There is no branch %s yet. Create it, and protect it.", branch)
		}
	}
	r.console.Resultf("Next: read %s, and run `tfrun doctor` to see that each stack finds its state.", config.File)
	return nil
}

// create writes a file unless there is one, and returns what the file now holds.
func (r *Runner) create(name, text string) (string, error) {
	target := filepath.Join(r.repo.Root, name)
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return "", err
	}
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		r.console.Resultf("Kept %s.", name)
		present, _ := os.ReadFile(target) // a broken link holds nothing
		return string(present), nil
	} else if err != nil {
		return "", err
	}
	_, err = file.WriteString(text)
	r.console.Resultf("Wrote %s.", name)
	return text, errors.Join(err, file.Close())
}

func (r *Runner) writeConfig(ctx context.Context, bucket string) error {
	// This also rejects a bad bucket name, and a misnamed file that we would hide.
	cfg, err := config.Load(r.repo.Root, config.Overrides{Bucket: bucket, Engine: r.env["TFRUN_ENGINE"]})
	if err != nil {
		return err
	}
	stacks, err := r.rootModules(cfg.Engine == config.Tofu)
	if err != nil {
		return err
	}
	var engine string
	if pin, _ := stacks[0].PinnedVersion(".opentofu-version"); cfg.Engine == config.Tofu || pin != "" {
		engine = config.Tofu
	}
	described, err := r.describeStacks(ctx, stacks, bucket)
	if err != nil {
		return err
	}
	mainBranch := cmp.Or(r.defaultBranch(ctx), append(r.repo.KnownBranches(ctx, "master", "main"), r.repo.Branch(ctx))[0], "master")
	stagingBranch := append(r.repo.KnownBranches(ctx, "staging", "stage", "develop"), "staging")[0]
	if mainBranch == stagingBranch {
		mainBranch = append(r.repo.KnownBranches(ctx, "master", "main"), "master")[0] // work starts from staging here
	}
	layout := adopt.Arrange(described, mainBranch, stagingBranch)
	if len(layout.Workspaces) == 0 {
		return fault.Errorf("no stack looks like production's or staging's").Hintf("write %s by hand, then run `tfrun init` again", config.File)
	}
	for _, state := range layout.Unplaced {
		r.console.Warn("no workspace takes "+state, "add a workspace for it to "+config.File+", if tfrun is to manage it")
	}
	if bucket == "" && stacks[0].Backend != nil {
		bucket = stacks[0].Backend.Settings["bucket"] // for new stacks, and for the records of removed ones
		if slices.ContainsFunc(stacks, func(s *stack.Stack) bool { return s.Backend.Settings["bucket"] != bucket }) {
			bucket = ""
		}
	}
	_, err = r.create(config.File, layout.Config(bucket, engine))
	return err
}

// rootModules returns the folders with Terraform files that no other calls as
// a module. Where any has a backend, only those that do are stacks.
func (r *Runner) rootModules(tofu bool) ([]*stack.Stack, error) {
	paths, err := stack.Find(r.repo.Root, "**")
	if err != nil {
		return nil, err
	}
	var stacks []*stack.Stack
	var modules []string
	for _, p := range paths {
		if slices.ContainsFunc(strings.Split(p, "/"), func(folder string) bool {
			return slices.Contains([]string{"examples", "example", "tests", "testdata", "node_modules", "vendor"}, folder)
		}) {
			continue
		}
		s, err := stack.Load(r.repo.Root, p, tofu)
		if err != nil {
			return nil, fault.Errorf("%w", err).Hintf("correct that file, then run `tfrun init` again")
		}
		stacks, modules = append(stacks, s), append(modules, s.Modules...)
	}
	anyBackend := slices.ContainsFunc(stacks, func(s *stack.Stack) bool { return s.Backend != nil })
	stacks = slices.DeleteFunc(stacks, func(s *stack.Stack) bool {
		return s.Backend == nil && (anyBackend || slices.Contains(modules, s.Path) || slices.Contains(strings.Split(s.Path, "/"), "modules"))
	})
	if len(stacks) == 0 {
		return nil, fault.Errorf("found no Terraform root module").Hintf("run `tfrun init` in the repository that has your .tf files")
	}
	return stacks, nil
}

func (r *Runner) describeStacks(ctx context.Context, stacks []*stack.Stack, bucket string) ([]adopt.Stack, error) {
	work, err := r.openWork()
	if err != nil {
		return nil, err
	}
	defer r.close(work)
	var described []adopt.Stack
	unreadable := map[string]bool{}
	for _, s := range stacks {
		if s.Backend != nil && s.Backend.Settings["bucket"] == "" && bucket == "" && s.Backend.Usable() {
			return nil, fault.Errorf("the backend of %s declares no bucket", s.Path).Hintf("pass --bucket NAME")
		}
		backend, err := s.Locate(bucket)
		if err != nil {
			return nil, err
		}
		d := adopt.Stack{Path: s.Path, PerWorkspace: s.Mentions("terraform.workspace"), StatesKnown: backend.Type == tfstate.Local}
		d.ReviewValues = len(s.Unset(flow.ReviewPrefix)) == 0
		if backend.Type == tfstate.GCS && !unreadable[backend.Bucket] {
			if d.States, err = r.statesOf(ctx, work, s, backend); err != nil {
				unreadable[backend.Bucket] = true
				r.console.Warn("going by folder names, since the state cannot be read: "+r.tokens.Text(err.Error()), fault.Hint(err))
			}
			if d.StatesKnown = err == nil; d.StatesKnown && len(d.States) == 0 {
				r.console.Warn(s.Path+" has no state under "+backend.String(),
					"if it has some, declare its prefix in its backend block, delete "+config.File+" and run `tfrun init` again")
			}
		}
		described = append(described, d)
	}
	return described, nil
}

// statesOf names the stack's Terraform workspaces that have resources.
func (r *Runner) statesOf(ctx context.Context, work *workdir.Dir, s *stack.Stack, backend tfstate.Backend) (names []string, err error) {
	stores, err := r.storageFor(ctx, work, identity.Account{}, backend, s.Backend.Settings)
	if err != nil {
		return nil, err
	}
	entries, err := stores.states.List(ctx, strings.TrimPrefix(backend.Prefix+"/", "/"))
	for _, entry := range entries {
		name := strings.TrimSuffix(path.Base(entry.Key), ".tfstate")
		if entry.Key != backend.StateKey(name) {
			continue
		}
		found, err := r.readState(ctx, &unit{workspace: name, backend: backend, storage: stores})
		if err != nil {
			return nil, err
		}
		if found.Resources > 0 || found.Encrypted && name != "default" {
			names = append(names, name)
		}
	}
	return names, err
}
