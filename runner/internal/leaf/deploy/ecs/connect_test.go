package ecs

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
)

func TestCredentialsAndRegion(t *testing.T) {
	dir := folder(t, "token", "job-token", "config", "[profile ci]\nregion = eu-west-1\naws_access_key_id = PROFILE\naws_secret_access_key = x\n")
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>%s</AccessKeyId>
<SecretAccessKey>x</SecretAccessKey><SessionToken>x</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration>
</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`, r.FormValue("WebIdentityToken"))
	}))
	defer sts.Close()
	for name, c := range map[string]struct {
		env                 map[string]string
		region, key, signed string
	}{
		"keys":           {nil, "", "test", "us-east-1"},
		"the region key": {nil, "eu-north-1", "test", "eu-north-1"},
		"a profile": {map[string]string{
			"AWS_ACCESS_KEY_ID": "", "AWS_REGION": "", "AWS_PROFILE": "ci", "AWS_CONFIG_FILE": filepath.Join(dir, "config"),
		}, "", "PROFILE", "eu-west-1"},
		"web identity": {map[string]string{
			"AWS_ACCESS_KEY_ID": "", "AWS_WEB_IDENTITY_TOKEN_FILE": filepath.Join(dir, "token"),
			"AWS_ROLE_ARN": "arn:aws:iam::123456789012:role/ci", "AWS_ENDPOINT_URL_STS": sts.URL,
		}, "", "job-token", "us-east-1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("AWS_REGION", "")
			t.Setenv("AWS_DEFAULT_REGION", "")
			f := newStandIn(t)
			s := f.settings(web)
			s.Region = c.region
			maps.Copy(s.Env, c.env)
			_, failures := declaredIn(s).Find(t.Context())
			if !strings.Contains(f.authorization, "Credential="+c.key+"/") || !strings.Contains(f.authorization, "/"+c.signed+"/ecs/") {
				t.Errorf("signed with %q; failures: %v", f.authorization, failures)
			}
		})
	}
}

func TestASignatureErrorDoesNotRepeatTheSessionToken(t *testing.T) {
	f := newStandIn(t)
	f.refuse = func(string) string { return "InvalidSignatureException" }
	s := f.settings(web)
	s.Env["AWS_SESSION_TOKEN"] = "session-secret"
	results := run(t.Context(), declaredIn(s), afterApply())
	wantFailure(t, results, "", "InvalidSignatureException")
	if strings.Contains(fmt.Sprint(results), "session-secret") {
		t.Errorf("got %v", results)
	}
}

func TestAnEndpointThatHangsUpIsOneFailure(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	s := newStandIn(t).settings(web + ", api: {task_definition: api, desired_count: 1}")
	s.Env["AWS_ENDPOINT_URL"] = server.URL
	wantFailure(t, run(t.Context(), declaredIn(s), afterApply()), "", "cluster prod", "request send failed")
}
