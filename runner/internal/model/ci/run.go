// Package ci knows where tfrun is running: in a GitLab pipeline, or on a laptop.
//
// [Run] has an implementation for each. Other packages ask it what they need to
// know, such as who is acting or whether the checkout will last, and never which of the two it is.
package ci

import (
	"bufio"
	"context"
	"sync"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/git"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
)

// A Run is one run of tfrun.
type Run interface {
	Facts() Facts
	// User names whoever started the run.
	User(ctx context.Context) string
	// Commit returns the one that is checked out.
	Commit(ctx context.Context) (string, error)
	// Share says which of how many parallel jobs this is, counting from 1. Both are 0 for a job on its own.
	Share() (index, total int, err error)

	// Branch returns the branch that a command is for, unless it names another.
	Branch(ctx context.Context) (string, error)
	// OwnBranch returns the branch of this project whose code the checkout holds, or "".
	OwnBranch(ctx context.Context) string
	// DefaultBranch returns the project's default branch, or "" if that is unknown.
	DefaultBranch(ctx context.Context) string
	// Tip says where a branch is. With an error, the remote could not be asked.
	Tip(ctx context.Context, branch string) (Tip, error)

	// Owns tells whether this run may change the branch's workspaces.
	Owns(cfg *config.Config, branch string) bool
	// WhyPreview says why the branch's plans cannot be saved here, or returns "".
	WhyPreview(ctx context.Context, cfg *config.Config, branch string) (report.PreviewReason, error)
	// CheckCurrent refuses unless the branch is still at the planned commit.
	CheckCurrent(ctx context.Context, origin record.Origin) error
	// UnexpectedEdits lists the tracked files that differ from the commit, where nobody should have edited any.
	UnexpectedEdits(ctx context.Context) ([]string, error)
	// Confirm has a person confirm a change, if there is one to ask.
	Confirm(ctx context.Context, q report.Question) (asked bool, err error)
	// Ask returns a person's answer, which is one of the choices if there are any. It is "" if nobody is at a terminal, or they pass.
	Ask(ctx context.Context, question string, choices []string) string

	// Project returns a client for GitLab, and this repository's project there.
	Project(ctx context.Context) (*gitlab.Client, string, error)
	// JobEnded returns when a holder's job ended, or the zero time unless GitLab says that it has.
	JobEnded(ctx context.Context, h record.Holder) time.Time
	// PostNote shows a report on its merge request, if this run has one.
	PostNote(ctx context.Context, n Note) error
	// KeepIssue opens, updates or closes an issue, if this run keeps issues.
	KeepIssue(ctx context.Context, issue gitlab.Issue) error
	// DriftedStacks returns those that the open issues name, by workspace, if this run keeps issues.
	DriftedStacks(ctx context.Context) (map[string][]string, error)
}

// Facts are what is known of a run from its start.
type Facts struct {
	// Description names the kind of run, for messages.
	Description string

	// These are zero on a laptop.
	Project       string
	Pipeline, Job int64
	JobName       string
	ProjectURL    string
	PipelineURL   string
	JobURL        string
	// MergeRequest is nil outside a merge request's pipeline.
	MergeRequest *gitlab.MergeRequest

	// Manual is set if a person started this very run.
	Manual bool
	// Disposable is set if the checkout ends with the run, and no person is working in it.
	Disposable bool
	// Keyless is set if the run signs in as the accounts of tfrun.yaml's identity.
	Keyless bool
	// Pushed is set if the remote is sure to have the checked-out commit.
	Pushed bool
}

// FromFork tells whether the run's code is another project's.
func (f Facts) FromFork() bool { return f.MergeRequest != nil && f.MergeRequest.Fork }

// InMergeTrain tells whether the run comes after its merge request's review.
func (f Facts) InMergeTrain() bool { return f.MergeRequest != nil && f.MergeRequest.Train }

// Target is the branch that the run's merge request is for, or "".
func (f Facts) Target() string {
	if f.MergeRequest == nil {
		return ""
	}
	return f.MergeRequest.Target
}

// A Tip says where a branch is.
type Tip struct {
	// Remote is its commit on the remote now. It is "" if the remote has no such branch.
	Remote string
	// Local is its commit in a person's own clone, which may be ahead or behind. It is "" in a pipeline.
	Local string
}

// Surroundings are what a [Run] works with.
type Surroundings struct {
	Env  map[string]string
	Repo *git.Repo
	Log  *report.Log
	// Stdin answers questions on a laptop.
	Stdin *bufio.Reader
	// AtTerminal is set if Stdin is a terminal.
	AtTerminal bool

	// gitLab returns the run's one client, which keeps its connections open.
	gitLab func() (*gitlab.Client, error)
}

// Detect returns the run that the environment describes.
func Detect(s Surroundings) (Run, error) {
	job, err := gitlab.ReadJob(s.Env)
	if err != nil {
		return nil, err
	}
	s.gitLab = sync.OnceValues(func() (*gitlab.Client, error) { return gitlab.NewClient(s.Env["CI_API_V4_URL"], "GITLAB_TOKEN", s.Env) })
	if job == nil {
		return &laptop{Surroundings: s}, nil
	}
	return &pipeline{Surroundings: s, job: job}, nil
}
