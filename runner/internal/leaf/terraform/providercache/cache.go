package terraform

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// Providers is the provider cache that the sessions of a run share. It is safe
// for concurrent use.
//
// No engine is told where the cache is, since Terraform unpacks over providers
// that are running. An engine downloads into a folder of its own, and a package
// enters the cache whole, by a rename. Sessions get links to the packages, which
// the engine checks against the stack's lock file before it runs them.
type Providers struct {
	cacheDir string
	// turn is held by the one init that may download.
	turn chan struct{}

	mu sync.Mutex
	// downloads counts the inits that have added to what is known.
	downloads int
	// checksums hold the h1 hash of each package in the cache, or "" if it is absent.
	checksums map[pkg]string
	// trusted are the packages that matched a lock file or were downloaded in this run.
	trusted map[pkg]selection
	// archives hold, for a package downloaded in this run, zh hashes of which one is its archive's.
	archives map[pkg][]string
	// newest are the versions that an engine chose when no lock file steered it.
	newest map[request]string
}

// A pkg is one build of a provider.
type pkg struct{ address, version, platform string }

// in returns the package's folder under root, in the layout of caches and mirrors.
func (k pkg) in(root string) string { return filepath.Join(root, k.address, k.version, k.platform) }

// A request is what a configuration asks of a provider.
type request struct{ address, constraints string }

// NewProviders keeps providers in cacheDir, which is laid out as a
// TF_PLUGIN_CACHE_DIR and need not exist yet. Use it for one run only: it
// remembers which versions are the newest.
func NewProviders(cacheDir string) *Providers {
	if absolute, err := filepath.Abs(cacheDir); err == nil {
		cacheDir = absolute
	}
	return &Providers{
		cacheDir: cacheDir, turn: make(chan struct{}, 1),
		checksums: map[pkg]string{}, trusted: map[pkg]selection{},
		archives: map[pkg][]string{}, newest: map[request]string{},
	}
}

func (p *Providers) generation() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.downloads
}

// checksum reads a cached package once, however many sessions ask. The caller holds mu.
func (p *Providers) checksum(k pkg) string {
	if _, ok := p.checksums[k]; !ok {
		p.checksums[k], _ = hashPackage(k.in(p.cacheDir)) // one that cannot be read is downloaded again
	}
	return p.checksums[k]
}

// match tells whether the cache holds the package that s locks. If s knows it
// only by its archive, as a lock file from another platform does, the result
// has the hash that the engine would add after a download.
func (p *Providers) match(k pkg, s selection) (selection, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	sum := p.checksum(k)
	if sum == "" {
		return s, false
	}
	if !slices.Contains(s.Hashes, sum) {
		unlisted := func(hash string) bool { return !slices.Contains(s.Hashes, hash) }
		if len(p.archives[k]) == 0 || slices.ContainsFunc(p.archives[k], unlisted) {
			return s, false
		}
		s.Hashes = slices.Sorted(slices.Values(append(slices.Clone(s.Hashes), sum)))
	}
	if _, ok := p.trusted[k]; !ok {
		p.trusted[k] = s
	}
	return s, true
}

// offers returns the trusted packages.
func (p *Providers) offers() map[pkg]selection {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.trusted)
}

// isNewest tells whether an engine that asked the registry would have chosen s.
func (p *Providers) isNewest(s selection) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.newest[request{s.Address, s.Constraints}] == s.Version
}

// learn takes in what an init did that could download: the packages in staging,
// and the choices that turned one lock file into the other.
func (p *Providers) learn(staging, platform string, before, after lockFile) error {
	for _, s := range after.selections {
		k := pkg{s.Address, s.Version, platform}
		if _, err := os.Lstat(k.in(staging)); err == nil {
			locked, _ := find(before.selections, s.Address)
			if err := p.admit(staging, k, locked, s); err != nil {
				return fmt.Errorf("caching %s %s: %w", s.Address, s.Version, err)
			}
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.downloads++
	for _, s := range after.selections {
		if !before.steers(s.Address) {
			p.newest[request{s.Address, s.Constraints}] = s.Version
		}
	}
	return nil
}

// admit moves a package that the engine has verified from staging to the cache.
func (p *Providers) admit(staging string, k pkg, before, after selection) error {
	sum, err := hashPackage(k.in(staging))
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.checksum(k) != sum {
		if _, inUse := p.trusted[k]; inUse {
			return fault.Errorf("the download differs from the package that another stack is using").
				Hintf("make the stacks' lock files agree, and delete %s", k.in(p.cacheDir))
		}
		if err := moveIn(k.in(staging), k.in(p.cacheDir), sum); err != nil {
			return err
		}
		p.checksums[k] = sum
	}
	p.trusted[k] = after
	// Had the package's own hash been locked, the archive's might not have been checked.
	if archives := after.archiveHashes(); len(archives) > 0 && !slices.Contains(before.Hashes, sum) {
		p.archives[k] = archives
	}
	return nil
}

// moveIn renames a package into place, over any other than the one with this checksum.
func moveIn(from, to, sum string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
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
	files := os.DirFS(dir)
	var names []string
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	})
	if err != nil {
		return "", err
	}
	slices.Sort(names)
	all := sha256.New()
	for _, name := range names {
		file, err := files.Open(name)
		if err != nil {
			return "", err
		}
		one := sha256.New()
		_, err = io.Copy(one, file)
		if err := errors.Join(err, file.Close()); err != nil {
			return "", err
		}
		fmt.Fprintf(all, "%x  %s\n", one.Sum(nil), name)
	}
	return "h1:" + base64.StdEncoding.EncodeToString(all.Sum(nil)), nil
}
