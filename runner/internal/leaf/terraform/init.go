package terraform

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/terraform-exec/tfexec"
)

// Init initialises the stack and selects workspace. One that does not exist is
// created by the plan or apply that first opens it. backendConfig holds
// name=value settings, and never a credential.
func (s *Session) Init(ctx context.Context, backendConfig []string, workspace string, exists bool) error {
	selectWorkspace := func() error {
		return os.WriteFile(filepath.Join(s.dataDir, "environment"), []byte(workspace), 0o600)
	}
	// Selected beforehand, so that init opens this state and not the default one,
	// which it would have to create. But init refuses a workspace that is absent.
	if exists {
		if err := selectWorkspace(); err != nil {
			return err
		}
	}
	var args []tfexec.InitOption
	for _, setting := range backendConfig {
		args = append(args, tfexec.BackendConfig(setting))
	}
	if err := s.initProviders(ctx, args); err != nil {
		return err
	}
	return selectWorkspace()
}

// ForgetBackend lets the next [Session.Init] name another backend, without
// the engine offering to move the state there.
func (s *Session) ForgetBackend() error {
	return os.Remove(filepath.Join(s.dataDir, "terraform.tfstate"))
}

// initProviders runs init from the cache if it can, and else takes its turn to download.
func (s *Session) initProviders(ctx context.Context, args []tfexec.InitOption) error {
	lock, err := readLockFile(s.tf.WorkingDir())
	if err != nil {
		// The engine either understands the file, or says best what is wrong with it.
		return s.initApart(ctx, args)
	}
	// A stack with a mirror of its own may mean another package by the same name.
	if _, err := os.Stat(filepath.Join(s.tf.WorkingDir(), "terraform.d", "plugins")); err == nil || s.providers == nil {
		return s.initApart(ctx, args)
	}
	for {
		seen := s.providers.generation()
		done, picks, err := s.initCached(ctx, args, lock)
		if done && err == nil {
			return nil
		}
		if err := errors.Join(err, lock.restore()); err != nil {
			return err
		}
		select {
		case s.providers.turn <- struct{}{}:
		case <-ctx.Done():
			return failure(ctx, ctx.Err(), Output{})
		}
		// Otherwise the init that had the turn may have fetched what this one lacks.
		if done = s.providers.generation() == seen; done {
			err = s.initDownloading(ctx, args, lock, picks)
		}
		<-s.providers.turn
		if err != nil {
			return errors.Join(err, lock.restore())
		} else if done {
			return nil
		}
	}
}

// initApart is a plain init that shares nothing.
func (s *Session) initApart(ctx context.Context, args []tfexec.InitOption) error {
	if err := os.MkdirAll(s.ownCache(), 0o700); err != nil {
		return err
	}
	return s.runInit(ctx, s.ownCache(), args)
}

// runInit runs the engine's init, which keeps what it downloads in pluginCacheDir.
func (s *Session) runInit(ctx context.Context, pluginCacheDir string, options []tfexec.InitOption) error {
	s.env[cacheDirVariable] = pluginCacheDir
	defer delete(s.env, cacheDirVariable)
	s.tf.SetStdout(nil) // an earlier plan leaves its stream there
	return s.runWithoutEvents(ctx, func(ctx context.Context) error { return s.tf.Init(ctx, options...) })
}

// ownCache overrides any plugin_cache_dir in the user's CLI configuration.
func (s *Session) ownCache() string { return filepath.Join(s.dataDir, "downloads") }

// initCached runs an init that cannot download, and is done if the cache had
// all that a plain init would have installed. If not, picks are the trusted
// packages that fit the stack, where the engine got far enough to say.
//
// Init would read each provider three times to install it, which is most of its
// cost. So it is told to pass over the locked ones, and chooses the others among
// empty stand-ins. The real packages are linked in afterwards. Every later
// command checks the lock file against the configuration, and the packages
// against the lock file.
func (s *Session) initCached(ctx context.Context, args []tfexec.InitOption, lock lockFile) (done bool, picks []selection, err error) {
	held := s.held(lock.selections)
	if len(held) < len(lock.selections) {
		return false, nil, nil
	}
	offers, standIns := s.providers.offers(), filepath.Join(s.dataDir, "stand-ins")
	if err := errors.Join(s.link(nil), writeStandIns(standIns, offers)); err != nil {
		return false, nil, err
	}
	if err := s.runInit(ctx, s.ownCache(), append(slices.Clip(args), tfexec.PluginDir(standIns), tfexec.Reattach(passOver(held)))); err != nil {
		if aboutProviders(err) {
			err = nil
		}
		return false, nil, err
	}
	after, err := readLockFile(s.tf.WorkingDir())
	if err != nil {
		return false, nil, err
	}

	done = !slices.ContainsFunc(held, func(locked selection) bool {
		kept, _ := find(after.selections, locked.Address)
		return kept.Version != locked.Version
	})
	for _, pick := range after.selections {
		if locked, ok := find(held, pick.Address); ok {
			pick = locked
		} else {
			pick.Hashes = offers[s.pkg(pick)].Hashes
			done = done && len(pick.Hashes) > 0 && s.providers.isNewest(pick)
		}
		picks = append(picks, pick)
	}
	if !done {
		return false, picks, nil
	}
	return true, nil, errors.Join(lock.write(picks), s.link(picks))
}

