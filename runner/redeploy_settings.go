package runner

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/internal/kube"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/mask"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/setting"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// A filler fills in one target's settings, and keeps the first error.
type filler struct {
	*Runner
	work      *workdir.Dir
	workspace *workspace
	scope     setting.Scope
	err       error
}

func (r *Runner) newFiller(ctx context.Context, work *workdir.Dir, w *workspace) *filler {
	units, read := w.unitsByPath(), map[string]map[string]tfstate.Output{}
	outputs := func(path string) (map[string]tfstate.Output, error) {
		u := units[path]
		if u == nil {
			return nil, fmt.Errorf("%s is not a stack of %s", path, w.Name)
		} else if read[path] != nil {
			return read[path], nil
		} else if err := cmp.Or(u.broken, r.connect(ctx, work, []*unit{u})); err != nil {
			return nil, err
		}
		s, err := r.readState(ctx, u)
		switch {
		case err != nil:
			return nil, err
		case s.Encrypted:
			return nil, fault.Errorf("the state of %s is encrypted", u).Hintf("write the value out; tfrun cannot read outputs from an encrypted state")
		case len(s.Outputs) == 0:
			return nil, fault.Errorf("%s %w", u, errNoOutputs).Hintf("give the stack that output, and apply it")
		}
		read[path] = s.Outputs
		return s.Outputs, nil
	}
	return &filler{Runner: r, work: work, workspace: w, scope: setting.Scope{Workspace: w.Name, Outputs: outputs}}
}

var errNoOutputs = fault.Errorf("has no outputs")

func (f *filler) fail(s config.Setting, err error, hint string) {
	if f.err == nil && err != nil {
		f.err = fault.Errorf("%s:%d: in %s: %w", config.File, s.Line, s.Key, err).Hintf("%s", cmp.Or(fault.Hint(err), hint))
	}
}

const outputsHint = "check it against the stack's outputs"

// secret fills in a setting that is never shown or committed.
func (f *filler) secret(s config.Setting) (text string, sensitive bool) {
	if s.Text == "" {
		return "", false
	}
	text, sensitive, err := f.scope.Text(s.Text)
	if f.fail(s, err, outputsHint); sensitive {
		f.secrets.Add(text)
	}
	// Empty could mean "all", or the default cluster.
	if err == nil && text == "" {
		f.fail(s, fault.Errorf("it comes out empty"), outputsHint)
	}
	return text, sensitive
}

func (f *filler) refuseSensitive(s config.Setting) {
	f.fail(s, fault.Errorf("it uses a sensitive value, which would be shown or committed"), "use an output that is not sensitive, such as the name of a secret")
}

func (f *filler) text(s config.Setting) string {
	text, sensitive := f.secret(s)
	if sensitive {
		f.refuseSensitive(s)
		return ""
	}
	return text
}

func (f *filler) texts(settings []config.Setting) (texts []string) {
	for _, s := range settings {
		texts = append(texts, f.text(s))
	}
	return texts
}

// path fills in a path from the repository root.
func (f *filler) path(s config.Setting) string {
	name := f.text(s)
	if name == "" {
		return ""
	} else if !filepath.IsLocal(name) {
		f.fail(s, fmt.Errorf("%s is not inside the repository", name), "write a path from the repository root")
	}
	return filepath.Join(f.workspace.root, name)
}

// variables may be empty, and may be secret.
func (f *filler) variables(settings []config.Setting) map[string]string {
	values := map[string]string{}
	for _, s := range settings {
		text, sensitive, err := f.scope.Text(s.Text)
		if f.fail(s, err, outputsHint); sensitive {
			f.secrets.Add(text)
		}
		if sensitive && strings.HasPrefix(text, "arn:") {
			f.secrets.Add(text[strings.LastIndexAny(text, "/")+1:]) // results name a thing by the end of its ARN
		}
		values[s.Key] = text
	}
	return values
}

// committed fills in values as JSON. An output that only repeats a secret,
// with no mark, is refused like a sensitive one.
func (f *filler) committed(settings []config.Setting) map[string]string {
	values := map[string]string{}
	for _, s := range settings {
		text, sensitive, err := f.scope.JSON(s.Text)
		stacks, _ := setting.Stacks(s.Text)
		if f.fail(s, err, outputsHint); sensitive {
			f.refuseSensitive(s)
		} else if len(stacks) > 0 && f.repeatsSecret(text) {
			f.fail(s, fault.Errorf("its output repeats a value that is sensitive elsewhere in the workspace, and would be committed"),
				"if that is no secret, stop marking it sensitive, or write it out here")
		}
		if values[s.Key] = text; s.Literal {
			values[s.Key] = s.Text
		}
	}
	return values
}

// repeatsSecret passes over numbers: a port is often part of a sensitive object.
func (f *filler) repeatsSecret(encoded string) bool {
	value, _ := mask.DecodeCollection("[" + encoded + "]")
	return slices.ContainsFunc(mask.Leaves(value), func(leaf string) bool {
		_, notNumber := strconv.ParseUint(leaf, 10, 16)
		return notNumber != nil && f.secrets.Quotes(leaf)
	})
}

// cluster returns the function that connects to c, once.
func (f *filler) cluster(ctx context.Context, c config.Cluster) func() (*kube.Client, error) {
	access := kube.Access{Kubeconfig: f.text(c.Kubeconfig), Context: f.text(c.Context), Env: f.env}
	if access.Kubeconfig != "" && !filepath.IsAbs(access.Kubeconfig) {
		access.Kubeconfig = filepath.Join(f.repo.Root, access.Kubeconfig) // where a job would have written it
	}
	var sensitive bool
	if access.Endpoint, sensitive = f.secret(c.Endpoint); sensitive {
		// Errors name the host alone.
		if address, err := url.Parse("https://" + strings.TrimPrefix(access.Endpoint, "https://")); err == nil {
			f.secrets.Add(address.Host, address.Hostname())
		}
	}
	access.CA, _ = f.secret(c.CA)
	if token, _ := f.secret(c.Token); token != "" {
		f.secrets.Add(token)
		access.Token = func(context.Context) (string, error) { return token, nil }
	} else if access.Endpoint != "" {
		access.Token = f.googleToken(ctx)
	}
	return sync.OnceValues(func() (*kube.Client, error) { return kube.Connect(access) })
}

// googleToken acts as the workspace's account, as its provider does.
func (f *filler) googleToken(ctx context.Context) func(context.Context) (string, error) {
	source := sync.OnceValues(func() (func() (string, error), error) {
		env, err := f.envOf(f.work, f.workspace.account)
		if err != nil {
			return nil, err
		}
		return store.ProviderAccess(env).Tokens(ctx)
	})
	return func(context.Context) (token string, err error) {
		next, err := source()
		if err == nil {
			token, err = next()
		}
		f.secrets.Add(token)
		return token, err
	}
}
