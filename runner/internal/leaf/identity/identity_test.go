package identity

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/oauth2/google"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/internal/testenv"
)

func account(name string) Account {
	return Account{Provider: testenv.Provider, Email: name + "@acme.iam.gserviceaccount.com"}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// jobEnv is the environment of a job whose token exchange is on loopback.
func jobEnv(t *testing.T, idToken string) map[string]string {
	sts := testenv.NewSTS()
	t.Cleanup(sts.Close)
	env := map[string]string{TokenVariable: idToken}
	for _, setting := range sts.Env() {
		name, url, _ := strings.Cut(setting, "=")
		env[name] = url + "/"
	}
	return env
}

// accessToken does with env what Google's libraries do.
func accessToken(t *testing.T, env map[string]string) (string, error) {
	data, err := os.ReadFile(env["GOOGLE_APPLICATION_CREDENTIALS"])
	check(t, err)
	credentials, err := google.CredentialsFromJSONWithType(t.Context(), data, google.ExternalAccount, "https://www.googleapis.com/auth/cloud-platform")
	check(t, err)
	token, err := credentials.TokenSource.Token()
	if err != nil {
		return "", err
	}
	return token.AccessToken, nil
}

func TestAJobActsAsJustTheAccountsThatItMay(t *testing.T) {
	job, dir := jobEnv(t, "may:staging,staging-read"), t.TempDir()
	envs := map[string]map[string]string{}
	// All share one folder, so all are written before any is used.
	for _, name := range []string{"staging", "staging-read", "production"} {
		env, err := account(name).Env(job, dir)
		check(t, err)
		envs[name] = env
	}
	for _, name := range []string{"staging", "staging-read"} {
		if token, err := accessToken(t, envs[name]); err != nil || token != "account-token:"+name {
			t.Errorf("%s: got %q, %v", name, token, err)
		}
	}
	if token, err := accessToken(t, envs["production"]); err == nil || !strings.Contains(err.Error(), "403") {
		t.Errorf("production: got %q, %v; want a 403", token, err)
	}
}

func TestOtherCredentialsAreRemovedFromACopy(t *testing.T) {
	job := map[string]string{TokenVariable: "id-token-text", "GOOGLE_PROJECT": "acme"}
	for _, name := range []string{
		"GOOGLE_CREDENTIALS", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_OAUTH_ACCESS_TOKEN", "GOOGLE_BACKEND_CREDENTIALS",
		"GOOGLE_CLOUD_KEYFILE_JSON", "GCLOUD_KEYFILE_JSON", "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT", "GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT",
	} {
		job[name] = "other"
	}
	before, dir := maps.Clone(job), t.TempDir()
	env, err := account("staging").Env(job, dir)
	check(t, err)
	file := env["GOOGLE_CREDENTIALS"]
	want := map[string]string{TokenVariable: "id-token-text", "GOOGLE_PROJECT": "acme", "GOOGLE_CREDENTIALS": file, "GOOGLE_APPLICATION_CREDENTIALS": file}
	if !maps.Equal(env, want) || filepath.Dir(file) != dir {
		t.Errorf("got %v, want %v with a file in %s", env, want, dir)
	}
	if !maps.Equal(job, before) {
		t.Errorf("the job's own environment became %v", job)
	}
}

func TestTheFilesArePrivateAndNameGoogleByDefault(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "credentials")
	env, err := account("staging").Env(map[string]string{TokenVariable: "id-token-text"}, dir)
	check(t, err)
	data, err := os.ReadFile(env["GOOGLE_CREDENTIALS"])
	check(t, err)
	var written externalAccount
	check(t, json.Unmarshal(data, &written))
	const impersonation = "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/staging@acme.iam.gserviceaccount.com:generateAccessToken"
	if written.TokenURL != "https://sts.googleapis.com/v1/token" || written.ImpersonationURL != impersonation {
		t.Errorf("wrote %s", data)
	}
	for _, path := range []string{dir, env["GOOGLE_CREDENTIALS"], written.Source.File} {
		info, err := os.Stat(path)
		check(t, err)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
	}
}

func TestAJobWithoutATokenIsToldHowToGetOne(t *testing.T) {
	_, err := account("staging").Env(map[string]string{"GOOGLE_OAUTH_ACCESS_TOKEN": "other"}, t.TempDir())
	if err == nil || !strings.Contains(fault.Hint(err), "id_tokens: {TFRUN_ID_TOKEN:") {
		t.Errorf("got %v, with the hint %q", err, fault.Hint(err))
	}
}

func TestNoAccountChangesNothing(t *testing.T) {
	job, dir := map[string]string{"GOOGLE_OAUTH_ACCESS_TOKEN": "own"}, t.TempDir()
	env, err := Account{}.Env(maps.Clone(job), dir)
	check(t, err)
	if files, _ := os.ReadDir(dir); !maps.Equal(env, job) || len(files) > 0 {
		t.Errorf("got %v, and wrote %v", env, files)
	}
	denied := errors.New("denied")
	for _, err := range []error{Account{}.Explain(denied), Account{}.ExplainState(denied, "key", "staging")} {
		if err.Error() != "denied" || fault.Hint(err) != "" {
			t.Errorf("got %v, with the hint %q", err, fault.Hint(err))
		}
	}
	if hint := (Account{}).RemoteStateHint(); strings.Contains(hint, "shared_states") {
		t.Errorf("the hint assumes tfrun's accounts: %s", hint)
	}
}

func TestErrorsNameTheAccountAndTheRemedy(t *testing.T) {
	a, denied := account("staging"), errors.New("denied")
	for hint, err := range map[string]error{
		"may act as that account":                               a.Explain(denied),
		"`\"old/default.tfstate\" = \"staging\"` to existing_s": a.ExplainState(denied, "old/default.tfstate", "staging"),
	} {
		if !errors.Is(err, denied) || err.Error() != "as "+a.Email+": denied" || !strings.Contains(fault.Hint(err), hint) {
			t.Errorf("got %v, with the hint %q; want %q", err, fault.Hint(err), hint)
		}
	}
	if err := a.Explain(nil); err != nil {
		t.Errorf("success became %v", err)
	}
	if hint := a.RemoteStateHint(); !strings.Contains(hint, a.Email) || !strings.Contains(hint, "shared_states") {
		t.Errorf("got the hint %q", hint)
	}
}
