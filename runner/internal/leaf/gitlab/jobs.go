package gitlab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"time"

	api "github.com/xanzy/go-gitlab"
)

// An ownJob is a job of the Terraform repository.
type ownJob struct {
	Status    string    `json:"status"`
	User      account   `json:"user"`
	Finished  time.Time `json:"finished_at"`
	Erased    time.Time `json:"erased_at"`
	Expires   time.Time `json:"artifacts_expire_at"`
	Artifacts []struct {
		Type string `json:"file_type"`
	} `json:"artifacts"`
}

func (j ownJob) ended() bool {
	return slices.Contains([]string{"success", "failed", "canceled"}, j.Status)
}

// lostArtifacts tells a job whose artifacts are gone from one that was killed
// before it uploaded any. An upload sets the time of expiry, and that stays.
func (j ownJob) lostArtifacts() bool {
	for _, artifact := range j.Artifacts {
		if artifact.Type == "archive" {
			return false
		}
	}
	return !j.Expires.IsZero() || !j.Erased.IsZero()
}

func (c *Client) job(ctx context.Context, project string, id int64) (ownJob, error) {
	return get[ownJob](ctx, c, fmt.Sprintf("projects/%s/jobs/%d", api.PathEscape(project), id), nil)
}

// JobUser asks GitLab who started the current job, since a job variable can
// replace GITLAB_USER_LOGIN. It returns "" if GitLab does not say.
func JobUser(ctx context.Context, env map[string]string) string {
	const tokenName, tokenTimeout = "CI_JOB_TOKEN", 10 * time.Second
	client, err := newClient(env["CI_API_V4_URL"], tokenName, env, api.NewJobClient)
	if err != nil || env[tokenName] == "" {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, tokenTimeout)
	defer cancel()
	job, _ := get[ownJob](ctx, client, "job", nil) // a name is no reason to stop an apply
	return job.User.Name
}

// JobEnded returns when a job ended, or the zero time if it has not.
func (c *Client) JobEnded(ctx context.Context, project string, id int64) (time.Time, error) {
	job, err := c.job(ctx, project, id)
	if err != nil || !job.ended() {
		return time.Time{}, err
	}
	return job.Finished, nil
}

// ErrArtifactsGone reports a job whose artifacts have expired or were erased.
var ErrArtifactsGone = errors.New("they have expired or were erased")

// Artifact returns one file of an ended job's artifacts, or nil if the job
// uploaded no such file. GitLab answers 404 in that case and in several others.
func (c *Client) Artifact(ctx context.Context, project string, id int64, path string) ([]byte, error) {
	job, err := c.job(ctx, project, id)
	switch {
	case err != nil:
		return nil, err
	case !job.ended():
		return nil, errors.New("it has not ended")
	case job.lostArtifacts():
		return nil, ErrArtifactsGone
	}
	data, err := one(ctx, c, func(option api.RequestOptionFunc) ([]byte, *api.Response, error) {
		file, response, err := c.api.Jobs.DownloadSingleArtifactsFile(project, int(id), (&url.URL{Path: path}).EscapedPath(), option)
		if err != nil {
			return nil, response, err
		}
		data, err := io.ReadAll(file)
		return data, response, err
	})
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return data, err
}
