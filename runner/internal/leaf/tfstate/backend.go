// Package tfstate knows where Terraform keeps a workspace's state and lock,
// and reads the little that tfrun needs from them.
package tfstate

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"path"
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

// Default returns the place of the stack's default workspace, whatever b names.
func (b Backend) Default() Backend {
	b.Workspace = "default"
	return b
}

// Settings returns what init must be told of b, as name=value.
func (b Backend) Settings() []string {
	if b.Type != GCS {
		return nil
	}
	return []string{"bucket=" + b.Bucket, "prefix=" + b.Prefix}
}

// StateKey names the state of workspace, in the bucket or the repository.
func (b Backend) StateKey(workspace string) string {
	if b.Type == Local {
		return path.Join(b.Prefix, LocalDir, workspace, "terraform.tfstate")
	}
	return path.Join(b.Prefix, b.Name(workspace)+".tfstate")
}

// LockKey names the object that says who holds the state of workspace.
func (b Backend) LockKey(workspace string) string {
	if b.Type == Local {
		return path.Join(b.Prefix, LocalDir, workspace, ".terraform.tfstate.lock.info")
	}
	return path.Join(b.Prefix, b.Name(workspace)+".tflock")
}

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
