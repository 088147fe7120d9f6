package terraform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hc-install/product"
	"github.com/hashicorp/hc-install/releases"
)

const (
	mirrorVariable  = "TFRUN_TERRAFORM_MIRROR"
	keyVariable     = "TFRUN_TERRAFORM_MIRROR_KEY"
	cacheVariable   = "TFRUN_CACHE_DIR"
	downloadTimeout = 10 * time.Minute
)

// install returns the newest fitting Terraform in the cache, or else downloads
// the newest fitting release into it.
func (f *Finder) install(ctx context.Context, fits func(*version.Version) bool) (Engine, error) {
	cache, err := f.cacheDir()
	if err != nil {
		return Engine{}, err
	}
	v := newestCached(cache, fits)
	if v == nil {
		release, err := f.newestRelease(ctx, fits)
		if err != nil {
			return Engine{}, err
		}
		f.Progress("Installing Terraform %s", release.Version)
		if err := download(ctx, release, cache); err != nil {
			return Engine{}, err
		}
		v = release.Version
	}
	return Engine{Name: terraformName, Version: v.String(), Path: cachedProgram(cache, v)}, nil
}

func (f *Finder) cacheDir() (string, error) {
	dir := f.Env[cacheVariable]
	if dir == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("%w; set %s", err, cacheVariable)
		}
		dir = filepath.Join(user, "tfrun")
	}
	return filepath.Abs(filepath.Join(dir, terraformName))
}

func cachedProgram(cache string, v *version.Version) string {
	return filepath.Join(cache, v.String(), terraformName)
}

func newestCached(cache string, fits func(*version.Version) bool) (newest *version.Version) {
	entries, _ := os.ReadDir(cache) // no cache yet is an empty one
	for _, entry := range entries {
		v, err := version.NewVersion(entry.Name())
		if err != nil || !fits(v) || newest != nil && v.LessThan(newest) {
			continue
		}
		if _, err := os.Stat(cachedProgram(cache, v)); err == nil {
			newest = v
		}
	}
	return newest
}

func (f *Finder) newestRelease(ctx context.Context, fits func(*version.Version) bool) (*releases.ExactVersion, error) {
	index := releases.Versions{
		Product:     product.Terraform,
		ApiBaseURL:  strings.TrimSuffix(f.Env[mirrorVariable], "/"),
		HTTPClient:  &http.Client{},
		ListTimeout: time.Minute,
		Install:     releases.InstallationOptions{Timeout: downloadTimeout},
	}
	if keyFile := f.Env[keyVariable]; keyFile != "" {
		key, err := os.ReadFile(keyFile)
		if err != nil {
			return nil, fmt.Errorf("%s must be the path of a PGP public key: %w", keyVariable, errors.Unwrap(err))
		}
		index.Install.ArmoredPublicKey = string(key)
	}
	sources, err := index.List(ctx)
	if err != nil {
		return nil, err
	}
	// A pre-release is taken only when no release fits, which means it was asked for.
	var stable, early *releases.ExactVersion
	for _, source := range slices.Backward(sources) {
		release, ok := source.(*releases.ExactVersion)
		switch {
		case !ok || !fits(release.Version):
		case release.Version.Prerelease() == "":
			stable = cmp.Or(stable, release)
		case !fits(release.Version.Core()):
			early = cmp.Or(early, release)
		}
	}
	if release := cmp.Or(stable, early); release != nil {
		return release, nil
	}
	return nil, errors.New("no release fits")
}

// download verifies the release in a fresh folder, and only then gives that
// folder its name in the cache.
func download(ctx context.Context, release *releases.ExactVersion, cache string) error {
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return err
	}
	fresh, err := os.MkdirTemp(cache, ".download-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(fresh)

	release.InstallDir = fresh
	program, err := release.Install(ctx)
	var missing *fs.PathError
	if errors.As(err, &missing) && missing.Op == "chmod" {
		// hc-install loses the error of a download that it rejects, and fails
		// later on the file that it did not unpack.
		return fmt.Errorf("the archive of Terraform %s is incomplete or does not match its signed checksum", release.Version)
	}
	if err != nil {
		return err
	}
	if err := errors.Join(os.Chmod(program, 0o755), os.Chmod(fresh, 0o755)); err != nil {
		return err
	}
	final := cachedProgram(cache, release.Version)
	if err := os.Rename(fresh, filepath.Dir(final)); err != nil {
		if _, statErr := os.Stat(final); statErr != nil { // else another job got there first
			return err
		}
	}
	return nil
}
