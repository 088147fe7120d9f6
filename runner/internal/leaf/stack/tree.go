package stack

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// A Tree is a checkout whose stacks share their reading: each folder is
// listed, and each file parsed and hashed, once. So it does not see later
// edits; make a new one for that. It is safe for concurrent use.
type Tree struct {
	root string
	// physical is root as an absolute path with no symlink in it.
	physical string
	tofu     bool

	modules   memo[*module]
	templates memo[hclsyntax.Expression]
	listings  memo[[]fs.DirEntry]
	nodes     memo[node]
	globs     memo[[]string]
	texts     memo[string]
	hashes    memo[[]byte]
}

// NewTree returns the checkout at root, read as OpenTofu would if tofu is set.
func NewTree(root string, tofu bool) *Tree {
	physical, err := filepath.Abs(root)
	if err == nil {
		physical, err = filepath.EvalSymlinks(physical)
	}
	if err != nil {
		physical = root // Load reports a root that cannot be read
	}
	return &Tree{root: root, physical: physical, tofu: tofu}
}

// A memo does the work for each key once.
type memo[V any] struct{ results sync.Map }

func (m *memo[V]) get(key string, work func() (V, error)) (V, error) {
	result, ok := m.results.Load(key)
	if !ok {
		result, _ = m.results.LoadOrStore(key, sync.OnceValues(work))
	}
	return result.(func() (V, error))()
}

func (t *Tree) onDisk(name string) string { return filepath.Join(t.physical, name) }

func (t *Tree) list(dir string) ([]fs.DirEntry, error) {
	return t.listings.get(dir, func() ([]fs.DirEntry, error) { return os.ReadDir(t.onDisk(dir)) })
}

// A node is what lies at a path, without following a symlink there.
type node struct {
	mode   fs.FileMode
	size   int64
	target string
}

func (n node) isLink() bool { return n.mode&fs.ModeSymlink != 0 }

func (t *Tree) node(name string) (node, error) {
	return t.nodes.get(name, func() (node, error) {
		info, err := os.Lstat(t.onDisk(name))
		if err != nil {
			return node{}, err
		}
		n := node{mode: info.Mode(), size: info.Size()}
		if n.isLink() {
			n.target, err = os.Readlink(t.onDisk(name))
		}
		return n, err
	})
}

// maxText bounds the files whose contents are evaluated.
const maxText = 4 << 20

// text returns a file's contents, unless it is too large to evaluate.
func (t *Tree) text(name string) (string, bool) {
	if n, err := t.node(name); err != nil || !n.mode.IsRegular() || n.size > maxText {
		return "", false
	}
	text, err := t.texts.get(name, func() (string, error) {
		data, err := os.ReadFile(t.onDisk(name))
		return string(data), err
	})
	return text, err == nil
}

// A route is how the operating system gets to a path.
type route struct {
	// end has no symlink in it, unless they form a loop. It need not exist.
	end string
	// via holds the symlinks on the way, and the folders left again by "..".
	via []string
	// outside is set, and end is not, if the way leaves the repository.
	outside bool
}

// maxHops is more symlinks than any operating system follows in one path.
const maxHops = 64

// resolve follows name from the folder dir, which has no symlink in it.
func (t *Tree) resolve(dir, name string) route {
	r := route{end: dir}
	for hops := 0; name != "" && hops < maxHops; {
		if path.IsAbs(name) {
			rest, inside := strings.CutPrefix(name+"/", filepath.ToSlash(t.physical)+"/")
			if !inside {
				return route{via: r.via, outside: true}
			}
			r.end, name = ".", rest
		}
		step, rest, _ := strings.Cut(name, "/")
		name = strings.TrimLeft(rest, "/")
		next := path.Join(r.end, step)
		if hasDotDot(next) {
			return route{via: r.via, outside: true}
		}
		if step == ".." {
			r.via = append(r.via, r.end)
		} else if n, _ := t.node(next); n.isLink() {
			r.via = append(r.via, next)
			name = n.target + "/" + name
			hops++
			if hops < maxHops {
				continue
			}
		}
		r.end = next
	}
	return r
}

// folder returns where the module that dir calls by source lies. The engines
// clean the path first, and follow symlinks after.
func (t *Tree) folder(dir, source string) string {
	name := path.Join(dir, source)
	if r := t.resolve(".", name); !r.outside {
		return r.end
	}
	return name
}

// hasDotDot tells whether name has a ".." in it.
func hasDotDot(name string) bool {
	return name == ".." || strings.HasPrefix(name, "../") || strings.HasSuffix(name, "/..") || strings.Contains(name, "/../")
}
