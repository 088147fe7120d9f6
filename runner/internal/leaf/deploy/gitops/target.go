// Package gitops deploys by pushing Terraform outputs to a GitOps repository.
//
// It commits only what differs, and never forces a push. If an Argo CD
// Application is named, it then waits until that runs the commit.
package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"unicode"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/internal/kube"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/argocd"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/gitops/values"
)

// A Target is a file in a git repository.
type Target struct {
	// Branch is the remote's default if it is empty.
	Name, Repository, Branch, File string
	// Values maps a dotted key to JSON text. In a key, `\.` is a dot.
	Values map[string]string
	// Without a Token, git finds credentials in its usual ways.
	Username, Token string
	Env             map[string]string
	// Application, if set, is the Argo CD Application that follows the branch.
	Application, Namespace string
	Connect                func() (*kube.Client, error)
}

// Find returns the one service, which is named after the file.
func (t *Target) Find(context.Context) ([]deploy.Service, []deploy.Result) {
	if _, err := t.check(); err != nil {
		return nil, []deploy.Result{deploy.Result{Service: deploy.Service{Project: t.Name}}.Fail(err)}
	}
	return []deploy.Service{{Project: t.Name, Environment: path.Clean(t.File)}}, nil
}

// username has a default because GitLab and Gitea take any name with a token.
func (t *Target) username() string { return cmp.Or(t.Username, "tfrun") }

func (t *Target) check() ([]values.Setting, error) {
	parts := strings.Split(strings.ToLower(path.Clean(t.File)), "/")
	if path.IsAbs(t.File) || strings.HasSuffix(t.File, "/") || parts[0] == "." || parts[0] == ".." || slices.Contains(parts, ".git") ||
		strings.ContainsFunc(t.File, unicode.IsControl) {
		return nil, fault.Errorf("%q is not a file inside the repository", t.File).Hintf("set `file` to a path from the repository's top, such as apps/shop/values.yaml")
	}
	scheme, _, isURL := strings.Cut(t.Repository, "://")
	web := isURL && (scheme == "http" || scheme == "https")
	// Until it is known to hold no credential, the address stays out of errors.
	if u, err := url.Parse(t.Repository); isURL && err != nil || !isURL && !path.IsAbs(t.Repository) && !strings.Contains(t.Repository, ":") {
		return nil, fault.Errorf("`repository` is not a git address").Hintf("write it like https://HOST/PATH.git or git@HOST:PATH.git")
	} else if isURL && u.User != nil && (web || strings.Contains(u.User.String(), ":")) {
		return nil, fault.Errorf("`repository` has credentials in it").Hintf("remove them, and set `username` and `token_variable`")
	}
	switch {
	case t.Token != "" && !web:
		return nil, fault.Errorf("a token is of no use with %s", t.Repository).Hintf("give the repository's https address, or remove `token_variable`")
	case strings.ContainsFunc(t.Username+strings.TrimSpace(t.Token), unicode.IsControl):
		return nil, fault.Errorf("the username or token has a line break or control character in it").Hintf("set it to one line of text")
	case len(t.Values) == 0:
		return nil, fault.Errorf("there are no values to write").Hintf("list them under `values`")
	}
	return values.Parse(t.Values)
}

// Redeploy writes the values, and waits for the Application if there is one.
func (t *Target) Redeploy(ctx context.Context, s deploy.Service, o deploy.Order) deploy.Result {
	result := deploy.Result{Service: s}
	settings, err := t.check()
	if err != nil {
		return result.Fail(err)
	}
	c, err := t.newClone(ctx)
	if err != nil {
		return result.Fail(err)
	}
	defer c.remove()
	b, err := c.findBranch(ctx, t.Branch)
	if err == nil {
		err = b.fetch(ctx)
	}
	if err != nil {
		return result.Fail(err)
	}

	argo := &argocd.Target{Name: t.Name, Namespace: t.Namespace, Connect: t.Connect}
	push := argocd.Push{Branch: argocd.Branch{Repository: t.Repository, Name: b.name, Default: b.isDefault}}
	if t.Application != "" {
		// The wrong branch may be another environment's, so this comes before the
		// push. A missing Application does not stop it: the file may be what creates it.
		if err := argo.CheckFollows(ctx, t.Application, push.Branch); errors.Is(err, kube.ErrNotFound) {
			result.Warnings = []string{err.Error()}
		} else if err != nil {
			return result.Fail(fmt.Errorf("nothing was pushed: %w", err))
		}
	}
	progressf := func(format string, args ...any) { o.Say(s, format, args...) }
	if o.DryRun {
		result.Commit = b.tip
		_, result.Changes, err = b.edit(ctx, path.Clean(t.File), settings)
	} else {
		result.Commit, result.Changes, err = b.publish(ctx, path.Clean(t.File), settings, progressf)
	}
	switch {
	case err != nil:
		return result.Fail(err)
	case len(result.Changes) == 0:
		result.Outcome = deploy.UpToDate
	case o.DryRun:
		result.Outcome = deploy.WouldRedeploy
		if t.Application != "" {
			result.Changes = append(result.Changes, fmt.Sprintf("sync %s at the new commit", t.Application))
		}
		return result
	default:
		result.Outcome = deploy.Redeployed
		progressf("pushed %.7s to %s", result.Commit, b.name)
	}
	if t.Application == "" {
		return result
	}

	push.Commit, push.In = result.Commit, b.descendantTest(result.Commit)
	synced := argo.Deliver(ctx, s, o, t.Application, push)
	synced.Commit, synced.Changes = result.Commit, append(result.Changes, synced.Changes...)
	if synced.Outcome == deploy.UpToDate {
		synced.Outcome = result.Outcome
	}
	return synced
}

// descendantTest returns a test for whether a revision is commit or a descendant.
func (b *branch) descendantTest(commit string) func(context.Context, string) (bool, error) {
	var mu sync.Mutex
	known := map[string]bool{commit: true}
	return func(ctx context.Context, revision string) (bool, error) {
		mu.Lock()
		defer mu.Unlock()
		if _, ok := known[revision]; !ok {
			if err := b.fetch(ctx); err != nil {
				return false, err
			}
			known[revision] = b.descends(ctx, revision, commit)
		}
		return known[revision], nil
	}
}
