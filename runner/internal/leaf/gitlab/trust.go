package gitlab

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/url"
	"os"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// caVariable names the file with GitLab's certificate chain. A runner sets up
// trust only in the container that clones, and gives the job's just this file.
const caVariable = "CI_SERVER_TLS_CA_FILE"

// newTransport trusts GitLab's own authority, as well as the system's.
func newTransport(env map[string]string) (http.RoundTripper, error) {
	if env[caVariable] == "" {
		return http.DefaultTransport, nil
	}
	const hint = "set it to a file of PEM certificates, or unset it"
	certificates, err := os.ReadFile(env[caVariable])
	if err != nil {
		return nil, fault.Errorf("reading %s: %w", caVariable, err).Hintf(hint)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	if !roots.AppendCertsFromPEM(certificates) {
		return nil, fault.Errorf("%s is %s, which holds no certificate", caVariable, env[caVariable]).Hintf(hint)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return transport, nil
}

// TrustedServers returns the file with GitLab's certificate chain, and the
// servers for which git should use it. A runner may clone from another address
// than the instance's own.
func TrustedServers(env map[string]string) (caFile string, servers []string) {
	if env[caVariable] == "" {
		return "", nil
	}
	for _, name := range []string{"CI_SERVER_URL", "CI_REPOSITORY_URL", "CI_API_V4_URL"} {
		if address, err := url.Parse(env[name]); err == nil && address.Scheme == "https" {
			servers = append(servers, "https://"+address.Host)
		}
	}
	slices.Sort(servers)
	return env[caVariable], slices.Compact(servers)
}
