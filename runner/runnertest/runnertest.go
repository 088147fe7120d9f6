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

// The stand-ins, and what their methods take and return.
type (
	Fault        = testenv.Fault
	Traffic      = testenv.Traffic
	GCS          = testenv.GCS
	GitLab       = testenv.GitLab
	MergeRequest = testenv.MergeRequest
	User         = testenv.User
	Note         = testenv.Note
	Issue        = testenv.Issue
	Deployment   = testenv.Deployment
	STS          = testenv.STS
)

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
