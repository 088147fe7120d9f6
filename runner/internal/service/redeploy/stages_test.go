package redeploy

import (
	"testing"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
)

func TestFilter(t *testing.T) {
	login := deploy.Service{Project: "acme/comments", Environment: "review/login"}
	wholeGroup := deploy.Service{Project: "acme"}
	for _, c := range []struct {
		filter  Filter
		service deploy.Service
		want    bool
	}{
		{Filter{}, login, true},
		{Filter{Project: "ACME"}, login, true},
		{Filter{Project: "acme/comment"}, login, false},
		{Filter{Environment: "review/*"}, login, true},
		{Filter{Project: "acme", Environment: "staging"}, login, false},
		{Filter{Project: "acme/comments", Environment: "staging"}, wholeGroup, true},
		{Filter{Project: "other"}, wholeGroup, false},
	} {
		if got := c.filter.Selects(c.service); got != c.want {
			t.Errorf("%+v selects %+v: got %t", c.filter, c.service, got)
		}
	}
}
