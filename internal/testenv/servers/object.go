package servers

import (
	"context"
	"encoding/json"

	"gitlab.com/tfrun/tfrun/internal/kube"
)

// Object returns an object's JSON, for tests that cannot import package kube.
func (k *Kubernetes) Object(ctx context.Context, apiVersion, kind, namespace, name string) (object json.RawMessage, err error) {
	err = k.Client.Get(ctx, kube.Ref{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name}, &object)
	return object, err
}
