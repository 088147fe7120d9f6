package testenv

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"

	"github.com/fsouza/fake-gcs-server/fakestorage"
)

// The access tokens that [GCS] knows, besides those from [STS]. Any other gets a 401.
const (
	WriterToken = "gcs-writer-token"
	// ReaderToken gets a 403 for every write.
	ReaderToken = "gcs-reader-token"
)

// GCS is fake-gcs-server behind a proxy that adds the rules it lacks: access
// control, and the precondition on a delete.
//
// A bucket may hold iam-plan.json, the JSON of a Terraform plan. The accounts
// from [STS] can then do there just what that plan's bindings allow.
type GCS struct {
	*fakestorage.Server
	Traffic
	// Endpoint is the address of the JSON API.
	Endpoint string

	proxy *httptest.Server
	// writes makes a delete's check and its effect one step.
	writes sync.Mutex
	// policies holds an [iam.Policy] for each text of a plan.
	policies sync.Map
}

// NewGCS starts a server on loopback, with the given empty buckets.
func NewGCS(buckets ...string) (*GCS, error) {
	g := &GCS{proxy: httptest.NewUnstartedServer(nil)}
	host := g.proxy.Listener.Addr().String()
	var err error
	// Without PublicHost, every state reads as empty and nothing fails.
	g.Server, err = fakestorage.NewServerWithOptions(fakestorage.Options{
		NoListener: true, Scheme: "http", PublicHost: host, ExternalURL: "http://" + host, Writer: io.Discard,
	})
	if err != nil {
		return nil, err
	}
	for _, name := range buckets {
		g.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: name})
	}
	g.proxy.Config.Handler = g.wrap(http.HandlerFunc(g.serve))
	g.proxy.Start()
	g.Endpoint = g.proxy.URL + "/storage/v1/"
	return g, nil
}

// Close stops the server.
func (g *GCS) Close() {
	g.proxy.Close()
	g.Stop()
}

// Env points Terraform and tfrun at the server, with leave to write.
func (g *GCS) Env() []string {
	return []string{"GOOGLE_STORAGE_CUSTOM_ENDPOINT=" + g.Endpoint, "GOOGLE_OAUTH_ACCESS_TOKEN=" + WriterToken}
}

func (g *GCS) serve(w http.ResponseWriter, r *http.Request) {
	if !reads(r) {
		g.writes.Lock()
		defer g.writes.Unlock()
	}
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if token != WriterToken && token != ReaderToken && !strings.HasPrefix(token, accountToken) {
		googleError(w, http.StatusUnauthorized, "required", "Invalid Credentials")
		return
	}
	missing, err := g.missingPermission(token, r)
	switch {
	case err != nil:
		googleError(w, http.StatusBadRequest, "invalid", err.Error())
	case missing != "":
		googleError(w, http.StatusForbidden, "forbidden", "The caller does not have "+missing+" access.")
	case r.Method == http.MethodDelete && !g.mayDelete(r):
		googleError(w, http.StatusPreconditionFailed, "conditionNotMet", "At least one of the pre-conditions you specified did not hold.")
	default:
		g.HTTPHandler().ServeHTTP(w, r)
	}
}

func (g *GCS) mayDelete(r *http.Request) bool {
	expected := r.URL.Query().Get("ifGenerationMatch")
	object, err := g.GetObject(subject(r))
	return expected == "" || err != nil || expected == strconv.FormatInt(object.Generation, 10)
}

func googleError(w http.ResponseWriter, status int, reason, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"error": {"code": %d, "message": %q, "errors": [{"reason": %q, "message": %[2]q}]}}`, status, message, reason)
}
