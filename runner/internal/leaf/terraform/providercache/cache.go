// Package providercache lets the units of a run share their providers, so that
// each is downloaded and unpacked once.
//
// Terraform's own TF_PLUGIN_CACHE_DIR cannot be shared by runs in parallel:
// unless a lock file vouches for a cached provider, init unpacks over it while
// another unit is running it. So no engine is told where this cache is. An
// engine downloads into a folder of its own, and a package enters the cache
// whole, by a rename. Units get links to the packages, which the engine checks
// against the stack's lock file before it runs them.
//
// If anything fails, the unit gets a plain init that shares nothing. Every
// error that a user sees is therefore the one that plain Terraform would give.
//
// BenchmarkProviderCache, in package terraform, measures what the cache saves.
package providercache

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hashicorp/go-version"
	"golang.org/x/mod/sumdb/dirhash"
)

// A Cache holds the providers of one run. It is safe for concurrent use.
type Cache struct {
	dir string
	// turn is held by the one init that may download.
	turn chan struct{}

	mu sync.Mutex
	// downloads counts the inits that have added to what is known.
	downloads int
	// checksums hold the h1 hash of each package in the cache, or "" if it is absent.
	checksums map[pkg]string
	// trusted are the packages that matched a lock file or were downloaded in this run.
	trusted map[pkg]selection
	// archives are those of the packages that were downloaded in this run.
	archives map[pkg]archive
	// newest are the versions that an engine chose when no lock file steered it.
	newest map[request]string
}

// A pkg is one build of a provider.
type pkg struct{ address, version, platform string }

// in returns the package's folder under root, in the layout of caches and mirrors.
func (k pkg) in(root string) string { return filepath.Join(root, k.address, k.version, k.platform) }

// An archive is what a package was unpacked from.
type archive struct {
	// hashes are zh hashes, of which one is the archive's. Locked are all that the lock file had before the download.
	hashes, locked []string
}

// vouchesFor tells whether a selection's hashes cover the archive, whose package has that h1 hash.
func (a archive) vouchesFor(s selection, sum string) bool {
	// Had the package's own hash been locked, the archive's might not have been checked.
	checked := len(a.hashes) > 0 && !slices.Contains(a.locked, sum)
	return checked && !slices.ContainsFunc(a.hashes, func(hash string) bool { return !slices.Contains(s.Hashes, hash) })
}

// A request is what a configuration asks of a provider.
type request struct{ address, constraints string }

// New keeps providers in dir, which is laid out as a
// TF_PLUGIN_CACHE_DIR and need not exist yet. Use it for one run only: it
// remembers which versions are the newest.
func New(dir string) *Cache {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return &Cache{
		dir: dir, turn: make(chan struct{}, 1),
		checksums: map[pkg]string{}, trusted: map[pkg]selection{},
		archives: map[pkg]archive{}, newest: map[request]string{},
	}
}

func (c *Cache) generation() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.downloads
}

// checksum reads a cached package once, however many sessions ask. The caller holds mu.
func (c *Cache) checksum(k pkg) string {
	if _, ok := c.checksums[k]; !ok {
		c.checksums[k], _ = hashPackage(k.in(c.dir)) // one that cannot be read is downloaded again
	}
	return c.checksums[k]
}

// match tells whether the cache holds the package that s locks. If s knows it
// only by its archive, as a lock file from another platform does, the result
// has the hash that the engine would add after a download.
func (c *Cache) match(k pkg, s selection) (selection, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	sum := c.checksum(k)
	if sum == "" {
		return s, false
	}
	if !slices.Contains(s.Hashes, sum) {
		if !c.archives[k].vouchesFor(s, sum) {
			return s, false
		}
		s.Hashes = slices.Sorted(slices.Values(append(slices.Clone(s.Hashes), sum)))
	}
	if _, ok := c.trusted[k]; !ok {
		c.trusted[k] = s
	}
	return s, true
}

// offers returns the trusted packages.
func (c *Cache) offers() map[pkg]selection {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.trusted)
}

// latestOffers returns the highest trusted version of each provider.
func (c *Cache) latestOffers() []selection {
	type offer struct {
		selection
		parsed *version.Version
	}
	latest := map[string]offer{}
	for k, trusted := range c.offers() {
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

// isNewest tells whether an engine that asked the registry would have chosen s.
func (c *Cache) isNewest(s selection) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.newest[request{s.Address, s.Constraints}] == s.Version
}

// addDownloads caches the packages that an init left in staging, and notes the
// choices that turned one lock file into the other.
func (c *Cache) addDownloads(staging, platform string, before, after lockFile) error {
	for _, s := range after.selections {
		k := pkg{s.Address, s.Version, platform}
		if _, err := os.Lstat(k.in(staging)); err == nil {
			locked, _ := find(before.selections, s.Address)
			if err := c.addPackage(staging, k, locked, s); err != nil {
				return fmt.Errorf("caching %s %s: %w", s.Address, s.Version, err)
			}
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.downloads++
	for _, s := range after.selections {
		if !before.pins(s.Address) {
			c.newest[request{s.Address, s.Constraints}] = s.Version
		}
	}
	return nil
}

// addPackage moves a package that the engine has verified from staging to the cache.
func (c *Cache) addPackage(staging string, k pkg, before, after selection) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.place(k.in(staging), k); err != nil {
		return err
	}
	c.trusted[k] = after
	if hashes := after.archiveHashes(); len(hashes) > 0 {
		c.archives[k] = archive{hashes: hashes, locked: before.Hashes}
	}
	return nil
}

// place leaves a package that is new to the cache unread, until another unit wants it. The caller holds mu.
func (c *Cache) place(downloaded string, k pkg) error {
	if err := os.MkdirAll(filepath.Dir(k.in(c.dir)), 0o755); err != nil {
		return err
	}
	if _, err := os.Lstat(k.in(c.dir)); err != nil && os.Rename(downloaded, k.in(c.dir)) == nil {
		delete(c.checksums, k)
		return nil
	}
	sum, err := hashPackage(downloaded)
	if err != nil || c.checksum(k) == sum {
		return err
	}
	if _, inUse := c.trusted[k]; inUse {
		return errors.New("the download differs from the package that another stack is using")
	}
	if err := moveIn(downloaded, k.in(c.dir), sum); err != nil {
		return err
	}
	c.checksums[k] = sum
	return nil
}

// moveIn renames a package into place, over any other than the one with this checksum.
func moveIn(from, to, sum string) error {
	if os.Rename(from, to) == nil {
		return nil
	}
	if there, _ := hashPackage(to); there == sum { // another job got there first
		return nil
	}
	return errors.Join(os.Rename(to, from+".old"), os.Rename(from, to))
}

// hashPackage returns a folder's h1 hash, as lock files hold it.
func hashPackage(dir string) (string, error) {
	// A package from an unpacked mirror is a link, which HashDir would not follow.
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", err
	}
	return dirhash.HashDir(dir, "", dirhash.Hash1)
}
