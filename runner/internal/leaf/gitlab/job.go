// Package gitlab reads GitLab's CI variables and calls its API.
//
// go-gitlab's types stay inside this package. A POST is never repeated
// blindly: when its reply is lost, the caller looks for its effect first.
package gitlab

import (
	"cmp"
	"strconv"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// A Job is the CI job that tfrun runs in.
type Job struct {
	ID  int64
	URL string
	// Manual is set for a job with `when: manual`.
	Manual bool
	// User is whoever started the job, by a variable that can be forged. See [JobUser].
	User string

	Pipeline    int64
	PipelineURL string

	Project       string
	DefaultBranch string

	// Exactly one of these three says what the pipeline runs for.
	Branch       string
	Tag          string
	MergeRequest *MergeRequest
}

// A MergeRequest is the subject of a merge request pipeline.
type MergeRequest struct {
	IID            int
	Source, Target string
	// SourceCommit is set when the pipeline runs on a merge result.
	SourceCommit string
	// Train is set for a merge train's pipeline, which starts after the review.
	Train bool
	// Fork is set when the source branch is in another project.
	Fork bool
	// Project holds the merge request. It is not the job's when a fork runs the pipeline.
	Project string
}

// ReadJob returns the job that env describes, or nil outside GitLab CI.
//
// CI_COMMIT_REF_NAME is never read: a tag, or a merge request's source, can
// bear the name of a long-lived branch.
func ReadJob(env map[string]string) (*Job, error) {
	if env["GITLAB_CI"] != "true" {
		return nil, nil
	}
	job := &Job{
		URL:           env["CI_JOB_URL"],
		Manual:        env["CI_JOB_MANUAL"] == "true",
		User:          env["GITLAB_USER_LOGIN"],
		PipelineURL:   env["CI_PIPELINE_URL"],
		Project:       cmp.Or(env["CI_PROJECT_ID"], env["CI_PROJECT_PATH"]),
		DefaultBranch: env["CI_DEFAULT_BRANCH"],
	}
	job.ID, _ = strconv.ParseInt(env["CI_JOB_ID"], 10, 64) // only ever shown or recorded
	var err error
	if job.Pipeline, err = strconv.ParseInt(env["CI_PIPELINE_ID"], 10, 64); err != nil || job.Pipeline <= 0 {
		return nil, incomplete("CI_PIPELINE_ID")
	}

	switch {
	case env["CI_MERGE_REQUEST_IID"] != "" || env["CI_PIPELINE_SOURCE"] == "merge_request_event":
		job.MergeRequest, err = readMergeRequest(env, job.Project)
	case env["CI_COMMIT_TAG"] != "":
		job.Tag = env["CI_COMMIT_TAG"]
	case env["CI_COMMIT_BRANCH"] != "":
		job.Branch = env["CI_COMMIT_BRANCH"]
	default:
		err = incomplete("CI_COMMIT_BRANCH")
	}
	if err != nil {
		return nil, err
	}
	return job, nil
}

func readMergeRequest(env map[string]string, project string) (*MergeRequest, error) {
	mr := &MergeRequest{
		Source:  env["CI_MERGE_REQUEST_SOURCE_BRANCH_NAME"],
		Target:  env["CI_MERGE_REQUEST_TARGET_BRANCH_NAME"],
		Project: cmp.Or(env["CI_MERGE_REQUEST_PROJECT_ID"], project),
	}
	mr.Fork = cmp.Or(env["CI_MERGE_REQUEST_SOURCE_PROJECT_ID"], project) != mr.Project || project != mr.Project
	var err error
	if mr.IID, err = strconv.Atoi(env["CI_MERGE_REQUEST_IID"]); err != nil {
		return nil, incomplete("CI_MERGE_REQUEST_IID")
	}
	if mr.Source == "" {
		return nil, incomplete("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME")
	}
	if mr.Target == "" {
		return nil, incomplete("CI_MERGE_REQUEST_TARGET_BRANCH_NAME")
	}
	kind := env["CI_MERGE_REQUEST_EVENT_TYPE"]
	mr.Train = kind == "merge_train"
	if kind == "merged_result" || mr.Train {
		mr.SourceCommit = env["CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"]
		if mr.SourceCommit == "" {
			return nil, incomplete("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA")
		}
	}
	return mr, nil
}

func incomplete(variable string) error {
	return fault.Errorf("GITLAB_CI is true, but %s is missing or malformed", variable).
		Hintf("pass GitLab's predefined variables on to tfrun, or unset GITLAB_CI outside CI")
}

// OwnBranch returns the branch of this project that the pipeline runs for: its
// own, or its merge request's source. It is "" for a tag or a fork.
func (j *Job) OwnBranch() string {
	if j.MergeRequest != nil && !j.MergeRequest.Fork {
		return j.MergeRequest.Source
	}
	return j.Branch
}

// Describe names the kind of pipeline, for messages.
func (j *Job) Describe() string {
	switch mr := j.MergeRequest; {
	case mr != nil && mr.Fork:
		return "a merge request pipeline from a fork"
	case mr != nil:
		return "a merge request pipeline of " + mr.Source
	case j.Tag != "":
		return "a pipeline of the tag " + j.Tag
	default:
		return "a pipeline of the branch " + j.Branch
	}
}
