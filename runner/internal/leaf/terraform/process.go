package terraform

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/hashicorp/terraform-exec/tfexec"
)

// userAgentVariable is one that terraform-exec takes from tfrun's own environment.
const userAgentVariable = "TF_APPEND_USER_AGENT"

// A process is the [Program] that starts a real engine for each command.
type process struct {
	engine Engine
	tf     *tfexec.Terraform
	// env is the map that tf reads for each command.
	env       map[string]string
	providers *Providers
	dataDir   string
	varFiles  []string
	// parallelism is 0 for the engine's default.
	parallelism int
	// logEnv turns the debug log on in a command that is started directly.
	logEnv []string
}

func (p *process) Plan(ctx context.Context, events io.Writer, planFile string, mode PlanMode) (bool, error) {
	options := []tfexec.PlanOption{tfexec.Out(planFile), tfexec.Lock(!mode.NoLock), tfexec.Destroy(mode.Destroy)}
	for _, file := range p.varFiles {
		options = append(options, tfexec.VarFile(file))
	}
	for _, address := range mode.Targets {
		options = append(options, tfexec.Target(address))
	}
	for _, address := range mode.Replace {
		options = append(options, tfexec.Replace(address))
	}
	if mode.RefreshOnly {
		options = append(options, tfexec.RefreshOnly(true))
	}
	if p.parallelism > 0 {
		options = append(options, tfexec.Parallelism(p.parallelism))
	}
	return p.tf.PlanJSON(ctx, events, options...)
}

// Apply starts the engine directly, because terraform-exec can kill only at a
// fixed time after an interrupt, whether or not the state is saved by then.
func (p *process) Apply(ctx context.Context, events io.Writer, planFile string, kill <-chan struct{}) error {
	args := []string{"apply", "-no-color", "-auto-approve", "-input=false", "-json"}
	if p.parallelism > 0 {
		args = append(args, fmt.Sprintf("-parallelism=%d", p.parallelism))
	}
	// OpenTofu reads terraform.tfvars again, and fails unless the file that
	// overrode it in the plan does so again. Ephemeral values need it too.
	args = append(args, p.varFileArgs("apply")...)
	return p.runDirectly(ctx, events, kill, append(args, planFile)...)
}

// Show starts the engine directly, because terraform-exec has no call that
// only passes the JSON on. Its ShowPlanFile buffers all of it, whatever the
// size, and decodes it into maps that tfrun has no use for.
func (p *process) Show(ctx context.Context, planJSON io.Writer, planFile string, providersChecked bool) error {
	if providersChecked {
		config, err := p.writeProviderOverrides()
		if err != nil {
			return err
		}
		if config != "" {
			direct := *p
			direct.env = maps.Clone(p.env)
			direct.env["TF_CLI_CONFIG_FILE"] = config
			p = &direct
		}
	}
	args := append([]string{"show", "-json", "-no-color"}, p.varFileArgs("show")...)
	return p.runDirectly(ctx, planJSON, nil, append(args, planFile)...)
}

// PullState starts the engine directly, because terraform-exec cannot give it a var file.
func (p *process) PullState(ctx context.Context, state io.Writer) error {
	args := append([]string{"state", "pull", "-no-color"}, p.varFileArgs("state pull")...)
	return p.runDirectly(ctx, state, nil, args...)
}

// command prepares a run of the engine, which the end of ctx interrupts.
func (p *process) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.engine.Path, args...)
	cmd.Dir = p.tf.WorkingDir()
	cmd.Env = append([]string{"TF_IN_AUTOMATION=1", userAgentVariable + "=" + os.Getenv(userAgentVariable)}, p.logEnv...)
	for name, value := range p.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.SysProcAttr = processAttributes()
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	return cmd
}

// runDirectly runs the engine without terraform-exec, and returns once it has
// ended. The end of ctx interrupts it, and the closing of kill kills it.
func (p *process) runDirectly(ctx context.Context, stdout io.Writer, kill <-chan struct{}, args ...string) error {
	var stderr strings.Builder
	cmd := p.command(ctx, args...)
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()

	var err error
	select {
	case err = <-ended:
	case <-kill:
		// The whole group, since a version manager's shim may have the engine as its child.
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // it may have just ended
		err = <-ended
	}
	if err != nil {
		return fmt.Errorf("%w\n%s", err, &stderr)
	}
	return nil
}
