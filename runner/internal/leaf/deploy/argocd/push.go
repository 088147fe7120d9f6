package argocd

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/internal/kube"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
)

// A Branch is a branch of a git repository.
type Branch struct {
	Repository, Name string
	// Default means that HEAD stands for it.
	Default bool
}

// A Push is a commit that has reached a branch.
type Push struct {
	Branch
	Commit string
	// In tells whether a revision is Commit or a descendant. It is called concurrently.
	In func(ctx context.Context, revision string) (bool, error)
}

// CheckFollows fails unless the Application deploys from b. For a missing one,
// the error matches [kube.ErrNotFound].
func (t *Target) CheckFollows(ctx context.Context, name string, b Branch) error {
	client, err := t.Connect()
	if err != nil {
		return err
	}
	var app application
	if err := client.Get(ctx, t.ref(name), &app); err != nil {
		return explain(t.ref(name), err)
	}
	return b.check(t.ref(name), &app)
}

// Deliver is like Redeploy, but the Application, and each descendant that
// follows the branch too, ends at the pushed commit or a later one.
func (t *Target) Deliver(ctx context.Context, s deploy.Service, o deploy.Order, name string, p Push) deploy.Result {
	return t.walk(ctx, s, o, name, &p)
}

func (b Branch) check(ref kube.Ref, app *application) error {
	if len(b.followers(app)) > 0 {
		return nil
	}
	var follows []string
	for _, s := range app.sources() {
		host, path := locate(s.RepoURL)
		follows = append(follows, cmp.Or(s.TargetRevision, "HEAD")+" of "+host+"/"+path)
	}
	host, path := locate(b.Repository)
	return fault.Errorf("%s follows %s, not %s of %s/%s", ref, strings.Join(follows, " and "), b.Name, host, path).
		Hintf("make `repository`, `branch` and `application` agree with the Application's source")
}

// followers returns the positions of the sources that follow b. A cluster
// often knows a git server by another name, so the host only breaks a tie.
func (b Branch) followers(app *application) []int {
	var exact, byPath []int
	_, want := locate(b.Repository)
	for i, s := range app.sources() {
		revision := strings.TrimPrefix(cmp.Or(s.TargetRevision, "HEAD"), "refs/heads/")
		if _, path := locate(s.RepoURL); path != want || s.Chart != "" || revision != b.Name && (revision != "HEAD" || !b.Default) {
			continue
		}
		byPath = append(byPath, i)
		if sameRepository(s.RepoURL, b.Repository) {
			exact = append(exact, i)
		}
	}
	if len(exact) > 0 {
		return exact
	}
	return byPath
}

// reached tells whether each source that follows the branch has the commit, at these revisions.
func (p *Push) reached(ctx context.Context, app *application, revisions []string) (bool, error) {
	if p == nil {
		return true, nil
	}
	for _, i := range p.followers(app) {
		if i >= len(revisions) {
			return false, nil
		}
		if in, err := p.In(ctx, revisions[i]); !in {
			return false, err
		}
	}
	return true, nil
}

// advance moves the revisions that lack the commit to it.
func (p *Push) advance(ctx context.Context, app *application, revisions []string) ([]string, error) {
	revisions = slices.Clone(revisions)
	for _, i := range p.followers(app) {
		in, err := p.In(ctx, revisions[i])
		if err != nil {
			return nil, err
		}
		if !in {
			revisions[i] = p.Commit
		}
	}
	return revisions, nil
}

// locate reduces a git address to what is the same over https and ssh. No credential survives it.
func locate(address string) (host, path string) {
	path = address
	if u, err := url.Parse(address); err == nil && strings.Contains(address, "://") {
		host, path = u.Hostname(), u.Path
	} else {
		path = path[strings.LastIndexByte(path, '@')+1:]
		if before, after, ok := strings.Cut(path, ":"); ok {
			host, path = before, after
		}
	}
	return strings.ToLower(host), strings.TrimSuffix(strings.ToLower(strings.Trim(path, "/")), ".git")
}

func sameRepository(a, b string) bool {
	hostA, pathA := locate(a)
	hostB, pathB := locate(b)
	return hostA == hostB && pathA == pathB
}
