// Package backend says what tfrun needs from the place where Terraform keeps a state.
//
// Each kind of backend has a package of its own beneath this one, and package
// kinds chooses among them. No other code asks which kind it is working with.
// What only some backends can do is an optional interface.
package backend

import (
	"context"
	"errors"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
)

// ErrNoBucketNamed reports a backend that needs a bucket and has been given none.
var ErrNoBucketNamed = errors.New("has no bucket")

// StatesAtOnce is how many states to download together. They can be large, and GitLab limits the rate of requests.
const StatesAtOnce = 16

// A Storage holds states: it is a bucket, a server, or the checkout.
type Storage interface {
	// ID is equal for two storages exactly when they hold the same states.
	ID() string
	// State returns the state of one of tfrun's workspaces, whether or not it exists.
	State(place tfstate.Backend, workspace string) State
	// List tells of each of its states, by ID. A bucket downloads none of them.
	List(ctx context.Context, states []State) (map[string]Listed, error)
	// Workspaces names the Terraform workspaces that may have a state at place.
	Workspaces(ctx context.Context, place tfstate.Backend) ([]string, error)
}

// An EnvGiver is a Storage that signs in by itself, and passes that on to the engine.
type EnvGiver interface {
	EngineEnv() map[string]string
}

// A Bucket is a Storage that outlives the checkout, and keeps tfrun's records too.
type Bucket interface {
	Storage
	// Stores returns the bucket as it is, and under the state's encryption key if there is one.
	Stores() (plain, encrypted store.Store)
	// Versioned tells whether it keeps the earlier versions of its objects.
	Versioned(ctx context.Context) (bool, error)
	// StateAt returns the place of the state that has that key, unless the key is plainly no state's.
	StateAt(key string) (tfstate.Backend, bool)
	// WorkspacesAmong is [Storage.Workspaces] for a listing that has been made already.
	WorkspacesAmong(entries []store.Entry, place tfstate.Backend) []string
	Remedies() Remedies
}

// A ConditionProber is a Bucket whose server may only be like the cloud's, and so may ignore conditions.
type ConditionProber interface {
	// ProbeConditions writes and deletes the object at key.
	ProbeConditions(ctx context.Context, key string) (store.Ignored, error)
}

// Remedies are what doctor advises, in the terms of a bucket's cloud.
type Remedies struct {
	// SeeVersioning is a permission, and TurnOnVersioning a command.
	SeeVersioning, TurnOnVersioning string
}

// Listed is what a listing tells of a state.
type Listed struct {
	Revision store.Revision
	Locked   bool
}

// A State is one unit's Terraform state.
type State interface {
	// ID is equal for two units exactly when they would write the same state.
	ID() string
	// Name is its address, for messages.
	Name() string
	// Init prepares a stack's folder, and returns what the engine's init must be told.
	Init(folder Folder) (InitArgs, error)
	// Read gives the zero Object for a state that does not exist.
	Read(ctx context.Context) (store.Object, error)
	// Replace and Delete give [store.ErrConflict] unless the state is at that revision. Deleting a missing state is no error.
	Replace(ctx context.Context, data []byte, from store.Revision) error
	Delete(ctx context.Context, at store.Revision) error
	// CurrentLock returns nil if the state is not locked. It only reads, and so does not see the lock of a [LockProber].
	CurrentLock(ctx context.Context) (*Lock, error)
}

// A Folder is where the engine will run.
type Folder struct {
	Dir string
	// OldCommit is set if it lies in a copy of an earlier commit.
	OldCommit bool
}

// InitArgs connect the engine to a state.
type InitArgs struct {
	// Settings are for -backend-config, as name=value. They never hold a credential.
	Settings []string
	// Workspace is the Terraform workspace to select.
	Workspace string
}

// A Lock is a state's lock, as it was when read.
type Lock struct {
	tfstate.Lock
	Revision store.Revision
	// NamesUser is set where Who is a GitLab user, and not the engine's user and host.
	NamesUser bool
}

// A LockBreaker is a State whose lock outlives a killed engine, and which tfrun can release.
type LockBreaker interface {
	State
	// LockName tells this lock from the others of its storage.
	LockName() string
	// BreakLock releases that very lock, and never a later one.
	BreakLock(ctx context.Context, lock Lock) error
}

// A LockTaker is a LockBreaker whose lock tfrun reads and writes itself.
type LockTaker interface {
	LockBreaker
	// TakeLock locks the state in the name of who, if the lock is at that revision.
	TakeLock(ctx context.Context, who, operation string, over store.Revision) (Lock, error)
}

// A LockProber is a LockBreaker whose lock can be read only by trying to take it.
// Its Replace and Delete take the lock themselves.
type LockProber interface {
	LockBreaker
	// ProbeLock returns nil if the state is not locked.
	ProbeLock(ctx context.Context) (*Lock, error)
}

// FindLock returns the state's lock or nil, even if that takes the lock for a moment.
func FindLock(ctx context.Context, s State) (*Lock, error) {
	if prober, ok := s.(LockProber); ok {
		return prober.ProbeLock(ctx)
	}
	return s.CurrentLock(ctx)
}

// A WorkspaceCreator is a State whose workspace must exist before the engine's init can select it.
type WorkspaceCreator interface {
	// CreateWorkspace leaves one that exists as it is. It takes no lock that could outlive it.
	CreateWorkspace(ctx context.Context) error
}

// A LockChecker is a State that can tell, changing nothing, whether the credentials may lock it.
type LockChecker interface {
	CheckMayLock(ctx context.Context) error
}

// A SaveChecker can tell the same of replacing it.
type SaveChecker interface {
	CheckMaySave(ctx context.Context) error
}

// A Prefixed state lies under a prefix with the stack's other workspaces. While
// it does not exist, the engine's init opens the default workspace there.
type Prefixed interface {
	// Default returns the state of the default workspace.
	Default() State
	// DefaultUnder returns the same under another prefix.
	DefaultUnder(prefix string) State
	// CheckPrefix gives an error if the stack seems to have its state under another prefix.
	CheckPrefix(ctx context.Context) error
}

// CheckMayLock passes a state that cannot be asked.
func CheckMayLock(ctx context.Context, s State) error {
	if checker, ok := s.(LockChecker); ok {
		return checker.CheckMayLock(ctx)
	}
	return nil
}

// CheckMaySave passes a state that cannot be asked.
func CheckMaySave(ctx context.Context, s State) error {
	if checker, ok := s.(SaveChecker); ok {
		return checker.CheckMaySave(ctx)
	}
	return nil
}

// ReadLock reads a lock that the engine keeps as an object. It returns nil if there is none.
func ReadLock(ctx context.Context, objects store.Store, key string) (*Lock, error) {
	object, err := store.GetOrAbsent(ctx, objects, key)
	if err != nil || object.Revision == store.Absent {
		return nil, err
	}
	return &Lock{Lock: tfstate.ParseLock(object.Data), Revision: object.Revision}, nil
}
