package redeploy

import (
	"context"
	"net/url"
	"path/filepath"
	"strings"
	"sync"

	"gitlab.com/tfrun/tfrun/internal/kube"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// A connector connects to a cluster, once.
type connector = func() (*kube.Client, error)

// Connect connects to the cluster of one of w's targets. It opens w's states only if the settings use their outputs.
func (ts *Targets) Connect(ctx context.Context, access storage.Access, w *layout.Workspace, c config.Cluster) (*kube.Client, error) {
	r := ts.newResolver(w, outputsOf(ctx, access, w))
	connect := ts.cluster(ctx, r, access, c)
	if r.err != nil {
		return nil, r.err
	}
	return connect()
}

func (ts *Targets) cluster(ctx context.Context, r *templateResolver, access storage.Access, c config.Cluster) connector {
	cluster := kube.Access{Kubeconfig: r.text(c.Kubeconfig), Context: r.text(c.Context), Env: ts.Env}
	if cluster.Kubeconfig != "" && !filepath.IsAbs(cluster.Kubeconfig) {
		cluster.Kubeconfig = filepath.Join(ts.Repo.Root, cluster.Kubeconfig) // where a job would have written it
	}
	endpoint, sensitive := r.secret(c.Endpoint)
	// Errors name the host alone.
	if address, err := url.Parse("https://" + strings.TrimPrefix(endpoint, "https://")); sensitive && err == nil {
		ts.Masks.AddSecrets(address.Host, address.Hostname())
	}
	cluster.Endpoint = endpoint
	cluster.CA, _ = r.secret(c.CA)

	token, _ := r.secret(c.Token)
	switch {
	case token != "":
		ts.Masks.AddSecrets(token)
		cluster.Token = func(context.Context) (string, error) { return token, nil }
	case endpoint != "":
		cluster.Token = ts.googleToken(ctx, access)
	}
	return sync.OnceValues(func() (*kube.Client, error) { return kube.Connect(cluster) })
}

// googleToken acts as the workspace's account, as its provider does.
func (ts *Targets) googleToken(ctx context.Context, access storage.Access) func(context.Context) (string, error) {
	source := sync.OnceValues(func() (func() (string, error), error) {
		env, err := access.Env()
		if err != nil {
			return nil, err
		}
		return store.ProviderAccess(env).Tokens(ctx)
	})
	return func(context.Context) (string, error) {
		next, err := source()
		if err != nil {
			return "", err
		}
		token, err := next()
		ts.Masks.AddSecrets(token)
		return token, err
	}
}
