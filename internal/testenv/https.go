package testenv

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
)

// ServeHTTPS also serves the API over HTTPS, with the bare repository at gitDir
// as [ProjectPath]. It returns the address, and the certificate of an authority
// that no system trusts.
func (g *GitLab) ServeHTTPS(gitDir string) (url string, caPEM []byte, err error) {
	git, err := exec.LookPath("git")
	if err != nil {
		return "", nil, err
	}
	const repository = "/" + ProjectPath + ".git"
	mux := http.NewServeMux()
	mux.Handle("/api/", g.server.Config.Handler)
	mux.Handle(repository+"/", &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Root: repository, Env: []string{"GIT_PROJECT_ROOT=" + gitDir, "GIT_HTTP_EXPORT_ALL=1"},
	})
	g.secure = httptest.NewUnstartedServer(mux)
	g.secure.Config.ErrorLog = log.New(io.Discard, "", 0) // tests also connect without the certificate
	g.secure.StartTLS()
	return g.secure.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: g.secure.Certificate().Raw}), nil
}
