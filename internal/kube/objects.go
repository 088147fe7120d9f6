package kube

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// FieldManager is the name under which the server records the fields that tfrun sets.
const FieldManager = "tfrun"

// A Ref names an object. Namespace is ignored for a kind that has none.
type Ref struct{ APIVersion, Kind, Namespace, Name string }

// Group returns the API group, which is "" for the core kinds.
func (r Ref) Group() string {
	if group, _, ok := strings.Cut(r.APIVersion, "/"); ok {
		return group
	}
	return ""
}

// String gives "Deployment shop/web".
func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// Get decodes an object into into.
func (c *Client) Get(ctx context.Context, ref Ref, into any) error {
	path, err := c.objectPath(ctx, ref)
	if err != nil {
		return err
	}
	return c.do(ctx, request{method: http.MethodGet, path: path}, into)
}

// List decodes the objects of ref's kind that match a label selector into
// into, a pointer to a slice. An empty namespace or selector means all.
func (c *Client) List(ctx context.Context, ref Ref, selector string, into any) error {
	path, _, err := c.collectionPath(ctx, ref)
	if err != nil {
		return err
	}
	items := []json.RawMessage{}
	query := url.Values{"limit": {"500"}, "labelSelector": {selector}}
	for {
		var page struct {
			Metadata struct{ Continue string }
			Items    []json.RawMessage
		}
		if err := c.do(ctx, request{method: http.MethodGet, path: path, query: query}, &page); err != nil {
			return err
		}
		items = append(items, page.Items...)
		if page.Metadata.Continue == "" {
			break
		}
		query.Set("continue", page.Metadata.Continue)
	}
	all, err := json.Marshal(items)
	if err != nil {
		return err
	}
	return json.Unmarshal(all, into)
}

// Patch sends mergePatch, encoded as JSON, to an object or to a subresource such as
// "status". With a stale metadata.resourceVersion in it, it fails with [ErrConflict].
func (c *Client) Patch(ctx context.Context, ref Ref, subresource string, mergePatch any) error {
	return c.PatchInto(ctx, ref, subresource, mergePatch, nil)
}

// PatchInto is [Client.Patch], and decodes the patched object into into.
func (c *Client) PatchInto(ctx context.Context, ref Ref, subresource string, mergePatch, into any) error {
	path, err := c.objectPath(ctx, ref)
	if err != nil {
		return err
	}
	if subresource != "" {
		path += "/" + url.PathEscape(subresource)
	}
	query := url.Values{"fieldManager": {FieldManager}}
	return c.do(ctx, request{http.MethodPatch, path, query, "application/merge-patch+json", mergePatch}, into)
}

// Apply applies object on the server's side, taking over any field that another
// manager set, and decodes the outcome into into unless that is nil. A dry run
// passes validation and admission, and stores nothing.
func (c *Client) Apply(ctx context.Context, ref Ref, object any, dryRun bool, into any) error {
	path, err := c.objectPath(ctx, ref)
	if err != nil {
		return err
	}
	query := url.Values{"fieldManager": {FieldManager}, "force": {"true"}, "fieldValidation": {"Strict"}}
	if dryRun {
		query.Set("dryRun", "All")
	}
	return c.do(ctx, request{http.MethodPatch, path, query, "application/apply-patch+yaml", object}, into)
}

func (c *Client) collectionPath(ctx context.Context, ref Ref) (path string, namespaced bool, err error) {
	r, err := c.resource(ctx, ref)
	if err != nil {
		return "", false, err
	}
	path = apiPath(ref.APIVersion)
	if r.Namespaced && ref.Namespace != "" {
		if !isName(ref.Namespace) {
			return "", false, fault.Errorf("%q cannot be a namespace", ref.Namespace).Hintf("use lower-case letters, digits and hyphens")
		}
		path += "/namespaces/" + url.PathEscape(ref.Namespace)
	}
	return path + "/" + r.Name, r.Namespaced, nil
}

func (c *Client) objectPath(ctx context.Context, ref Ref) (string, error) {
	path, namespaced, err := c.collectionPath(ctx, ref)
	switch {
	case err != nil:
		return "", err
	case !isName(ref.Name):
		return "", fault.Errorf("%q cannot be the name of a %s", ref.Name, ref.Kind).Hintf("give the name alone, without kind or namespace")
	case namespaced && ref.Namespace == "":
		return "", fault.Errorf("%s needs a namespace", ref).Hintf("name its namespace")
	}
	return path + "/" + url.PathEscape(ref.Name), nil
}

// isName tells whether s stays one segment of a path.
func isName(s string) bool {
	return s != "" && s != "." && s != ".." && !strings.ContainsAny(s, "/%")
}
