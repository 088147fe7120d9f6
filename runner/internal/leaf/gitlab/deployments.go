package gitlab

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	api "github.com/xanzy/go-gitlab"
)

// A Project is one whose services are redeployed.
type Project struct {
	ID   int    `json:"id"`
	Path string `json:"path_with_namespace"`
	// Either is "disabled" in a project that can have no deployments.
	Environments string `json:"environments_access_level"`
	Pipelines    string `json:"builds_access_level"`
}

// An Environment is a place that a project deploys to.
type Environment struct {
	ID    int    `json:"id"`
	Name  string `json:"name"`
	State string `json:"state"`
}

// A Deployment is one attempt to deploy a commit to an environment.
type Deployment struct {
	ID        int       `json:"id"`
	Commit    string    `json:"sha"`
	Status    string    `json:"status"`
	CreatedAt time.Time `json:"created_at"`
	// Job is nil for a deployment made through the API, or whose pipeline is deleted.
	Job *PipelineJob `json:"deployable"`
}

// A PipelineJob is a job in any project. go-gitlab's own type lacks Archived.
type PipelineJob struct {
	ID            int       `json:"id"`
	Name          string    `json:"name"`
	Status        string    `json:"status"`
	FailureReason string    `json:"failure_reason"`
	Archived      bool      `json:"archived"`
	StartedAt     time.Time `json:"started_at"`
	URL           string    `json:"web_url"`
	Pipeline      struct {
		ID     int    `json:"id"`
		Status string `json:"status"`
	} `json:"pipeline"`
}

// Project returns the project at path.
func (c *Client) Project(ctx context.Context, path string) (Project, error) {
	return get[Project](ctx, c, "projects/"+api.PathEscape(path), nil)
}

// GroupProjects returns the live projects in a group and its subgroups, without
// those that are only shared with it.
func (c *Client) GroupProjects(ctx context.Context, path string) ([]Project, error) {
	q := query{IncludeSubgroups: api.Ptr(true), WithShared: api.Ptr(false), Archived: api.Ptr(false)}
	return getAll[Project](ctx, c, "groups/"+api.PathEscape(path)+"/projects", q)
}

// AvailableEnvironments returns the project's environments that are not stopped.
func (c *Client) AvailableEnvironments(ctx context.Context, project int) ([]Environment, error) {
	return getAll[Environment](ctx, c, fmt.Sprintf("projects/%d/environments", project), query{States: "available"})
}

// Environment returns one environment as it is now.
func (c *Client) Environment(ctx context.Context, project, id int) (Environment, error) {
	return get[Environment](ctx, c, fmt.Sprintf("projects/%d/environments/%d", project, id), nil)
}

// Deployments returns an environment's latest deployments in one status,
// newest first. Successful ones go by when they finished, since an old
// pipeline's job can be played late.
func (c *Client) Deployments(ctx context.Context, project int, environment, status string, limit int) ([]Deployment, error) {
	q := query{ListOptions: api.ListOptions{PerPage: limit, OrderBy: "id", Sort: "desc"}, Environment: environment, Status: status}
	if status == "success" {
		q.OrderBy = "finished_at"
	}
	return get[[]Deployment](ctx, c, fmt.Sprintf("projects/%d/deployments", project), &q)
}

// LatestAttempt returns the newest job with the name of job in its pipeline:
// job itself, or what retrying it has led to.
func (c *Client) LatestAttempt(ctx context.Context, project int, job PipelineJob) (PipelineJob, error) {
	// Trigger jobs can deploy too, and are listed apart.
	for _, kind := range []string{"jobs", "bridges"} {
		jobs, err := getAll[PipelineJob](ctx, c, fmt.Sprintf("projects/%d/pipelines/%d/%s", project, job.Pipeline.ID, kind), query{})
		if err != nil {
			return PipelineJob{}, err
		}
		jobs = slices.DeleteFunc(jobs, func(j PipelineJob) bool { return j.Name != job.Name })
		if len(jobs) > 0 {
			return slices.MaxFunc(jobs, func(a, b PipelineJob) int { return a.ID - b.ID }), nil
		}
	}
	return PipelineJob{}, fmt.Errorf("job %d: %w", job.ID, ErrNotFound)
}

// Retry runs job again, and returns the new job. If the reply is lost, it
// looks for that job before it asks again.
func (c *Client) Retry(ctx context.Context, project int, job PipelineJob) (retried PipelineJob, err error) {
	err = persist(ctx, func() error {
		postErr := c.once(ctx, func(option api.RequestOptionFunc) (response *api.Response, err error) {
			retried, response, err = send[PipelineJob](c, http.MethodPost, fmt.Sprintf("projects/%d/jobs/%d/retry", project, job.ID), nil, option)
			return response, err
		})
		// A job that has been retried is refused, so a 403 may mean the same.
		if !errors.Is(postErr, errUnanswered) && !errors.Is(postErr, ErrForbidden) {
			return postErr
		}
		var lookErr error
		if retried, lookErr = c.LatestAttempt(ctx, project, job); lookErr != nil {
			return fmt.Errorf("%s; and its effect could not be checked: %s", postErr.Error(), lookErr.Error())
		}
		if retried.ID != job.ID {
			return nil
		}
		return postErr
	})
	return retried, err
}

// Cancel stops a job. Doing so twice is harmless. A trigger job gives
// [ErrNotFound], and an outdated deployment's job [ErrForbidden].
func (c *Client) Cancel(ctx context.Context, project int, job PipelineJob) error {
	_, err := one(ctx, c, func(option api.RequestOptionFunc) (PipelineJob, *api.Response, error) {
		return send[PipelineJob](c, http.MethodPost, fmt.Sprintf("projects/%d/jobs/%d/cancel", project, job.ID), nil, option)
	})
	return err
}

// Play starts a manual job if GitLab allows that, which it does not while the
// job's deployment waits for approval. The job's status tells what happened.
func (c *Client) Play(ctx context.Context, project int, job PipelineJob) error {
	err := c.once(ctx, func(option api.RequestOptionFunc) (*api.Response, error) {
		_, response, err := send[PipelineJob](c, http.MethodPost, fmt.Sprintf("projects/%d/jobs/%d/play", project, job.ID), nil, option)
		return response, err
	})
	if errors.Is(err, errBadRequest) {
		return nil
	}
	return err
}
