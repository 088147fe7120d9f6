package terraform

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"strings"
)

// exec runs a command that prints its diagnostics, with extra added to the environment.
func (s *Session) exec(ctx context.Context, extra map[string]string, stdout io.Writer, args ...string) error {
	return failure(ctx, s.run(ctx, &stream{}, s.command(extra, stdout, args)), Output{})
}

// command runs the engine as terraform-exec would. It is for init, plan and
// show, before which the library would ask each session's engine for its
// version, and whose JSON it would hold several times.
func (s *Session) command(extra map[string]string, stdout io.Writer, args []string) func(context.Context) error {
	env := maps.Clone(s.env)
	env["TF_IN_AUTOMATION"] = "1"
	maps.Copy(env, extra)
	return func(ctx context.Context) error {
		var stderr strings.Builder
		cmd := exec.CommandContext(ctx, s.engine.Path, args...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = s.tf.WorkingDir(), stdout, &stderr
		for name, value := range env {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		cmd.SysProcAttr = processAttributes()
		cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
		cmd.WaitDelay = stopTimeout
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%w\n%s", err, &stderr)
		}
		return nil
	}
}
