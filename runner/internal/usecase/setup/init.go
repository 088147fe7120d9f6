package setup

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/adopt"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/git"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/model/ci"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
	"gitlab.com/tfrun/tfrun/templates"
)

// An Adopter writes tfrun's files into an existing repository, so that every stack keeps the state that it has.
type Adopter struct {
	Checker *Checker
	Run     ci.Run
	Repo    *git.Repo
	Storage *storage.Opener
	Log     *report.Log
}

// An InitRequest says what the files name.
type InitRequest struct {
	// Bucket is for the stacks that declare none.
	Bucket string
	// Image is the jobs'.
	Image string
	// Component is the CI component's address. With none, the repository gets a copy.
	Component string
}

// Init is `tfrun init`. It overwrites nothing. Even with an error, its result lists the files so far.
func (a *Adopter) Init(ctx context.Context, req InitRequest) (result report.Adoption, err error) {
	create := func(name, text string) error {
		file, err := createFile(a.Repo.Root, name, text)
		if err == nil {
			result.Files = append(result.Files, file)
		}
		return err
	}

	var proposed string
	if _, err := os.Lstat(filepath.Join(a.Repo.Root, config.File)); err != nil {
		if proposed, err = a.proposeConfig(ctx, req.Bucket); err != nil {
			return result, err
		}
	}
	if err := create(config.File, proposed); err != nil {
		return result, err
	}
	cfg, err := a.Checker.Layouts.LoadConfig(a.Repo.Root)
	if err != nil {
		return result, err
	}

	if req.Component == "" {
		if err := create(adopt.TemplateFile, templates.Component); err != nil {
			return result, err
		}
	}
	pipeline := adopt.Pipeline(cfg.Branches(), req.Component, req.Image)
	if err := create(gitlab.PipelineFile, pipeline); err != nil {
		return result, err
	}
	present, _ := os.ReadFile(filepath.Join(a.Repo.Root, gitlab.PipelineFile)) // a broken link holds nothing
	if !bytes.Contains(present, []byte("long-lived-branches")) {
		result.ToMerge = pipeline
	}

	result.Findings = a.Checker.Check(ctx)
	result.MissingBranches = slices.DeleteFunc(cfg.Branches(), func(branch string) bool { return a.Repo.KnownTip(ctx, branch) != "" })
	return result, nil
}

// createFile writes a file, unless there is one.
func createFile(root, name, text string) (report.AdoptedFile, error) {
	target := filepath.Join(root, name)
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return report.AdoptedFile{}, err
	}
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return report.AdoptedFile{Name: name, Kept: true}, nil
	}
	if err != nil {
		return report.AdoptedFile{}, err
	}
	_, err = file.WriteString(text)
	return report.AdoptedFile{Name: name}, errors.Join(err, file.Close())
}

// proposeConfig returns a tfrun.yaml that fits the repository.
func (a *Adopter) proposeConfig(ctx context.Context, bucket string) (string, error) {
	// This also rejects a bad bucket name, and a misnamed file that ours would hide.
	cfg, err := config.Load(a.Repo.Root, config.Overrides{Bucket: bucket, Engine: a.Storage.Env["TFRUN_ENGINE"]})
	if err != nil {
		return "", err
	}
	stacks, err := rootModules(a.Repo.Root, cfg.Engine == config.Tofu)
	if err != nil {
		return "", err
	}
	described, err := a.describe(ctx, stacks, bucket)
	if err != nil {
		return "", err
	}
	mainBranch, stagingBranch := a.guessBranches(ctx)
	arranged := adopt.Arrange(described, mainBranch, stagingBranch)
	if len(arranged.Workspaces) == 0 {
		return "", fault.Errorf("no stack looks like production's or staging's").Hintf("write %s by hand, then run `tfrun init` again", config.File)
	}
	for _, state := range arranged.Unplaced {
		a.Log.Warn(fault.Errorf("no workspace takes %s", state).Hintf("add a workspace for it to %s, if tfrun is to manage it", config.File))
	}

	var engine string
	if pin, _ := stacks[0].PinnedVersion(".opentofu-version"); cfg.Engine == config.Tofu || pin != "" {
		engine = config.Tofu
	}
	return arranged.Config(cmp.Or(bucket, commonBucket(stacks)), engine), nil
}

func (a *Adopter) guessBranches(ctx context.Context) (mainBranch, stagingBranch string) {
	firstOf := func(names ...string) string { return cmp.Or(a.Repo.KnownBranches(ctx, names...)...) }
	usual := firstOf("master", "main")
	mainBranch = cmp.Or(a.Run.DefaultBranch(ctx), usual, a.Repo.Branch(ctx), "master")
	stagingBranch = cmp.Or(firstOf("staging", "stage", "develop"), "staging")
	if mainBranch == stagingBranch {
		mainBranch = cmp.Or(usual, "master") // work starts from staging here
	}
	return mainBranch, stagingBranch
}
