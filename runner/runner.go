// Package runner plans and applies Terraform for a repository with
// environment branches. It is all of tfrun but the flags.
//
// A branch owns workspaces, and a workspace runs stacks; one stack in one
// workspace is a unit. [Runner.Plan] saves a plan for each unit of a branch,
// and [Runner.Apply] applies exactly those plans, once, or refuses.
//
// Results go to [Options.Stdout] and progress to [Options.Stderr]. An error
// that matches [ErrRefused] means that a gate is shut, and that what it guards
// was not changed.
package runner

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/git"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/mask"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// ErrRefused matches, under [errors.Is], the errors of a shut gate.
var ErrRefused = fault.ErrRefused

// Hint returns the remedy for an error of this package, or "".
func Hint(err error) string { return fault.Hint(err) }

// Options say where a [Runner] works.
type Options struct {
	// Dir is any folder of the repository.
	Dir string
	// Env is the environment, in the form of [os.Environ].
	Env []string
	// Stdin answers the confirmation of an apply or destroy outside CI.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Log, if set, gets the progress as records, in place of Stderr.
	Log *slog.Logger
}

// A Runner runs commands in one checkout, one at a time.
type Runner struct {
	env     map[string]string
	repo    *git.Repo
	job     *gitlab.Job // nil outside CI
	stdin   *bufio.Reader
	console *report.Console

	engines *terraform.Finder
	// providers is known once the work folder has been opened.
	providers *terraform.Providers
	buckets   *buckets
	// trees holds a [stack.Tree] by its [treeKey], for the length of a command.
	trees *sync.Map
	// folders holds, as keys, those in which an engine has run.
	folders *sync.Map
	// secrets hides all that is known to be secret, in the engine's text.
	secrets *mask.Masker
	// tokens hides only the credentials, in tfrun's own. Those name stacks and
	// branches, and a secret that equals such a name would be given away.
	tokens      *mask.Masker
	lockTimeout time.Duration
	// stopAt is when the job's time is nearly up, and stop ends the current command.
	stopAt time.Time
	stop   context.CancelFunc
	// checkoutID is known once the work folder has been opened.
	checkoutID string
	// user returns the name of whoever started this run.
	user func() string
}

// New opens the repository that holds o.Dir.
func New(ctx context.Context, o Options) (*Runner, error) {
	r := &Runner{
		stdin:   bufio.NewReader(cmp.Or[io.Reader](o.Stdin, strings.NewReader(""))),
		buckets: &buckets{open: map[bucketAccess]*store.GCS{}},
		trees:   &sync.Map{},
		folders: &sync.Map{},
		secrets: &mask.Masker{},
		tokens:  &mask.Masker{},
	}
	caFile, servers := gitlab.TrustedServers(envMap(o.Env))
	environ := slices.Concat(o.Env, git.TrustEnv(envMap(o.Env), caFile, servers))
	r.env = envMap(environ)
	r.console = report.NewConsole(cmp.Or(o.Stdout, io.Discard), cmp.Or(o.Stderr, io.Discard), o.Log, r.env)
	r.engines = &terraform.Finder{Env: r.env, Progress: r.console.Progressf}
	r.secrets.Add(credentials(r.env)...)
	r.tokens.Add(credentials(r.env)...)

	timeout := cmp.Or(r.env["TFRUN_LOCK_TIMEOUT"], "5m")
	var err error
	if r.lockTimeout, err = time.ParseDuration(timeout); err != nil || r.lockTimeout < 0 {
		return nil, fault.Errorf("TFRUN_LOCK_TIMEOUT is %q, which is not a length of time", timeout).Hintf("write it as in 90s or 5m")
	}
	if r.stopAt, err = stopTime(r.env); err != nil {
		return nil, err
	}
	if r.job, err = gitlab.ReadJob(r.env); err != nil {
		return nil, err
	}
	if r.repo, err = git.Open(ctx, o.Dir, environ); err != nil {
		return nil, err
	}
	r.user = sync.OnceValue(func() string { return r.findUser(context.WithoutCancel(ctx)) })
	return r, nil
}

func envMap(environ []string) map[string]string {
	env := map[string]string{}
	for _, setting := range environ {
		name, value, _ := strings.Cut(setting, "=")
		env[name] = value
	}
	return env
}

func (r *Runner) findUser(ctx context.Context) string {
	if r.job == nil {
		return cmp.Or(r.repo.User(ctx), r.env["USER"])
	}
	return cmp.Or(gitlab.JobUser(ctx, r.env), r.job.User)
}

func (r *Runner) openWork() (*workdir.Dir, error) {
	work, err := workdir.Open(r.repo.Root)
	if err == nil {
		r.checkoutID, r.buckets.envs = work.ID(), nil // the credentials' files went with the last run
		r.providers = terraform.NewProviders(cmp.Or(r.env["TF_PLUGIN_CACHE_DIR"], work.Plugins()))
	}
	return work, err
}

func (r *Runner) close(work *workdir.Dir) {
	if err := work.Close(); err != nil {
		r.console.Warn("could not tidy up: "+err.Error(), "")
	}
}

// config reads the configuration of the checkout, or of a copy of it.
func (r *Runner) config(root string) (*config.Config, error) {
	cfg, err := config.Load(root, config.Overrides{Bucket: r.env["TFRUN_BUCKET"], Engine: r.env["TFRUN_ENGINE"]})
	if err != nil {
		return nil, err
	}
	for _, name := range cfg.TokenVariables() {
		r.secrets.Add(r.env[name])
		r.tokens.Add(r.env[name])
	}
	return cfg, nil
}

func (r *Runner) printJSON(document any) error {
	data, err := json.MarshalIndent(document, "", "  ")
	if err == nil {
		r.console.Document(append(data, '\n'))
	}
	return err
}
