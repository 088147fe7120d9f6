// Package runnertest has stand-ins for GitLab, Cloud Storage and Google's token
// services.
//
// Deprecated: the stand-ins exist for tfrun's own tests. These names keep
// compiling, but nothing is added to them.
package runnertest

import (
	"testing"

	"gitlab.com/tfrun/tfrun/internal/testenv"
)

// The values that the stand-ins know.
const (
	WriterToken  = testenv.WriterToken
	ReaderToken  = testenv.ReaderToken
	APIToken     = testenv.APIToken
	ReadAPIToken = testenv.ReadAPIToken
	DeployToken  = testenv.DeployToken
	Bot          = testenv.Bot
	Project      = testenv.Project
	ProjectPath  = testenv.ProjectPath
	NoteLimit    = testenv.NoteLimit
	Provider     = testenv.Provider
)

// Fault is a failure that a stand-in is told to show.
type Fault = testenv.Fault

// Traffic records a stand-in's requests, and injects faults.
type Traffic = testenv.Traffic

// GCS stands in for Cloud Storage.
type GCS = testenv.GCS

// GitLab stands in for GitLab's API.
type GitLab = testenv.GitLab

// MergeRequest is a merge request that GitLab holds.
type MergeRequest = testenv.MergeRequest

// User is a user of GitLab.
type User = testenv.User

// Note is a comment on a merge request.
type Note = testenv.Note

// Issue is an issue that GitLab holds.
type Issue = testenv.Issue

// Deployment is a service's deployment.
type Deployment = testenv.Deployment

// STS stands in for Google's token services.
type STS = testenv.STS

// NewGCS starts a stand-in for Cloud Storage that has these buckets.
func NewGCS(buckets ...string) (*GCS, error) {
	return testenv.NewGCS(buckets...)
}

// NewGitLab starts a stand-in for GitLab.
func NewGitLab() *GitLab {
	return testenv.NewGitLab()
}

// NewSTS starts a stand-in for Google's token services.
func NewSTS() *STS {
	return testenv.NewSTS()
}

// Root returns the folder of the Go module that is being tested.
func Root(t testing.TB) string {
	return testenv.Root(t)
}

// Tool returns the path of something in .tools/.
func Tool(t testing.TB, name string) string {
	return testenv.Tool(t, name)
}

// OfflineEnv returns the variables that keep the engines off the network.
func OfflineEnv(t testing.TB) []string {
	return testenv.OfflineEnv(t)
}
