package providercache

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
)

// Init initialises u with providers from the cache, and adds those that it
// lacks. A nil Cache runs a plain init.
func (c *Cache) Init(ctx context.Context, u Unit) error {
	if c == nil || u.hasOwnMirror() {
		return u.plainInit(ctx)
	}
	lock, err := readLockFile(u.Dir)
	if err != nil {
		// The engine either understands the file, or says best what is wrong with it.
		return u.plainInit(ctx)
	}
	err = c.initShared(ctx, u, lock)
	if err == nil {
		return nil
	}
	if undoErr := errors.Join(lock.restore(), u.unlink()); undoErr != nil {
		return errors.Join(err, undoErr)
	}
	if ctx.Err() != nil {
		return err
	}
	return u.plainInit(ctx)
}

// initShared runs init from the cache if it can, and else takes its turn to download.
func (c *Cache) initShared(ctx context.Context, u Unit, lock lockFile) error {
	for {
		seen := c.generation()
		picks, complete := c.choose(ctx, u, lock)
		if complete {
			return errors.Join(lock.write(picks), c.link(u, picks))
		}
		if err := lock.restore(); err != nil {
			return err
		}
		select {
		case c.turn <- struct{}{}:
		default:
			picks, complete, err := c.chooseDuringDownload(ctx, u, lock)
			if err != nil {
				return err
			}
			if complete {
				return errors.Join(lock.write(picks), c.link(u, picks))
			}
			if err := c.takeTurn(ctx); err != nil {
				return err
			}
		}
		if c.generation() == seen {
			err := c.download(ctx, u, lock, picks)
			<-c.turn
			return err
		}
		// The init that had the turn may have fetched what this one lacks.
		<-c.turn
	}
}

func (c *Cache) takeTurn(ctx context.Context) error {
	select {
	case c.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// chooseDuringDownload is [Cache.choose] for a unit whose locked providers another may be downloading.
// Its init skips those anyway, so it need not wait for them.
func (c *Cache) chooseDuringDownload(ctx context.Context, u Unit, lock lockFile) (picks []selection, complete bool, err error) {
	if len(lock.selections) == 0 {
		return nil, false, nil
	}
	offers := c.offers()
	after, initErr := u.initWithStandIns(ctx, offers, lock.selections)
	if err := lock.restore(); err != nil {
		return nil, false, err
	}
	if err := c.takeTurn(ctx); err != nil {
		return nil, false, err
	}
	<-c.turn
	cached := c.cached(u, lock.selections)
	if initErr == nil && len(cached) == len(lock.selections) {
		picks, complete = c.picksOf(u, after, cached, offers)
	}
	return picks, complete, nil
}

// choose runs an init that cannot download, and returns the cached packages
// that fit the stack. They are complete if a plain init would have installed
// just those. If that init fails, as it does when a provider is not cached yet,
// there are none.
//
// Init would read each provider three times to install it, which is most of its
// cost. So it is told to skip the locked ones, and chooses the others among
// empty stand-ins. The real packages are linked in afterwards. Every later
// command checks the lock file against the configuration, and the packages
// against the lock file.
func (c *Cache) choose(ctx context.Context, u Unit, lock lockFile) (picks []selection, complete bool) {
	cached := c.cached(u, lock.selections)
	if len(cached) < len(lock.selections) {
		return nil, false
	}
	offers := c.offers()
	after, err := u.initWithStandIns(ctx, offers, cached)
	if err != nil {
		return nil, false
	}
	return c.picksOf(u, after, cached, offers)
}

// picksOf returns the packages for the lock file that an init with stand-ins has left.
func (c *Cache) picksOf(u Unit, after lockFile, cached []selection, offers map[pkg]selection) (picks []selection, complete bool) {
	complete = !slices.ContainsFunc(cached, func(locked selection) bool {
		kept, _ := find(after.selections, locked.Address)
		return kept.Version != locked.Version
	})
	for _, pick := range after.selections {
		if locked, ok := find(cached, pick.Address); ok {
			pick = locked
		} else {
			pick.Hashes = offers[u.pkg(pick)].Hashes
			complete = complete && len(pick.Hashes) > 0 && c.isNewest(pick)
		}
		picks = append(picks, pick)
	}
	return picks, complete
}

// download runs an init that asks the registry, and fetches only what the cache lacks.
func (c *Cache) download(ctx context.Context, u Unit, lock lockFile, picks []selection) error {
	cached := c.cached(u, lock.selections)
	start := slices.Clone(lock.selections)
	for i, locked := range start {
		if matched, ok := find(cached, locked.Address); ok {
			start[i] = matched
		}
	}
	// The engine reuses only a package that is locked. With -upgrade it still
	// chooses the newest version, and it drops the entries that it has no use for.
	upgrade := false
	if len(lock.selections) == 0 {
		if len(picks) == 0 {
			picks = c.latestOffers()
		}
		cached = c.cached(u, picks)
		start, upgrade = cached, len(cached) > 0
	}

	if err := errors.Join(lock.write(start), c.link(u, cached), os.MkdirAll(c.dir, 0o755)); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(c.dir, ".download-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	if err := u.Init(ctx, InitOptions{DownloadDir: staging, Upgrade: upgrade}); err != nil {
		return err
	}
	after, err := readLockFile(u.Dir)
	if err != nil {
		return err
	}
	if err := c.addDownloads(staging, u.Platform, lock, after); err != nil {
		return err
	}
	return c.link(u, after.selections)
}

// cached returns the selections that the cache can serve.
func (c *Cache) cached(u Unit, selections []selection) (cached []selection) {
	for _, locked := range selections {
		if matched, ok := c.match(u.pkg(locked), locked); ok {
			cached = append(cached, matched)
		}
	}
	return cached
}

// link makes these cached packages the unit's only providers.
func (c *Cache) link(u Unit, selections []selection) error {
	err := u.unlink()
	for _, selected := range selections {
		k := u.pkg(selected)
		installed := k.in(u.providersDir())
		err = errors.Join(err, os.MkdirAll(filepath.Dir(installed), 0o700), os.Symlink(k.in(c.dir), installed))
	}
	return err
}
