package store

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
)

func TestImpersonationGoesThroughTheBackendsDelegates(t *testing.T) {
	t.Setenv("GCE_METADATA_HOST", "127.0.0.1:1")
	delegates := make(chan []string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var asked struct{ Delegates []string }
		if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
			t.Error(err)
		}
		delegates <- asked.Delegates
		fmt.Fprint(w, `{"accessToken": "impersonated", "expireTime": "2999-01-01T00:00:00Z"}`)
	}))
	defer server.Close()

	// The library's address is fixed, but it copies the default transport.
	defer func(usual http.RoundTripper) { http.DefaultTransport = usual }(http.DefaultTransport)
	toServer := func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("tcp", server.Listener.Addr().String())
	}
	http.DefaultTransport = &http.Transport{DialContext: toServer, DialTLSContext: toServer}

	access := AccessFor(
		map[string]string{"impersonate_service_account": "state@p", "impersonate_service_account_delegates": "a@p,b@p"},
		map[string]string{"GOOGLE_OAUTH_ACCESS_TOKEN": "own"})
	next, err := access.Tokens(t.Context())
	expect(t, "impersonating", err, nil)
	if token, err := next(); token != "impersonated" {
		t.Fatalf("got %q, %v", token, err)
	}
	if got, want := <-delegates, []string{"projects/-/serviceAccounts/a@p", "projects/-/serviceAccounts/b@p"}; !slices.Equal(got, want) {
		t.Errorf("the delegates are %q, want %q", got, want)
	}
}
