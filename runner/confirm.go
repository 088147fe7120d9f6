package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

var errNotConfirmed = errors.New("not confirmed")

// confirm has the user type the name of what is about to change.
func (r *Runner) confirm(ctx context.Context, verb, workspace string) error {
	r.console.Prompt(fmt.Sprintf("To %s %s, type its name: ", verb, workspace))
	typed := make(chan string, 1)
	go func() {
		line, _ := r.stdin.ReadString('\n') // the end of input is an empty answer
		typed <- line
	}()
	var answer string
	select {
	case answer = <-typed:
	case <-ctx.Done():
	}
	if !strings.HasSuffix(answer, "\n") {
		r.console.Progressf("")
	}
	if strings.TrimSpace(answer) != workspace {
		return fault.Refusef("%w, so nothing was changed", errNotConfirmed).Hintf("type %s at the prompt, or pass --yes", workspace)
	}
	return nil
}
