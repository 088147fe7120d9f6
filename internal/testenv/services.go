package testenv

import (
	"fmt"
	"slices"
	"time"
)

// A Deployment describes one pipeline of a service, and its deploy job.
type Deployment struct {
	Project, Environment, Commit string
	// Status is the job's: success (the default), failed, running, pending,
	// manual, or created while the pipeline builds. An unfinished one stays so
	// until [GitLab.SetStatus].
	Status string
	// NoJob marks a deployment made through the API.
	NoJob bool
	// Trigger marks a trigger job, which GitLab lists apart.
	Trigger bool
	// Archived jobs, and those of a Protected environment, cannot be retried.
	Archived, Protected bool
	// NeedsApproval makes each replay wait as a manual job, which can be played
	// only after [GitLab.ApproveDeployment].
	NeedsApproval bool
	// ArtifactsExpired makes every replay fail before it starts.
	ArtifactsExpired bool
	// FailedReplays is how many replays fail before one succeeds.
	FailedReplays int
	// ReplayTakes is how long a replay runs.
	ReplayTakes time.Duration
	// HoldReplay, if set, is the status in which a replay stays until [GitLab.SetStatus].
	HoldReplay string
}

// services is the state of the projects that deploy.
type services struct {
	projects []*project
	jobs     []*job
	replays  []string
	// mostRunning is the highest number of replays that ran at once.
	mostRunning int
}

type project struct {
	ID           int    `json:"id"`
	Path         string `json:"path_with_namespace"`
	environments []*environment
}

type environment struct {
	ID    int    `json:"id"`
	Name  string `json:"name"`
	State string `json:"state"`
}

// A job and its deployment share an ID here.
type job struct {
	*Deployment
	id, pipeline               int
	status, failure            string
	created, started, finished time.Time
	// ends is when a replay that runs by itself finishes.
	ends    time.Time
	retried bool
	// unapproved is set while its deployment waits for approval.
	unapproved bool
}

// AddProject adds a project with a given ID.
func (g *GitLab) AddProject(path string, id int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.projects = append(g.projects, &project{ID: id, Path: path})
}

func (g *GitLab) environment(path, name string) *environment {
	at := slices.IndexFunc(g.projects, func(p *project) bool { return p.Path == path })
	if at < 0 {
		at, g.projects = len(g.projects), append(g.projects, &project{ID: 1000 + g.nextID(), Path: path})
	}
	p := g.projects[at]
	at = slices.IndexFunc(p.environments, func(e *environment) bool { return e.Name == name })
	if at < 0 {
		at, p.environments = len(p.environments), append(p.environments, &environment{ID: g.nextID(), Name: name, State: "available"})
	}
	return p.environments[at]
}

// Deploy adds a deployment, with its project and environment if they are new,
// and returns its job's ID.
func (g *GitLab) Deploy(d Deployment) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.advance()
	g.environment(d.Project, d.Environment)
	j := &job{Deployment: &d, id: g.nextID(), pipeline: g.nextID(), created: time.Now()}
	g.jobs = append(g.jobs, j)
	if d.Status == "" {
		d.Status = "success"
	}
	g.move(j, d.Status, time.Now())
	return j.id
}

// Stop stops an environment.
func (g *GitLab) Stop(project, environment string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.environment(project, environment).State = "stopped"
}

// SetStatus moves on the newest attempt of a job that [GitLab.Deploy] returned.
func (g *GitLab) SetStatus(id int, status string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.move(g.newestAttempt(id), status, time.Now())
}

// ApproveDeployment approves the newest attempt of a job that [GitLab.Deploy]
// returned. As in GitLab, that does not start it.
func (g *GitLab) ApproveDeployment(id int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.newestAttempt(id).unapproved = false
}

// Status returns that of the newest attempt of a job that [GitLab.Deploy] returned.
func (g *GitLab) Status(id int) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.advance()
	return g.newestAttempt(id).status
}

func (g *GitLab) newestAttempt(id int) *job {
	first := g.jobs[slices.IndexFunc(g.jobs, func(j *job) bool { return j.id == id })]
	return g.jobs[slices.IndexFunc(g.jobs, func(j *job) bool { return j.pipeline == first.pipeline && !j.retried })]
}

// Replays returns the jobs retried since the last call, as "PROJECT ENVIRONMENT COMMIT".
func (g *GitLab) Replays() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	replays := g.replays
	g.replays = nil
	return replays
}

// MostRunning returns the highest number of replays that ran at once.
func (g *GitLab) MostRunning() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.mostRunning
}

// Live returns the commit that an environment runs: that of the deployment
// that succeeded last.
func (g *GitLab) Live(project, environment string) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.advance()
	if live := g.lastSuccess(project, environment); live != nil {
		return live.Commit
	}
	return ""
}

func (g *GitLab) lastSuccess(project, environment string) (last *job) {
	for _, j := range g.jobs {
		if j.Project == project && j.Environment == environment && j.status == "success" && (last == nil || !j.finished.Before(last.finished)) {
			last = j
		}
	}
	return last
}

// outdated is the rule of "Prevent outdated deployment jobs", which is on by
// default. Such a job can be neither played nor cancelled.
func (g *GitLab) outdated(j *job) bool {
	last := g.lastSuccess(j.Project, j.Environment)
	return !j.done() && last != nil && j.id < last.id && j.Commit != last.Commit
}

func (j *job) done() bool {
	return j.status == "success" || j.status == "failed" || j.status == "canceled"
}

func (g *GitLab) move(j *job, status string, at time.Time) {
	j.status, j.ends = status, time.Time{}
	if j.started.IsZero() && (status == "running" || status == "success" || status == "failed") {
		j.started = at
	}
	if j.done() {
		j.finished = at
	}
	if status == "success" {
		g.environment(j.Project, j.Environment).State = "available" // a deployment revives a stopped one
	}
}

// advance finishes the replays whose time has come.
func (g *GitLab) advance() {
	for _, j := range g.jobs {
		if j.ends.IsZero() || j.ends.After(time.Now()) {
			continue
		}
		status := "success"
		if j.FailedReplays > 0 {
			status, j.failure = "failed", "script_failure"
			j.FailedReplays--
		}
		g.move(j, status, j.ends)
	}
}

// retry makes the new job that GitLab would: same pipeline, commit and definition.
func (g *GitLab) retry(old *job) *job {
	j := &job{Deployment: old.Deployment, id: g.nextID(), pipeline: old.pipeline, created: time.Now()}
	old.retried = true
	g.jobs = append(g.jobs, j)
	if j.NeedsApproval {
		j.status, j.unapproved = "manual", true
	} else {
		g.startReplay(j)
	}
	return j
}

func (g *GitLab) startReplay(j *job) {
	now := time.Now()
	g.replays = append(g.replays, fmt.Sprint(j.Project, " ", j.Environment, " ", j.Commit))
	switch {
	case j.ArtifactsExpired:
		j.status, j.failure, j.finished = "failed", "missing_dependency_failure", now
	case j.HoldReplay != "":
		g.move(j, j.HoldReplay, now)
	default:
		g.move(j, "running", now)
		j.ends = now.Add(j.ReplayTakes)
	}
	running := slices.DeleteFunc(slices.Clone(g.jobs), func(j *job) bool { return j.ends.IsZero() })
	g.mostRunning = max(g.mostRunning, len(running))
}
