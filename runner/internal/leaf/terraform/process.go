package terraform

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// userAgentVariable is one that terraform-exec takes from tfrun's own environment.
const userAgentVariable = "TF_APPEND_USER_AGENT"

// runDirectly runs the engine without terraform-exec, and returns once it has
// ended. The end of ctx interrupts it, and the closing of kill kills it.
func (s *Session) runDirectly(ctx context.Context, stdout io.Writer, kill <-chan struct{}, args ...string) error {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, s.engine.Path, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.tf.WorkingDir(), stdout, &stderr
	cmd.Env = []string{"TF_IN_AUTOMATION=1", userAgentVariable + "=" + os.Getenv(userAgentVariable)}
	for name, value := range s.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.SysProcAttr = processAttributes()
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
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
