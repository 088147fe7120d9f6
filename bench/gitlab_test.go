package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gitlab.com/tfrun/tfrun/internal/testenv"
)

// A project is a repository on the stand-in for GitLab, which lies behind the lab's network.
type project struct {
	*repository
	gitlab *testenv.GitLab
	url    string
	lastID int
	// requests holds the merged ones by their branch and commit, and open is the only other.
	requests map[string]int
	open     testenv.MergeRequest
}

func (r *repository) onGitLab() *project {
	gitlab, handler := testenv.NewGitLabHandler()
	gitlab.BranchTip = r.tip
	return &project{repository: r, gitlab: gitlab, requests: map[string]int{}, url: r.serve(r.network.delay(handler))}
}

// tip returns "" for a branch that does not exist.
func (r *repository) tip(branch string) string {
	commit, _ := os.ReadFile(filepath.Join(r.dir, ".git/refs/heads", branch))
	return strings.TrimSpace(string(commit))
}

func (p *project) nextID() int {
	p.lastID++
	return p.lastID
}

// A pipeline runs one commit.
type pipeline struct {
	*project
	branch    string
	variables []string
	// request is the merge request that gets its note.
	request int
}

func (p *project) newPipeline(branch string, request testenv.MergeRequest, variables ...string) *pipeline {
	p.gitlab.PutMergeRequest(request)
	return &pipeline{project: p, branch: branch, request: request.IID, variables: append(variables,
		"GITLAB_CI=true", "GITLAB_TOKEN="+testenv.APIToken, "CI_API_V4_URL="+p.url+"/api/v4", "CI_DEFAULT_BRANCH=master",
		fmt.Sprint("CI_PROJECT_ID=", testenv.Project), fmt.Sprint("CI_PIPELINE_ID=", p.nextID()),
		"CI_COMMIT_REF_NAME="+branch, "CI_COMMIT_SHA="+p.tip(branch),
	)}
}

// merged starts the pipeline of a branch whose tip a merge request has just brought.
func (p *project) merged(branch string) *pipeline {
	request := testenv.MergeRequest{IID: p.requestOf(branch), State: "merged", Source: "feature", Target: branch, SHA: p.tip(branch), MergedAt: time.Now()}
	return p.newPipeline(branch, request, "CI_PIPELINE_SOURCE=push", "CI_COMMIT_BRANCH="+branch)
}

func (p *project) requestOf(branch string) int {
	key := branch + " " + p.tip(branch)
	if p.requests[key] == 0 {
		p.requests[key] = p.nextID()
	}
	return p.requests[key]
}

// proposed starts the pipeline of a new merge request, and closes the last one.
func (p *project) proposed(source, target string) *pipeline {
	request := testenv.MergeRequest{IID: p.nextID(), State: "opened", Source: source, Target: target, SHA: p.tip(source)}
	if p.open.IID != 0 {
		p.open.State = "closed"
		p.gitlab.PutMergeRequest(p.open)
	}
	p.open = request
	return p.newPipeline(source, request,
		"CI_PIPELINE_SOURCE=merge_request_event", "CI_MERGE_REQUEST_EVENT_TYPE=detached", fmt.Sprint("CI_MERGE_REQUEST_IID=", request.IID),
		"CI_MERGE_REQUEST_SOURCE_BRANCH_NAME="+source, "CI_MERGE_REQUEST_TARGET_BRANCH_NAME="+target,
		fmt.Sprint("CI_MERGE_REQUEST_PROJECT_ID=", testenv.Project), fmt.Sprint("CI_MERGE_REQUEST_SOURCE_PROJECT_ID=", testenv.Project),
	)
}

// job clones as a runner does by default.
func (p *pipeline) job() *job {
	j, id := p.newJob(), p.nextID()
	j.shell(`git clone --quiet --depth 20 --branch "$1" "file://$2" .; git checkout --quiet --detach`, p.branch, p.dir)
	p.gitlab.StartJob(id)
	j.variables = append(slices.Clone(p.variables), fmt.Sprint("CI_JOB_ID=", id), fmt.Sprint("CI_JOB_TOKEN=glcbt-job-", id))
	return j
}

// button returns the manual job, with the plan job's artifacts.
func (p *pipeline) button(plan *job) *job {
	j := p.job()
	j.variables = append(j.variables, "CI_JOB_MANUAL=true")
	j.must(os.CopyFS(filepath.Join(j.dir, artifacts), os.DirFS(filepath.Join(plan.dir, artifacts))))
	return j
}

// plan runs the plan job. That must post a note, and leave its units as wanted, with so many changed resources.
func (p *pipeline) plan(want statuses, resources int, flags ...string) (*job, time.Duration) {
	j := p.job()
	took := j.run(p.tfrun, append([]string{"plan"}, flags...)...).took
	j.checkUnits(j.read(j.dir, reportFile), want, resources)
	if notes := p.gitlab.Notes(p.request, testenv.Bot); len(notes) != 1 {
		p.Fatalf("the merge request has %d notes, want one\n%s", len(notes), j.read(j.home, "stderr"))
	}
	return j, took
}
