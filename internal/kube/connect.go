// Package kube talks to a Kubernetes API server.
//
// client-go supplies kubeconfig files, TLS and credential plugins. Requests are
// plain REST, decoded into the caller's own structs: client-go's typed clients
// and its discovery register every API type at start-up, which every tfrun
// command would pay for. Its request rate limit does not apply either.
package kube

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpproxy"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/klog/v2"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

const (
	dialTimeout = 5 * time.Second
	// requestTimeout leaves room for an admission webhook, which may take 30 seconds.
	requestTimeout = 40 * time.Second
)

// Access says how to reach a cluster: by Endpoint if that is set, and otherwise
// by Kubeconfig, Env's KUBECONFIG or HOME/.kube/config. The cluster in which
// tfrun itself happens to run is never a fall-back.
type Access struct {
	Kubeconfig, Context string
	// Endpoint is a host or an https URL. CA is PEM, or PEM in base64 as GKE
	// gives it; empty means the system's roots.
	Endpoint, CA string
	// Token is asked for a bearer token before each request to Endpoint.
	Token func(context.Context) (string, error)
	Env   map[string]string
}

// A Client is a connection to one cluster. It is safe for concurrent use.
type Client struct {
	http   *http.Client
	server string
	token  func(context.Context) (string, error)
	// reached is set once the server has answered.
	reached atomic.Bool

	mu        sync.Mutex
	resources map[Ref]resource // by APIVersion and Kind
}

var silenceKlog sync.Once

// Connect prepares a client. It does not use the network.
func Connect(a Access) (*Client, error) {
	silenceKlog.Do(func() { klog.SetSlogLogger(slog.New(slog.DiscardHandler)) })
	c := &Client{resources: map[Ref]resource{}}
	load := a.fromKubeconfig
	if a.Endpoint != "" {
		load, c.token = a.fromEndpoint, a.Token
	}
	config, err := load()
	if err != nil {
		return nil, err
	}
	config.UserAgent, config.Timeout = "tfrun", requestTimeout
	config.Dial = (&net.Dialer{Timeout: dialTimeout, KeepAlive: 30 * time.Second}).DialContext
	if config.Proxy == nil {
		config.Proxy = a.proxy()
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, fault.Errorf("the cluster's address: %w", err).Hintf("correct the server in the kubeconfig")
	}
	if c.http, err = rest.HTTPClientFor(config); err != nil {
		return nil, fault.Errorf("the credentials for %s: %w", server.Host, err).Hintf("correct the user and the certificates in the kubeconfig")
	}
	// A redirect would carry the credentials to another address.
	c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	c.server = strings.TrimSuffix(server.String(), "/")
	return c, nil
}

func (a Access) fromEndpoint() (*rest.Config, error) {
	address := strings.TrimSpace(a.Endpoint)
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	if u, err := url.Parse(address); err != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, fault.Errorf("the cluster's endpoint is neither a host nor a plain https URL").
			Hintf("set cluster.endpoint to something like 203.0.113.7 or https://k8s.example.com:6443; credentials are never sent over http")
	}
	config := &rest.Config{Host: address}
	if ca := strings.TrimSpace(a.CA); ca != "" {
		config.CAData = []byte(ca)
		if decoded, err := base64.StdEncoding.DecodeString(ca); err == nil {
			config.CAData = decoded
		}
		if !x509.NewCertPool().AppendCertsFromPEM(config.CAData) {
			return nil, fault.Errorf("the cluster's CA holds no certificate").Hintf("set cluster.ca to a PEM certificate, or to one in base64 as GKE gives it")
		}
	}
	return config, nil
}

func (a Access) fromKubeconfig() (*rest.Config, error) {
	const hint = "set cluster.kubeconfig or KUBECONFIG to a kubeconfig file, or set cluster.endpoint"
	var paths []string
	switch {
	case a.Kubeconfig != "":
		paths = []string{a.Kubeconfig}
	case a.Env["KUBECONFIG"] != "":
		paths = filepath.SplitList(a.Env["KUBECONFIG"])
	case a.Env["HOME"] != "":
		paths = []string{filepath.Join(a.Env["HOME"], ".kube", "config")}
	default:
		return nil, fault.Errorf("no cluster is configured").Hintf(hint)
	}
	if isContent(strings.Join(paths, "")) {
		return nil, fault.Errorf("the kubeconfig is given as text, not as a path").Hintf("in GitLab, give the variable the type File")
	}
	names, found := strings.Join(paths, ", "), false
	for _, path := range paths {
		_, err := os.Stat(path)
		found = found || !errors.Is(err, fs.ErrNotExist)
	}
	if !found {
		return nil, fault.Errorf("there is no kubeconfig at %s", names).Hintf(hint)
	}
	file, err := (&clientcmd.ClientConfigLoadingRules{Precedence: paths}).Load()
	if err != nil {
		return nil, fault.Errorf("%w", err).Hintf(hint)
	}
	if a.Context == "" && file.CurrentContext == "" {
		return nil, fault.Errorf("kubeconfig %s has no current context", names).Hintf("name one in cluster.context")
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, a.Context, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, fault.Errorf("kubeconfig %s: %w", names, err).Hintf("check the context; `kubectl config get-contexts` lists them")
	}
	if plugin := config.ExecProvider; plugin != nil {
		plugin.StdinUnavailable = true
		var env []api.ExecEnvVar
		for name, value := range a.Env {
			env = append(env, api.ExecEnvVar{Name: name, Value: value})
		}
		plugin.Env = append(env, plugin.Env...)
	}
	return config, nil
}

// isContent recognises a kubeconfig, plain or in base64, that stands where its
// path should. An error that named that path would print the credentials.
func isContent(path string) bool {
	decoded, _ := base64.StdEncoding.DecodeString(path) // whatever decodes is enough
	return strings.Contains(path, "\n") || strings.HasPrefix(path, "{") || strings.Contains(string(decoded), "clusters")
}

func (a Access) proxy() func(*http.Request) (*url.URL, error) {
	get := func(name string) string {
		if value := a.Env[name]; value != "" {
			return value
		}
		return a.Env[strings.ToLower(name)]
	}
	choose := (&httpproxy.Config{HTTPProxy: get("HTTP_PROXY"), HTTPSProxy: get("HTTPS_PROXY"), NoProxy: get("NO_PROXY")}).ProxyFunc()
	return func(r *http.Request) (*url.URL, error) { return choose(r.URL) }
}
