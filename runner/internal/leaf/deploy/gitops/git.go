package gitops

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// A clone is a bare repository in a private folder. With no working tree,
// nothing in the remote's files can be followed, filtered or run.
type clone struct {
	dir, remote, token string
	env, options       []string
}

// tokenHelper answers git's question for a password from the environment.
// printf is built into the shell, so no process has the token as an argument.
const tokenHelper = `!f() { if [ "$1" = get ]; then printf 'username=%s\npassword=%s\n' "$TFRUN_GIT_USERNAME" "$TFRUN_GIT_TOKEN"; fi; }; f`

func (t *Target) newClone(ctx context.Context) (*clone, error) {
	dir, err := os.MkdirTemp(t.Env["TMPDIR"], "tfrun-gitops-")
	if err != nil {
		return nil, fault.Errorf("making a folder for the repository: %w", err).Hintf("set TMPDIR to a folder that can be written")
	}
	c := &clone{dir: dir, remote: t.Repository, token: strings.TrimSpace(t.Token), env: gitEnv(t.Env)}
	c.env = append(c.env, "GIT_DIR="+dir)
	c.configure("core.hooksPath="+os.DevNull, "gc.auto=0", "maintenance.auto=false", "user.name=tfrun", "user.email=tfrun@localhost",
		// A transfer that stalls is given up, and so tried again.
		"http.lowSpeedLimit=1", "http.lowSpeedTime=120")
	if u, err := url.Parse(t.Repository); err == nil && c.token != "" {
		// The empty helper drops the user's, which would store the token. Ours
		// answers for one host, so a redirect to another gets nothing.
		c.configure("credential.helper=", "credential."+u.Scheme+"://"+u.Host+".helper="+tokenHelper)
		c.env = append(c.env, "TFRUN_GIT_USERNAME="+t.username(), "TFRUN_GIT_TOKEN="+c.token)
	}
	if _, err := c.git(ctx, nil, "init", "--quiet", "--bare", "--template="); err != nil {
		c.remove()
		return nil, fault.Errorf("%w", err).Hintf("install git 2.38 or later, and check its configuration")
	}
	return c, nil
}

func (c *clone) configure(settings ...string) {
	for _, setting := range settings {
		c.options = append(c.options, "-c", setting)
	}
}

func (c *clone) remove() { _ = os.RemoveAll(c.dir) }

// gitEnv returns env less what would point git at another repository or record its traffic.
func gitEnv(env map[string]string) []string {
	dropped := []string{
		"GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES",
		"GIT_NAMESPACE", "GIT_SHALLOW_FILE", "GIT_GRAFT_FILE", "GIT_QUARANTINE_PATH", "GIT_CURL_VERBOSE",
		"GIT_GLOB_PATHSPECS", "GIT_ICASE_PATHSPECS",
	}
	var kept []string
	for name, value := range env {
		if !slices.Contains(dropped, name) && !strings.HasPrefix(name, "GIT_TRACE") {
			kept = append(kept, name+"="+value)
		}
	}
	return append(kept, "LC_ALL=C", "GIT_LITERAL_PATHSPECS=1", "GIT_TRACE2=0", "GIT_TRACE2_EVENT=0", "GIT_TRACE2_PERF=0",
		"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never")
}

// git returns the output of a git command.
func (c *clone) git(ctx context.Context, input []byte, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", slices.Concat(c.options, args)...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.dir, c.env, bytes.NewReader(input), &stdout, &stderr
	// In a session of its own ssh has no terminal to prompt on, and it ends with git.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // a shared ssh connection may keep the pipes open
		return stdout.String(), nil
	case ctx.Err() != nil:
		err = ctx.Err()
	case stderr.Len() > 0:
		err = errors.New(c.summary(stderr.String()))
	}
	return "", fmt.Errorf("git %s: %w", args[0], err)
}

// summary puts git's complaint on one line. A server may have echoed the token.
func (c *clone) summary(stderr string) string {
	if c.token != "" {
		stderr = strings.ReplaceAll(stderr, c.token, "***")
	}
	var lines []string
	for line := range strings.Lines(stderr) {
		line = strings.Join(strings.Fields(line), " ")
		if line != "" && line != "remote:" && !strings.HasPrefix(line, "hint:") && !strings.HasPrefix(line, "To ") {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines[max(len(lines)-8, 0):], "; ")
}

// object runs a command that prints the name of an object.
func (c *clone) object(ctx context.Context, input []byte, args ...string) (string, error) {
	out, err := c.git(ctx, input, args...)
	return strings.TrimSpace(out), err
}
