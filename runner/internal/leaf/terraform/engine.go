// Package terraform finds or installs the engine, Terraform or OpenTofu, and
// runs it.
package terraform

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync"

	"github.com/hashicorp/go-version"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

const (
	terraformName = "terraform"
	tofuName      = "tofu"
)

// supported are the versions with the JSON output and the graceful stop that
// tfrun relies on.
var supported = version.MustConstraints(version.NewConstraint(">= 1.1.0"))

// An Engine is a Terraform or OpenTofu program.
type Engine struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Path    string `json:"path"`
	// Emulated is the engine's platform, such as darwin_amd64, if that is not tfrun's own.
	Emulated string `json:"-"`
}

const ownPlatform = runtime.GOOS + "_" + runtime.GOARCH

// platform names the builds of providers that the engine runs.
func (e Engine) platform() string { return cmp.Or(e.Emulated, ownPlatform) }

// HangsOnDeniedLock is true of OpenTofu, whose version 1.11 retries for ever when it may not create a lock.
func (e Engine) HangsOnDeniedLock() bool { return e.Name == tofuName }

// CanEncryptState is true of OpenTofu.
func (e Engine) CanEncryptState() bool { return e.Name == tofuName }

// KnownFault returns what is known to go wrong with this version, or nil.
// tfrun runs it all the same.
func (e Engine) KnownFault() error {
	if e.Name != terraformName {
		return nil
	}
	v := version.Must(version.NewVersion(e.Version)).Core()
	within := func(constraint string) bool {
		return version.MustConstraints(version.NewConstraint(constraint)).Check(v)
	}
	const savesLate = "saves the state only when an apply ends, so a killed job loses track of all that it made"
	const useNewer = "use Terraform 1.5 or later"
	switch {
	case within("< 1.4"):
		return fault.Errorf("terraform %s %s; its gcs backend also lacks KMS keys, custom endpoints and GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT", e.Version, savesLate).
			Hintf(useNewer)
	case within("< 1.5"):
		return fault.Errorf("terraform %s %s", e.Version, savesLate).Hintf(useNewer)
	case within(">= 1.10.0, < 1.10.2"):
		return fault.Errorf("terraform %s can misread variables when it applies a saved plan", e.Version).Hintf("use Terraform 1.10.2 or later")
	}
	return nil
}

// A Finder picks engines. It is safe for concurrent use.
type Finder struct {
	// Env supplies PATH, and the settings of the installer.
	Env map[string]string
	// Host defaults to [Machine].
	Host Host
	// Progress is told of each download.
	Progress func(format string, args ...any)

	// mu makes callers that need the same engine wait for one download.
	mu     sync.Mutex
	onPath map[string]Engine
}

// Find returns the program on PATH if it fits, or else a Terraform from the
// cache, installing one there if need be.
func (f *Finder) Find(ctx context.Context, need Need) (Engine, error) {
	required, err := need.requirement()
	if err != nil {
		return Engine{}, err
	}
	fits := required.fits

	f.mu.Lock()
	defer f.mu.Unlock()
	var onPath *version.Version
	found, err := f.fromPath(ctx, need.Name)
	if err == nil {
		onPath = version.Must(version.NewVersion(found.Version))
		if fits(onPath) {
			return found, nil
		}
		err = fmt.Errorf("%s is version %s", found.Path, found.Version)
	}
	wanted := required.describe(onPath)
	if need.Name == tofuName {
		return Engine{}, fault.Errorf("need %s, but %w", wanted, err).
			Hintf("put a fitting OpenTofu on PATH; tfrun can install only Terraform")
	}
	if preferred, err := version.NewVersion(need.Preferred); err == nil && fits(preferred) {
		fits = preferred.Equal
	}
	installed, installErr := f.install(ctx, fits)
	if installErr != nil {
		return Engine{}, fault.Errorf("need %s, but %w, and installing it failed: %w", wanted, err, installErr).
			Hintf("put a fitting Terraform on PATH, correct the version asked for, or set %s to a mirror that you can reach", mirrorVariable)
	}
	return installed, nil
}

func (f *Finder) fromPath(ctx context.Context, name string) (Engine, error) {
	if engine, ok := f.onPath[name]; ok {
		return engine, nil
	}
	engine, err := f.host().Lookup(ctx, name, f.Env)
	if err != nil {
		return Engine{}, err
	}
	if f.onPath == nil {
		f.onPath = map[string]Engine{}
	}
	f.onPath[name] = engine
	return engine, nil
}

func (f *Finder) host() Host { return cmp.Or[Host](f.Host, Machine{}) }
