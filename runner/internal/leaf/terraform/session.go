package terraform

import (
	"context"
	"os"
	"path/filepath"

	"github.com/hashicorp/terraform-exec/tfexec"
)

// A Session runs one unit, in a data directory of its own.
type Session struct {
	engine Engine
	tf     *tfexec.Terraform
	// env is the map that tf reads for each command.
	env       map[string]string
	providers *Providers
	dataDir   string
	varFile   string
	watch     func(Event)
}

// Options set a [Session] up.
type Options struct {
	// Dir is the stack's folder and DataDir an empty or absent one. Both are absolute.
	Dir, DataDir string
	// VarFile is relative to Dir, or "".
	VarFile string
	Env     map[string]string
	// Providers is shared by the sessions of a run. If it is nil, the session
	// downloads its own.
	Providers *Providers
	// Watch gets each event as it happens.
	Watch func(Event)
}

// NewSession prepares to run engine.
func NewSession(engine Engine, o Options) (*Session, error) {
	tf, err := tfexec.NewTerraform(o.Dir, engine.Path)
	if err != nil {
		return nil, err
	}
	// The path.module of a downloaded module starts with TF_DATA_DIR and ends
	// up in plans and state, so it must be the same in every clone.
	realDir, err := filepath.EvalSymlinks(o.Dir)
	if err != nil {
		return nil, err
	}
	relative, err := filepath.Rel(realDir, o.DataDir)
	if err != nil {
		return nil, err
	}
	env, err := setEnv(tf, o.Env, relative)
	if err != nil {
		return nil, err
	}
	// By default terraform-exec kills an interrupted engine after a minute, which
	// would lose what it has created. Zero lets it take as long as it needs.
	if err := tf.SetWaitDelay(0); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(o.DataDir, 0o700); err != nil {
		return nil, err
	}
	return &Session{engine: engine, tf: tf, env: env, providers: o.Providers, dataDir: o.DataDir, varFile: o.VarFile, watch: o.Watch}, nil
}

// PlanFile is where [Session.Plan] writes and [Session.Apply] reads.
func (s *Session) PlanFile() string { return filepath.Join(s.dataDir, "tfplan") }

// HasPlanFile tells whether a plan was written, as even a failed one may be.
func (s *Session) HasPlanFile() bool {
	_, err := os.Stat(s.PlanFile())
	return err == nil
}

// ModulesDir holds the downloaded modules.
func (s *Session) ModulesDir() string { return filepath.Join(s.dataDir, "modules") }

// PlanMode says what kind of plan to make.
type PlanMode struct {
	// NoLock is for previews.
	NoLock  bool
	Destroy bool
}

// Plan writes [Session.PlanFile], and tells whether the engine sees changes.
func (s *Session) Plan(ctx context.Context, mode PlanMode) (changes bool, out Output, err error) {
	options := []tfexec.PlanOption{tfexec.Out(s.PlanFile()), tfexec.Lock(!mode.NoLock), tfexec.Destroy(mode.Destroy)}
	if s.varFile != "" {
		options = append(options, tfexec.VarFile(s.varFile))
	}
	stream := &stream{watch: s.watch}
	err = s.run(ctx, stream, func(ctx context.Context) (err error) {
		changes, err = s.tf.PlanJSON(ctx, stream, options...)
		return err
	})
	out = stream.output()
	if out.Interrupted && err == nil {
		err = ErrInterrupted // the plan may be partial
	}
	return changes, out, failure(ctx, err, out)
}

// Apply applies [Session.PlanFile].
func (s *Session) Apply(ctx context.Context) (Output, error) {
	args := []string{"apply", "-no-color", "-auto-approve", "-input=false", "-json"}
	// OpenTofu reads terraform.tfvars again, and fails unless the file that
	// overrode it in the plan does so again. Ephemeral values need it too.
	if s.varFile != "" && s.engine.takesVariablesAtApply() {
		args = append(args, "-var-file="+s.varFile)
	}
	out, err := s.runApply(ctx, append(args, s.PlanFile()))
	if out.succeeded && !out.hasErrors() {
		return out, nil // os/exec calls any interrupted run failed, even one that finished
	}
	if out.onlyFailedToUnlock() {
		for i := range out.Diagnostics {
			out.Diagnostics[i].Warning = true // all is done and saved, and the next run heals the lock
		}
		return out, nil
	}
	return out, failure(ctx, err, out)
}
