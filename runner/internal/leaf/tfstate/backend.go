// Package tfstate reads the little that tfrun needs from Terraform's state and
// lock files, and has the address of a state as records store it.
package tfstate

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"time"
)

// The backends that tfrun supports.
const (
	GCS   = "gcs"
	Local = "local"
)

// LocalDir is the folder, inside a stack, that holds its local workspaces.
const LocalDir = "terraform.tfstate.d"

// A Backend is the place of one stack's state. For local state, Prefix is the
// stack's path in the repository.
type Backend struct {
	Type   string `json:"type"`
	Bucket string `json:"bucket,omitempty"`
	Prefix string `json:"prefix"`
	// Workspace is set where Terraform's name for the workspace is not tfrun's.
	Workspace string `json:"workspace,omitempty"`
}

// Name returns what Terraform calls workspace.
func (b Backend) Name(workspace string) string { return cmp.Or(b.Workspace, workspace) }

// Resolved returns b with Terraform's name for the workspace filled in. The
// results are equal exactly when they are the same state.
func (b Backend) Resolved(workspace string) Backend {
	b.Workspace = b.Name(workspace)
	return b
}

// CleanPrefix gives one form to all the spellings that Terraform takes as one prefix.
func CleanPrefix(prefix string) string { return strings.TrimPrefix(path.Clean("/"+prefix), "/") }

func (b Backend) String() string {
	if b.Type == Local {
		return "local state in " + b.Prefix
	}
	return "gs://" + path.Join(b.Bucket, b.Prefix, b.Workspace)
}

// A Lock says who holds a state.
type Lock struct {
	Who       string    `json:"who"`
	Operation string    `json:"operation"`
	Created   time.Time `json:"created"`
}

// ParseLock reads a lock object. One that cannot be read still locks.
func ParseLock(data []byte) (lock Lock) {
	_ = json.Unmarshal(data, &lock)
	return lock
}

// NewLock returns a lock object that the engine will respect.
func NewLock(who, operation string) []byte {
	// The engine takes a lock with no ID for one that is being released.
	data, _ := json.Marshal(struct {
		ID string
		Lock
	}{rand.Text(), Lock{who, operation, time.Now().UTC()}}) // these fields always encode
	return data
}

func (l Lock) String() string {
	if l.Who == "" {
		return "someone unknown"
	}
	return fmt.Sprintf("%s since %s (%s)", l.Who, l.Created.UTC().Format("2006-01-02 15:04:05 UTC"), l.Operation)
}
