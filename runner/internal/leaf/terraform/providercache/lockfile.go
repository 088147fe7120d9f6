package providercache

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/hashicorp/hcl/v2/hclsimple"
)

const lockFileName = ".terraform.lock.hcl"

// A selection is one provider's entry in a lock file.
type selection struct {
	Address     string   `hcl:"address,label"`
	Version     string   `hcl:"version"`
	Constraints string   `hcl:"constraints,optional"`
	Hashes      []string `hcl:"hashes,optional"`
}

// archiveHashes are the checksums that only a download can be checked against.
func (s selection) archiveHashes() []string {
	return slices.DeleteFunc(slices.Clone(s.Hashes), func(hash string) bool { return !strings.HasPrefix(hash, "zh:") })
}

// A lockFile is a stack's dependency lock file, as it was when read.
type lockFile struct {
	path string
	// text is nil if there was no file.
	text       []byte
	selections []selection
}

func readLockFile(dir string) (lockFile, error) {
	l := lockFile{path: filepath.Join(dir, lockFileName)}
	var err error
	if l.text, err = os.ReadFile(l.path); errors.Is(err, fs.ErrNotExist) {
		return l, nil
	} else if err != nil {
		return l, err
	}
	var file struct {
		Selections []selection `hcl:"provider,block"`
	}
	if err := hclsimple.Decode(lockFileName, l.text, nil, &file); err != nil {
		return l, err
	}
	for _, s := range file.Selections {
		// Both become parts of paths.
		parts := strings.Split(s.Address+"/"+s.Version, "/")
		if len(parts) != 4 || !fs.ValidPath(strings.Join(parts, "/")) {
			return l, fmt.Errorf("%s: %q %q is not a provider and its version", lockFileName, s.Address, s.Version)
		}
	}
	l.selections = file.Selections
	return l, nil
}

func find(selections []selection, address string) (selection, bool) {
	i := slices.IndexFunc(selections, func(s selection) bool { return s.Address == address })
	if i < 0 {
		return selection{}, false
	}
	return selections[i], true
}

// pins tells whether the file decides a provider's version. OpenTofu
// keeps the version that is locked for the same name on Terraform's registry.
func (l lockFile) pins(address string) bool {
	_, name, _ := strings.Cut(address, "/")
	return slices.ContainsFunc(l.selections, func(s selection) bool { return strings.HasSuffix(s.Address, "/"+name) })
}

// write makes the file hold selections, and leaves it alone if it did when read.
func (l lockFile) write(selections []selection) error {
	same := func(a, b selection) bool {
		return a.Address == b.Address && a.Version == b.Version && slices.Equal(a.Hashes, b.Hashes)
	}
	if slices.EqualFunc(l.selections, selections, same) {
		return l.restore()
	}
	var text bytes.Buffer
	for _, s := range selections {
		fmt.Fprintf(&text, "provider %q {\n  version = %q\n", s.Address, s.Version)
		if s.Constraints != "" {
			fmt.Fprintf(&text, "  constraints = %q\n", s.Constraints)
		}
		text.WriteString("  hashes = [\n")
		for _, hash := range s.Hashes {
			fmt.Fprintf(&text, "    %q,\n", hash)
		}
		text.WriteString("  ]\n}\n")
	}
	return l.replace(text.Bytes())
}

// restore puts the file back as it was when read.
func (l lockFile) restore() error {
	if l.text == nil {
		return os.RemoveAll(l.path)
	}
	if now, err := os.ReadFile(l.path); err == nil && bytes.Equal(now, l.text) {
		return nil
	}
	return l.replace(l.text)
}

// replace does not write through a link, to a file that other stacks may be reading.
func (l lockFile) replace(text []byte) error {
	return renameio.WriteFile(l.path, text, 0o644, renameio.WithTempDir(filepath.Dir(l.path)))
}
