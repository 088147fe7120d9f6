package store

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"cloud.google.com/go/storage"
	"golang.org/x/oauth2"
	"google.golang.org/api/impersonate"
	"google.golang.org/api/option"
	"google.golang.org/api/transport"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// AccessHint is the remedy for a 403 from the state bucket.
const AccessHint = "grant this identity roles/storage.objectUser on the bucket; " +
	"roles/storage.objectViewer is enough for `tfrun plan --preview`"

const credentialsHint = "run `gcloud auth application-default login`, " +
	"or set GOOGLE_APPLICATION_CREDENTIALS or a fresh GOOGLE_OAUTH_ACCESS_TOKEN"

// Access is how to reach a bucket.
type Access struct {
	token, credentials, impersonate string
	// delegates has commas between its accounts, which keeps Access comparable.
	delegates             string
	endpoint              string
	encryptionKey, kmsKey string
	// emulated follows the Google library, which then sends no credentials.
	emulated bool
}

// AccessFor reads the same settings as the gcs backend, in the same order, so
// that tfrun and Terraform act as one identity.
func AccessFor(backend, env map[string]string) Access {
	return Access{
		token:       env["GOOGLE_OAUTH_ACCESS_TOKEN"],
		credentials: cmp.Or(env["GOOGLE_BACKEND_CREDENTIALS"], env["GOOGLE_CREDENTIALS"]),
		impersonate: cmp.Or(backend["impersonate_service_account"],
			env["GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT"], env["GOOGLE_IMPERSONATE_SERVICE_ACCOUNT"]),
		delegates: backend["impersonate_service_account_delegates"],
		endpoint: cmp.Or(backend["storage_custom_endpoint"],
			env["GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT"], env["GOOGLE_STORAGE_CUSTOM_ENDPOINT"]),
		encryptionKey: env["GOOGLE_ENCRYPTION_KEY"],
		kmsKey:        cmp.Or(backend["kms_encryption_key"], env["GOOGLE_KMS_ENCRYPTION_KEY"]),
		emulated:      env["STORAGE_EMULATOR_HOST"] != "",
	}
}

// ProviderAccess reads the settings of Google's provider, which are not all the backend's.
func ProviderAccess(env map[string]string) Access {
	return Access{token: env["GOOGLE_OAUTH_ACCESS_TOKEN"], credentials: env["GOOGLE_CREDENTIALS"], impersonate: env["GOOGLE_IMPERSONATE_SERVICE_ACCOUNT"]}
}

// Tokens returns a source of access tokens for Google's other services, such as GKE.
func (a Access) Tokens(ctx context.Context) (func() (string, error), error) {
	// With the email scope, a cluster's RBAC knows the account by name.
	scopes := []string{"https://www.googleapis.com/auth/cloud-platform", "https://www.googleapis.com/auth/userinfo.email"}
	ctx = context.WithoutCancel(ctx)
	options, err := a.identity(ctx, scopes...)
	if err != nil {
		return nil, err
	}
	unusable := func(err error) error {
		return fault.Errorf("no usable Google credentials: %w", err).Hintf(credentialsHint)
	}
	credentials, err := transport.Creds(ctx, append(options, option.WithScopes(scopes...))...)
	if err != nil {
		return nil, unusable(err)
	}
	source := oauth2.ReuseTokenSource(nil, credentials.TokenSource)
	return func() (string, error) {
		token, err := source.Token()
		if err != nil {
			return "", unusable(err)
		}
		return token.AccessToken, nil
	}, nil
}

func (a Access) client(ctx context.Context) (*storage.Client, error) {
	// The client refreshes its token with this context, and the outcome of an
	// interrupted apply must still be recorded.
	ctx = context.WithoutCancel(ctx)
	options, err := a.identity(ctx, storage.ScopeReadWrite)
	if err != nil {
		return nil, err
	}
	options = append(options, storage.WithJSONReads(), storage.WithDisabledClientMetrics())
	if a.endpoint != "" {
		options = append(options, option.WithEndpoint(a.endpoint))
	}
	client, err := storage.NewClient(ctx, options...)
	if err != nil {
		return nil, fault.Errorf("no usable Google credentials: %w", err).Hintf(credentialsHint)
	}
	return client, nil
}

func (a Access) identity(ctx context.Context, scopes ...string) ([]option.ClientOption, error) {
	var options []option.ClientOption
	switch {
	case a.emulated:
		return nil, nil
	case a.token != "":
		options = append(options, option.WithTokenSource(oauth2.StaticTokenSource(&oauth2.Token{AccessToken: a.token})))
	case a.credentials != "":
		var file struct {
			Type option.CredentialsType `json:"type"`
		}
		data := fileOrContents(a.credentials)
		if json.Unmarshal(data, &file) != nil || file.Type == "" {
			return nil, fault.Errorf("GOOGLE_BACKEND_CREDENTIALS or GOOGLE_CREDENTIALS is neither a credentials file nor its JSON").
				Hintf("set it to the file's absolute path")
		}
		options = append(options, option.WithAuthCredentialsJSON(file.Type, data))
	}
	if a.impersonate == "" {
		return options, nil
	}
	config := impersonate.CredentialsConfig{TargetPrincipal: a.impersonate, Scopes: scopes}
	if a.delegates != "" {
		config.Delegates = strings.Split(a.delegates, ",")
	}
	source, err := impersonate.CredentialsTokenSource(ctx, config, options...)
	if err != nil {
		return nil, fault.Errorf("impersonating %s: %w", a.impersonate, err).Hintf(credentialsHint)
	}
	return []option.ClientOption{option.WithTokenSource(source)}, nil
}

type encryption struct {
	supplied []byte
	kms      string
}

func (a Access) encryption() (encryption, error) {
	if a.encryptionKey == "" {
		return encryption{kms: a.kmsKey}, nil
	}
	key, err := base64.StdEncoding.DecodeString(strings.TrimSpace(string(fileOrContents(a.encryptionKey))))
	if err != nil || len(key) != 32 {
		return encryption{}, fault.Errorf("GOOGLE_ENCRYPTION_KEY is not a key").Hintf("set it to 32 bytes in base64")
	}
	return encryption{supplied: key}, nil
}

// fileOrContents reads a setting that may be a path or the value itself.
func fileOrContents(setting string) []byte {
	name := setting
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		home, _ := os.UserHomeDir()
		name = filepath.Join(home, rest)
	}
	if data, err := os.ReadFile(name); err == nil {
		return data
	}
	return []byte(setting)
}
