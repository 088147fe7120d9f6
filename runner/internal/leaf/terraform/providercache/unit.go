package providercache

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
)

// A Unit is a stack to initialise, in a data directory of its own.
type Unit struct {
	// Dir is the stack's folder, and DataDir its TF_DATA_DIR.
	Dir, DataDir string
	// Platform names the builds of providers that the engine runs, such as linux_amd64.
	Platform string
	// Init runs the engine's init. It may be called more than once.
	Init func(context.Context, InitOptions) error
}

// InitOptions say where one init gets its providers.
type InitOptions struct {
	// DownloadDir is its TF_PLUGIN_CACHE_DIR.
	DownloadDir string
	// OnlyFrom is its -plugin-dir, or "".
	OnlyFrom string
	// Skip holds the addresses of providers that it must not install.
	Skip    []string
	Upgrade bool
}

func (u Unit) pkg(of selection) pkg { return pkg{of.Address, of.Version, u.Platform} }

func (u Unit) providersDir() string { return filepath.Join(u.DataDir, "providers") }

// downloadDir overrides any plugin_cache_dir in the user's CLI configuration.
func (u Unit) downloadDir() string { return filepath.Join(u.DataDir, "downloads") }

// hasOwnMirror tells whether the stack may mean another package by the same name.
func (u Unit) hasOwnMirror() bool {
	_, err := os.Stat(filepath.Join(u.Dir, "terraform.d", "plugins"))
	return err == nil
}

// plainInit shares nothing with other units.
func (u Unit) plainInit(ctx context.Context) error {
	if err := os.MkdirAll(u.downloadDir(), 0o700); err != nil {
		return err
	}
	return u.Init(ctx, InitOptions{DownloadDir: u.downloadDir()})
}

// unlink removes the unit's providers, and the -plugin-dir that the engine remembers.
func (u Unit) unlink() error {
	return errors.Join(os.RemoveAll(u.providersDir()), os.RemoveAll(filepath.Join(u.DataDir, "plugin_path")), os.RemoveAll(u.downloadDir()))
}

// initWithStandIns runs init against a mirror with an empty package in place of
// each offer, and returns the lock file that it leaves.
func (u Unit) initWithStandIns(ctx context.Context, offers map[pkg]selection, skip []selection) (lockFile, error) {
	mirror := filepath.Join(u.DataDir, "stand-ins")
	err := errors.Join(u.unlink(), os.Mkdir(u.downloadDir(), 0o700), os.MkdirAll(mirror, 0o700))
	for k := range offers {
		program := filepath.Join(k.in(mirror), "terraform-provider-"+path.Base(k.address))
		err = errors.Join(err, os.MkdirAll(k.in(mirror), 0o700), os.WriteFile(program, nil, 0o600))
	}
	if err != nil {
		return lockFile{}, err
	}
	options := InitOptions{DownloadDir: u.downloadDir(), OnlyFrom: mirror}
	for _, s := range skip {
		options.Skip = append(options.Skip, s.Address)
	}
	if err := u.Init(ctx, options); err != nil {
		return lockFile{}, err
	}
	return readLockFile(u.Dir)
}
