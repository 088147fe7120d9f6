package gitops

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/gitops/values"
)

// maxPushes bounds the pushes of one redeploy.
const maxPushes = 8

// edit returns the file at the branch's tip with the settings in it.
func (b *branch) edit(ctx context.Context, path string, settings []values.Setting) (file, []string, error) {
	f, err := b.open(ctx, path)
	if err != nil {
		return f, nil, err
	}
	var changed []values.Change
	f.content, changed, err = values.Write(path, f.content, settings)
	var changes []string
	for _, c := range changed {
		changes = append(changes, fmt.Sprintf("%s in %s", c, path))
	}
	return f, changes, err
}

// publish returns a commit of the remote branch that has the settings, and what it changed for that.
func (b *branch) publish(ctx context.Context, path string, settings []values.Setting, progressf func(string, ...any)) (string, []string, error) {
	for attempt := 1; ; attempt++ {
		base := b.tip
		f, changes, err := b.edit(ctx, path, settings)
		if err != nil || len(changes) == 0 {
			return base, nil, err
		}
		commit, err := b.commit(ctx, f, fmt.Sprintf("Set Terraform outputs in %s\n\n- %s\n", path, strings.Join(changes, "\n- ")))
		if err != nil {
			return "", nil, fault.Errorf("committing %s: %w", path, err).Hintf("check `file`, and the free space in TMPDIR")
		}
		refusal := b.push(ctx, commit)
		if refusal == nil {
			return commit, changes, nil
		}

		// Only the remote's tip tells a race from a refusal, and both from a lost reply.
		known := backOff(ctx, attempt) && b.fetch(ctx) == nil
		switch moved := b.tip != base; {
		case moved && b.descends(ctx, b.tip, commit):
			return commit, changes, nil
		case !known:
			return "", nil, fault.Errorf("pushing to %s, with no way to tell whether it arrived: %w", b.name, refusal).
				Hintf("redeploy again; a push that arrived is not repeated")
		case moved && attempt == maxPushes:
			return "", nil, fault.Errorf("others pushed to %s first, %d times in a row", b.name, attempt).Hintf("redeploy again when the branch is quieter")
		case moved:
			progressf("%s moved to %.7s; starting again from there", b.name, b.tip)
		case denied(refusal) || attempt == maxPushes:
			return "", nil, fault.Errorf("pushing to %s: %w", b.name, refusal).Hintf("let this user push to %s, also if it is protected", b.name)
		}
	}
}

// backOff waits longer after each attempt, and unevenly, so that rivals part.
// It returns false if ctx ends first.
func backOff(ctx context.Context, attempt int) bool {
	unit := time.Duration(attempt) * 150 * time.Millisecond
	select {
	case <-ctx.Done():
		return false
	case <-time.After(unit + rand.N(2*unit)):
		return true
	}
}
