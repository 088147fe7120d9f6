package kube

import (
	"context"
	"net/http"
	"slices"
	"sync"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// Warnings holds what the server warned of, such as a deprecated API.
type Warnings struct {
	mu    sync.Mutex
	texts []string
}

type warningsKey struct{}

// CollectWarnings returns a context whose requests, failed ones included, add to the Warnings.
func CollectWarnings(ctx context.Context) (context.Context, *Warnings) {
	w := &Warnings{}
	return context.WithValue(ctx, warningsKey{}, w), w
}

// List returns each warning once, in the order of arrival.
func (w *Warnings) List() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.texts)
}

func noteWarnings(ctx context.Context, header http.Header) {
	w, ok := ctx.Value(warningsKey{}).(*Warnings)
	if !ok {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	warnings, _ := utilnet.ParseWarningHeaders(header.Values("Warning")) // a malformed one is a proxy's
	for _, warning := range warnings {
		if warning.Code == 299 && !slices.Contains(w.texts, warning.Text) {
			w.texts = append(w.texts, warning.Text)
		}
	}
}
