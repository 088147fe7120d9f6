package kube

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

type resource struct {
	Name, Kind string
	Namespaced bool
}

// Namespaced tells whether objects of ref's kind live in a namespace.
// It fails with [ErrNoAPI] if the cluster does not have that kind.
func (c *Client) Namespaced(ctx context.Context, ref Ref) (bool, error) {
	r, err := c.resource(ctx, ref)
	return r.Namespaced, err
}

// ServedAs returns an apiVersion in which the cluster has ref's group and kind, or "".
func (c *Client) ServedAs(ctx context.Context, ref Ref) string {
	var group struct {
		Versions []struct{ GroupVersion string }
	}
	if ref.Group() == "" || c.do(ctx, request{method: http.MethodGet, path: "/apis/" + url.PathEscape(ref.Group())}, &group) != nil {
		return ""
	}
	for _, v := range group.Versions {
		if _, err := c.resource(ctx, Ref{APIVersion: v.GroupVersion, Kind: ref.Kind}); err == nil {
			return v.GroupVersion
		}
	}
	return ""
}

// resource remembers only what it finds, since a CRD can add a kind at any time.
func (c *Client) resource(ctx context.Context, ref Ref) (resource, error) {
	key := Ref{APIVersion: ref.APIVersion, Kind: ref.Kind}
	c.mu.Lock()
	r, known := c.resources[key]
	c.mu.Unlock()
	if known {
		return r, nil
	}
	var served struct{ Resources []resource }
	if err := c.do(ctx, request{method: http.MethodGet, path: apiPath(ref.APIVersion)}, &served); err != nil && !errors.Is(err, ErrNotFound) {
		return r, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range served.Resources {
		if !strings.Contains(r.Name, "/") { // not a subresource
			c.resources[Ref{APIVersion: ref.APIVersion, Kind: r.Kind}] = r
		}
	}
	r, known = c.resources[key]
	if !known {
		return r, fault.Errorf("%w %s %s", ErrNoAPI, ref.APIVersion, ref.Kind).Hintf("check apiVersion and kind, and that their CRD is installed in this cluster")
	}
	return r, nil
}

func apiPath(apiVersion string) string {
	if group, version, ok := strings.Cut(apiVersion, "/"); ok {
		return "/apis/" + url.PathEscape(group) + "/" + url.PathEscape(version)
	}
	return "/api/" + url.PathEscape(apiVersion)
}
