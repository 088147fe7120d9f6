package terraform

import (
	"context"
	"errors"
	"os"
	"os/user"
	"path/filepath"
	"time"
)

const (
	// ownSignalWait is how long an engine gets to say that it was signalled itself.
	ownSignalWait = time.Second
	// unlockWait is how long an engine that could not save gets to unlock.
	unlockWait = 5 * time.Second
	// ErroredStateFile is where the engine leaves a state that it could not upload.
	ErroredStateFile = "errored.tfstate"
)

// Who returns the name that the engine will write in a lock.
func Who() string {
	var name string
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	host, _ := os.Hostname()
	return name + "@" + host
}

// run runs a command of the engine, which gets at most one signal: a second
// makes it abort without saving. GitLab's Docker executor signals every
// process, children first, so ours is sent only if the engine has had none.
func (s *Session) run(ctx context.Context, stream *stream, command func(context.Context) error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	engineCtx, interrupt := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan error, 1)
	started := time.Now()
	go func() {
		defer interrupt()
		done <- command(engineCtx)
	}()

	stopping, poll := ctx.Done(), time.NewTicker(500*time.Millisecond)
	defer poll.Stop()
	var forward <-chan time.Time
	for {
		select {
		case err := <-done:
			return err
		case <-stopping:
			stopping, forward = nil, time.After(ownSignalWait)
		case <-forward:
			if !stream.interrupted() {
				interrupt()
			}
		case <-poll.C:
			// With the bucket down, the engine retries its unlock for ever. The state
			// has to be got out of the job before that is killed.
			info, err := os.Stat(filepath.Join(s.tf.WorkingDir(), ErroredStateFile))
			if err == nil && info.ModTime().After(started) && time.Since(info.ModTime()) > unlockWait {
				return errors.New("the engine could not save the state, nor release its lock")
			}
		}
	}
}

// runWithoutEvents runs a command that prints its diagnostics as text.
func (s *Session) runWithoutEvents(ctx context.Context, command func(context.Context) error) error {
	return failure(ctx, s.run(ctx, &stream{}, command), Output{})
}