// initDownloading runs an init that asks the registry, and fetches only what the cache lacks.
func (s *Session) initDownloading(ctx context.Context, args []tfexec.InitOption, lock lockFile, picks []selection) error {
	held := s.held(lock.selections)
	start := slices.Clone(lock.selections)
	for i, locked := range start {
		if matched, ok := find(held, locked.Address); ok {
			start[i] = matched
		}
	}
	// The engine reuses only a package that is locked. With -upgrade it still
	// chooses the newest version, and it drops the entries that it has no use for.
	if len(lock.selections) == 0 {
		if len(picks) == 0 {
			picks = s.latestOffers()
		}
		if held = s.held(picks); len(held) > 0 {
			start, args = held, append(slices.Clip(args), tfexec.Upgrade(true))
		}
	}

	if err := errors.Join(lock.write(start), s.link(held), os.MkdirAll(s.providers.cacheDir, 0o755)); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(s.providers.cacheDir, ".download-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	if err := s.runInit(ctx, staging, args); err != nil {
		return err
	}
	after, err := readLockFile(s.tf.WorkingDir())
	if err != nil {
		return err
	}
	if err := s.providers.learn(staging, s.engine.platform(), lock, after); err != nil {
		return err
	}
	return s.link(after.selections)
}

func (s *Session) pkg(of selection) pkg { return pkg{of.Address, of.Version, s.engine.platform()} }

// held returns the selections that the cache can serve.
func (s *Session) held(selections []selection) (held []selection) {
	for _, locked := range selections {
		if matched, ok := s.providers.match(s.pkg(locked), locked); ok {
			held = append(held, matched)
		}
	}
	return held
}

// latestOffers returns the highest trusted version of each provider.
func (s *Session) latestOffers() []selection {
	type offer struct {
		selection
		parsed *version.Version
	}
	latest := map[string]offer{}
	for k, trusted := range s.providers.offers() {
		v, err := version.NewVersion(k.version)
		if best, ok := latest[k.address]; err == nil && (!ok || v.GreaterThan(best.parsed)) {
			latest[k.address] = offer{trusted, v}
		}
	}
	var selections []selection
	for _, best := range latest {
		selections = append(selections, best.selection)
	}
	return selections
}

// link makes these cached packages the session's only providers, and forgets
// what an earlier init was given.
func (s *Session) link(selections []selection) error {
	installed := filepath.Join(s.dataDir, "providers")
	err := errors.Join(os.RemoveAll(installed), os.RemoveAll(filepath.Join(s.dataDir, "plugin_path")),
		os.RemoveAll(s.ownCache()), os.Mkdir(s.ownCache(), 0o700))
	for _, selected := range selections {
		k := s.pkg(selected)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(k.in(installed)), 0o700), os.Symlink(k.in(s.providers.cacheDir), k.in(installed)))
	}
	return err
}

// writeStandIns makes dir a mirror with an empty package in place of each offer.
func writeStandIns(dir string, offers map[pkg]selection) error {
	err := os.MkdirAll(dir, 0o700)
	for k := range offers {
		program := filepath.Join(k.in(dir), "terraform-provider-"+path.Base(k.address))
		err = errors.Join(err, os.MkdirAll(k.in(dir), 0o700), os.WriteFile(program, nil, 0o600))
	}
	return err
}

// passOver describes providers as already running, which keeps init from
// installing them. Init never connects to them.
func passOver(selections []selection) tfexec.ReattachInfo {
	running := tfexec.ReattachInfo{}
	for _, s := range selections {
		running[s.Address] = tfexec.ReattachConfig{Protocol: "grpc", Addr: tfexec.ReattachConfigAddr{Network: "unix", String: os.DevNull}}
	}
	return running
}

// aboutProviders tells a failure that a plain init may not share from one that
// it would only repeat, such as the backend's.
func aboutProviders(err error) bool {
	var e *Error
	return errors.As(err, &e) && !e.interrupted && slices.ContainsFunc(e.Diagnostics, func(d Diagnostic) bool {
		return strings.Contains(strings.ToLower(d.Summary), "provider")
	})
}
