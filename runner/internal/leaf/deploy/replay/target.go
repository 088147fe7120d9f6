// Package replay is the gitlab redeploy target. It runs the job of each
// environment's last successful deployment again, so that the same commit and
// the same job definition are deployed.
//
// It keeps no state. What is left to do is read from GitLab each time, so a run
// can be killed anywhere and the next one carries on.
package replay

import (
	"context"
	"errors"
	"slices"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
)

// API is what a target asks of GitLab.
type API interface {
	TokenName() string
	Project(ctx context.Context, path string) (gitlab.Project, error)
	GroupProjects(ctx context.Context, path string) ([]gitlab.Project, error)
	AvailableEnvironments(ctx context.Context, project int) ([]gitlab.Environment, error)
	Environment(ctx context.Context, project, id int) (gitlab.Environment, error)
	Deployments(ctx context.Context, project int, environment, status string, limit int) ([]gitlab.Deployment, error)
	LatestAttempt(ctx context.Context, project int, job gitlab.PipelineJob) (gitlab.PipelineJob, error)
	Retry(ctx context.Context, project int, job gitlab.PipelineJob) (gitlab.PipelineJob, error)
	Play(ctx context.Context, project int, job gitlab.PipelineJob) error
	Cancel(ctx context.Context, project int, job gitlab.PipelineJob) error
}

// A Target covers some environments of one project, or of a group's projects.
type Target struct {
	API API
	// Path is the project's or the group's.
	Path string
	// Environments are patterns for [deploy.Matches].
	Environments []string
	// IsOwn recognises the Terraform repository. Its apply jobs deploy to
	// environments of the same names, so a group must not take it in.
	IsOwn func(gitlab.Project) bool
	// OwnJob is the job that tfrun runs in, or 0.
	OwnJob int64

	// firstPause, if set, replaces [shortestPause].
	firstPause time.Duration
	places     map[deploy.Service]place
}

// place holds a service's IDs, which outlast a project's move.
type place struct {
	project, environment int
}

// Find implements [deploy.Target].
func (t *Target) Find(ctx context.Context) (services []deploy.Service, failures []deploy.Result) {
	fail := func(project string, err error) {
		failures = append(failures, deploy.Result{Service: deploy.Service{Project: project}}.Fail(t.explain(project, err)))
	}
	projects, err := t.projects(ctx)
	if err != nil {
		fail(t.Path, err)
	}
	t.places = map[deploy.Service]place{}
	for _, project := range projects {
		environments, err := t.API.AvailableEnvironments(ctx, project.ID)
		if err != nil {
			fail(project.Path, err)
		}
		for _, e := range environments {
			if slices.ContainsFunc(t.Environments, func(pattern string) bool { return deploy.Matches(pattern, e.Name) }) {
				s := deploy.Service{Project: project.Path, Environment: e.Name}
				services, t.places[s] = append(services, s), place{project.ID, e.ID}
			}
		}
	}
	return services, failures
}

func (t *Target) projects(ctx context.Context) ([]gitlab.Project, error) {
	project, err := t.API.Project(ctx, t.Path)
	if err == nil {
		return []gitlab.Project{project}, nil
	}
	if !errors.Is(err, gitlab.ErrNotFound) {
		return nil, err
	}
	projects, err := t.API.GroupProjects(ctx, t.Path)
	if errors.Is(err, gitlab.ErrNotFound) || err == nil && len(projects) == 0 {
		return nil, fault.Errorf("there is no project at or under %s that %s can see", t.Path, t.API.TokenName()).
			Hintf("correct the path in tfrun.yaml, or give the user of %s the Developer role there", t.API.TokenName())
	}
	return slices.DeleteFunc(projects, func(p gitlab.Project) bool {
		return p.Environments == "disabled" || p.Pipelines == "disabled" || t.IsOwn(p)
	}), err
}

// explain names the rights that a refused call needed.
func (t *Target) explain(project string, err error) error {
	if !errors.Is(err, gitlab.ErrForbidden) {
		return err
	}
	return fault.Errorf("%s may not deploy %s (403)", t.API.TokenName(), project).
		Hintf("it needs the api scope and the Developer role there; for a protected branch or environment, " +
			"a role that may merge or deploy to it, usually Maintainer")
}
