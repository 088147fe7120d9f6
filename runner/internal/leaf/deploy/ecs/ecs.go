// Package ecs makes Amazon ECS clusters run the services that YAML files declare.
//
// [New] returns two targets over one reading of the files. The first creates,
// updates or redeploys each declared service. The second drains and deletes the
// clusters' other services, and is for use only after the first has succeeded.
// Neither changes anything unless every file could be read.
package ecs

import (
	"sync"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
)

// Settings are one ecs entry of a redeploy list.
type Settings struct {
	Name string
	// Services is the absolute path of a YAML file, or of a folder of them.
	Services string
	// Cluster names the cluster of a file, or chooses among those of a folder.
	Cluster, Region string
	// Variables are the values of ${NAME} in the files.
	Variables map[string]string
	Env       map[string]string
}

// pollInterval is how often the services being awaited are looked at, all together.
const pollInterval = 5 * time.Second

// New returns the target for the declared services, and the one that deletes all others.
func New(s Settings) (declared, undeclared deploy.Target) { return newTargets(s, pollInterval) }

func newTargets(s Settings, interval time.Duration) (declared, undeclared deploy.Target) {
	t := target{name: s.Name, open: sync.OnceValues(func() (*session, error) {
		clusters, err := load(s)
		if err != nil {
			return nil, err
		}
		client, err := connect(s)
		if err != nil {
			return nil, err
		}
		return &session{clusters: clusters, api: &api{client: client, interval: interval}}, nil
	})}
	return declaredTarget{t}, undeclaredTarget{t}
}

// A target is what the two targets share.
type target struct {
	name string
	open func() (*session, error)
}

// A session is the declarations, and the way to AWS.
type session struct {
	clusters []*cluster
	api      *api
}

func (t target) service(c *cluster, name string) deploy.Service {
	return deploy.Service{Project: t.name, Environment: c.name() + "/" + name}
}

func (t target) findFailed(err error) ([]deploy.Service, []deploy.Result) {
	return nil, []deploy.Result{deploy.Result{Service: deploy.Service{Project: t.name}}.Fail(err)}
}
