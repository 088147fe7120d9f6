package redeploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/mask"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/setting"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// ErrNoOutputs reports a stack whose outputs a setting needs, as before its first apply.
var ErrNoOutputs = errors.New("has no outputs")

// An outputReader returns the outputs of the stack at path.
type outputReader = func(path string) (map[string]tfstate.Output, error)

// outputsOf reads each of w's stacks once.
func outputsOf(ctx context.Context, access storage.Access, w *layout.Workspace) outputReader {
	read := map[string]map[string]tfstate.Output{}
	return func(path string) (outputs map[string]tfstate.Output, err error) {
		if read[path] == nil {
			read[path], err = readOutputs(ctx, access, w, path)
		}
		return read[path], err
	}
}

func readOutputs(ctx context.Context, access storage.Access, w *layout.Workspace, path string) (map[string]tfstate.Output, error) {
	if w.Unit(path) == nil {
		return nil, fmt.Errorf("%s is not a stack of %s", path, w.Name)
	}
	u, err := access.Unit(ctx, w.Unit(path))
	if err != nil {
		return nil, err
	}
	state, err := u.LoadState(ctx)
	switch {
	case err != nil:
		return nil, err
	case state.Encrypted:
		return nil, fault.Errorf("the state of %s is encrypted", u).Hintf("write the value out; tfrun cannot read outputs from an encrypted state")
	case len(state.Outputs) == 0:
		return nil, fault.Errorf("%s %w", u, ErrNoOutputs).Hintf("give the stack that output, and apply it")
	}
	return state.Outputs, nil
}

// A templateResolver fills in one target's settings, and keeps the first error.
type templateResolver struct {
	scope setting.Scope
	// root holds the workspace's files.
	root  string
	masks *report.Masks
	err   error
}

func (ts *Targets) newResolver(w *layout.Workspace, outputs outputReader) *templateResolver {
	return &templateResolver{scope: setting.Scope{Workspace: w.Name, Outputs: outputs}, root: w.Root, masks: ts.Masks}
}

// check keeps err, if it is the first.
func (r *templateResolver) check(s config.Setting, err error) {
	if r.err == nil && err != nil {
		hint := cmp.Or(fault.Hint(err), "check it against the stack's outputs")
		r.err = fault.Errorf("%s:%d: in %s: %w", config.File, s.Line, s.Key, err).Hintf("%s", hint)
	}
}

// resolve fills in a setting, and masks it from then on if it is sensitive.
func (r *templateResolver) resolve(s config.Setting) (text string, sensitive bool) {
	text, sensitive, err := r.scope.Text(s.Text)
	r.check(s, err)
	if sensitive {
		r.masks.AddSecrets(text)
	}
	return text, sensitive
}

// secret fills in a setting that is never shown or committed.
func (r *templateResolver) secret(s config.Setting) (text string, sensitive bool) {
	if s.Text == "" {
		return "", false
	}
	text, sensitive = r.resolve(s)
	// Empty could mean "all", or the default cluster.
	if text == "" {
		r.check(s, errors.New("it comes out empty"))
	}
	return text, sensitive
}

var errSensitive = fault.Errorf("it uses a sensitive value, which would be shown or committed").
	Hintf("use an output that is not sensitive, such as the name of a secret")

func (r *templateResolver) text(s config.Setting) string {
	text, sensitive := r.secret(s)
	if sensitive {
		r.check(s, errSensitive)
		return ""
	}
	return text
}

func (r *templateResolver) texts(settings []config.Setting) (texts []string) {
	for _, s := range settings {
		texts = append(texts, r.text(s))
	}
	return texts
}

// path fills in a path from the repository root.
func (r *templateResolver) path(s config.Setting) string {
	name := r.text(s)
	if name == "" {
		return ""
	}
	if !filepath.IsLocal(name) {
		r.check(s, fault.Errorf("%s is not inside the repository", name).Hintf("write a path from the repository root"))
	}
	return filepath.Join(r.root, name)
}

// variables may be empty, and may be secret.
func (r *templateResolver) variables(settings []config.Setting) map[string]string {
	values := map[string]string{}
	for _, s := range settings {
		text, sensitive := r.resolve(s)
		if sensitive && strings.HasPrefix(text, "arn:") {
			r.masks.AddSecrets(text[strings.LastIndex(text, "/")+1:]) // results name a thing by the end of its ARN
		}
		values[s.Key] = text
	}
	return values
}

// committed fills in values as JSON. An output that only repeats a secret,
// with no mark, is refused like a sensitive one.
func (r *templateResolver) committed(settings []config.Setting) map[string]string {
	values := map[string]string{}
	for _, s := range settings {
		if s.Literal {
			values[s.Key] = s.Text
			continue
		}
		text, sensitive, err := r.scope.JSON(s.Text)
		r.check(s, err)
		stacks, _ := setting.Stacks(s.Text) // a fault in it has been kept above
		switch {
		case sensitive:
			r.check(s, errSensitive)
		case len(stacks) > 0 && r.repeatsSecret(text):
			r.check(s, fault.Errorf("its output repeats a value that is sensitive elsewhere in the workspace, and would be committed").
				Hintf("if that is no secret, stop marking it sensitive, or write it out here"))
		}
		values[s.Key] = text
	}
	return values
}

// repeatsSecret passes over small numbers: a port is often part of a sensitive object.
func (r *templateResolver) repeatsSecret(encoded string) bool {
	value, _ := mask.DecodeCollection("[" + encoded + "]")
	return slices.ContainsFunc(mask.Leaves(value), func(leaf string) bool {
		_, notPort := strconv.ParseUint(leaf, 10, 16)
		return notPort != nil && r.masks.HoldsSecret(leaf)
	})
}
