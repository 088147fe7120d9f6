// Package servers starts the real programs that the delivery tests run against.
//
// Deprecated: the servers exist for tfrun's own tests. These names keep
// compiling, but nothing is added to them.
package servers

import (
	"os/exec"
	"testing"

	testservers "gitlab.com/tfrun/tfrun/internal/testenv/servers"
)

// The values that the servers know.
const (
	MotoTasks = testservers.MotoTasks
)

// ArgoCD is a running Argo CD.
type ArgoCD = testservers.ArgoCD

// Gitea is a running git server.
type Gitea = testservers.Gitea

// Repository is a repository on that server.
type Repository = testservers.Repository

// Kubernetes is a running API server.
type Kubernetes = testservers.Kubernetes

// Moto stands in for AWS.
type Moto = testservers.Moto

// Process is a program that runs until the test ends.
type Process = testservers.Process

// StartArgoCD starts Argo CD in a cluster.
func StartArgoCD(t testing.TB, k *Kubernetes) *ArgoCD {
	return testservers.StartArgoCD(t, k)
}

// StartGitea starts a git server.
func StartGitea(t testing.TB) *Gitea {
	return testservers.StartGitea(t)
}

// StartKubernetes starts an API server of that version.
func StartKubernetes(t testing.TB, version string) *Kubernetes {
	return testservers.StartKubernetes(t, version)
}

// StartMoto starts a stand-in for AWS.
func StartMoto(t testing.TB) *Moto {
	return testservers.StartMoto(t)
}

// FreePort returns a loopback port that nothing listens on.
func FreePort(t testing.TB) int {
	return testservers.FreePort(t)
}

// Start runs a program until the test ends.
func Start(t testing.TB, name string, cmd *exec.Cmd) *Process {
	return testservers.Start(t, name, cmd)
}

// Eventually repeats check until it passes, and fails the test if it never does.
func Eventually(t testing.TB, check func() error) {
	testservers.Eventually(t, check)
}
