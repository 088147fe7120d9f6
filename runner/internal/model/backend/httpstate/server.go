package httpstate

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
)

// A Home is the repository's own GitLab. Its tokens are sent nowhere else.
type Home struct {
	// Env is the job's, without any workspace's variables.
	Env map[string]string
	// Project returns the repository's ID or path there, or "".
	Project func(context.Context) string
}

func (h Home) api() string { return strings.TrimSuffix(h.Env["CI_API_V4_URL"], "/") }

// login prefers the job's token. GitLab takes that under one user name, and an access token under any other.
func (h Home) login() (user, password string) {
	if token := h.Env["CI_JOB_TOKEN"]; token != "" {
		return "gitlab-ci-token", token
	}
	return "tfrun", h.Env["GITLAB_TOKEN"]
}

// A Server is a server of states, as one stack's backend block reaches it.
type Server struct {
	id       string
	settings settings
	client   *client
	// ownProject is the API's address of the repository's project, where that is needed.
	ownProject string
	// projectToken is an access token that can see a GitLab project, or "".
	projectToken string
	engineEnv    map[string]string
}

// Open connects as the backend would with those settings and that environment. It makes no request.
func Open(ctx context.Context, place tfstate.Backend, block, env map[string]string, home Home) (*Server, error) {
	s := &Server{id: "http " + place.Bucket, settings: settings{block, env}, engineEnv: map[string]string{}}
	if place.Bucket == "" {
		project := home.Project(ctx)
		if home.api() == "" || project == "" {
			return nil, fault.Errorf("%s needs the address of its GitLab project", place).
				Hintf("set CI_API_V4_URL as in https://gitlab.example.com/api/v4, and CI_PROJECT_ID unless the remote's address names the project")
		}
		s.ownProject = home.api() + "/projects/" + url.PathEscape(project)
	}
	user, password := s.settings.get("username"), s.settings.get("password")
	if address, err := url.Parse(s.settings.get("address")); err == nil && address.User != nil && user == "" && place.Bucket != "" {
		user = address.User.Username()
		password, _ = address.User.Password()
	}
	authority := s.settings.get("client_ca_certificate_pem")
	if atHome := home.api() != "" && strings.HasPrefix(place.Address(s.ownProject), home.api()+"/projects/"); atHome {
		if password == "" {
			user, password = home.login()
		}
		if file, _ := gitlab.TrustedServers(home.Env); file != "" && authority == "" {
			pem, _ := os.ReadFile(file) // without it, the connection says what is wrong
			authority = string(pem)
			s.engineEnv["TF_HTTP_CLIENT_CA_CERTIFICATE_PEM"] = authority
		}
	}
	if place.InGitLab() && password == "" {
		return nil, fault.Errorf("there is no token for %s", place).
			Hintf("set GITLAB_TOKEN to an access token with the api scope and CI_API_V4_URL to its GitLab's API, or set TF_HTTP_USERNAME and TF_HTTP_PASSWORD")
	}
	switch {
	case password != home.Env["CI_JOB_TOKEN"]:
		s.projectToken = password
	case s.ownProject != "":
		s.projectToken = home.Env["GITLAB_TOKEN"]
	}
	if user != "" {
		s.engineEnv["TF_HTTP_USERNAME"], s.engineEnv["TF_HTTP_PASSWORD"] = user, password
	}
	var err error
	s.client, err = newClient(s.settings, user, password, authority)
	return s, err
}

// ID implements [backend.Storage].
func (s *Server) ID() string { return s.id }

// EngineEnv implements [backend.EnvGiver]. A credential goes there, and so into no saved plan.
func (s *Server) EngineEnv() map[string]string { return s.engineEnv }

// State implements [backend.Storage].
func (s *Server) State(place tfstate.Backend, _ string) backend.State {
	st := &state{server: s, place: place, address: place.Address(s.ownProject), updateMethod: cmp.Or(s.settings.get("update_method"), "POST")}
	declared := tfstate.PlaceOf(tfstate.HTTP, map[string]string{"address": s.settings.get("address")})
	switch {
	case place.InGitLab():
		st.lock, st.unlock = endpoint{"POST", st.address + "/lock"}, endpoint{"DELETE", st.address + "/lock"}
	case declared != place: // the lock's addresses are those of another state
		st.borrowed = true
	default:
		st.lock = endpoint{cmp.Or(s.settings.get("lock_method"), "LOCK"), s.settings.get("lock_address")}
		st.unlock = endpoint{cmp.Or(s.settings.get("unlock_method"), "UNLOCK"), s.settings.get("unlock_address")}
	}
	if st.lock.address == "" {
		return st
	}
	return lockedState{st}
}

// List implements [backend.Storage].
func (*Server) List(ctx context.Context, states []backend.State) (map[string]backend.Listed, error) {
	return backend.ListByReading(ctx, states, backend.StatesAtOnce)
}

// Workspaces implements [backend.Storage].
func (*Server) Workspaces(context.Context, tfstate.Backend) ([]string, error) {
	return []string{tfstate.DefaultWorkspace}, nil
}
