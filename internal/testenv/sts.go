package testenv

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"
)

// Provider is the one workload identity provider that [STS] knows.
const Provider = "projects/1/locations/global/workloadIdentityPools/tfrun/providers/gitlab"

// accountToken starts the access token of a service account.
const accountToken = "account-token:"

// STS stands in for Google's token exchange, and for impersonating a service
// account. Its ID tokens are not signed: "may:a,b" may act as the accounts a and b.
type STS struct {
	Traffic
	*httptest.Server
}

// NewSTS starts a server on loopback.
func NewSTS() *STS {
	s, mux := &STS{}, http.NewServeMux()
	mux.HandleFunc("POST /v1/token", exchangeToken)
	mux.HandleFunc("POST /v1/projects/-/serviceAccounts/{call}", impersonate)
	s.Server = httptest.NewServer(s.wrap(mux))
	return s
}

// Env points tfrun at the server.
func (s *STS) Env() []string {
	return []string{"TFRUN_STS_ENDPOINT=" + s.URL, "TFRUN_IAM_CREDENTIALS_ENDPOINT=" + s.URL}
}

func exchangeToken(w http.ResponseWriter, r *http.Request) {
	accounts, valid := strings.CutPrefix(r.FormValue("subject_token"), "may:")
	if !valid || r.FormValue("audience") != "//iam.googleapis.com/"+Provider ||
		r.FormValue("grant_type") != "urn:ietf:params:oauth:grant-type:token-exchange" ||
		r.FormValue("subject_token_type") != "urn:ietf:params:oauth:token-type:jwt" {
		replyWith(http.StatusBadRequest, map[string]string{"error": "invalid_grant"}).send(w)
		return
	}
	ok(struct {
		Token     string `json:"access_token"`
		Type      string `json:"token_type"`
		ExpiresIn int    `json:"expires_in"`
	}{"federated:" + accounts, "Bearer", 3600}).send(w)
}

func impersonate(w http.ResponseWriter, r *http.Request) {
	var asked struct {
		Scope []string `json:"scope"`
	}
	account, _, _ := strings.Cut(r.PathValue("call"), "@")
	allowed, federated := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer federated:")
	switch {
	case json.NewDecoder(r.Body).Decode(&asked) != nil || len(asked.Scope) == 0:
		googleError(w, http.StatusBadRequest, "invalid", "Scope required.")
	case !federated || !slices.Contains(strings.Split(allowed, ","), account):
		googleError(w, http.StatusForbidden, "forbidden", "Permission 'iam.serviceAccounts.getAccessToken' denied")
	default:
		ok(map[string]string{"accessToken": accountToken + account, "expireTime": time.Now().Add(time.Hour).UTC().Format(time.RFC3339)}).send(w)
	}
}
