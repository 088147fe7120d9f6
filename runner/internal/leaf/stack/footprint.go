package stack

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"
)

// A footprint is the part of a tree that a unit reads. Its paths are from the
// repository root, and lead through no symlink.
type footprint struct {
	tree *Tree
	// home is the stack's folder, where relative paths start.
	home string
	// envDir holds the workspaces' var files, and varFile names this one's.
	envDir, varFile string

	// reads are covered with all that lies beneath them.
	reads map[string]bool
	// folders are the modules'. They are covered but for what is [footprint.foreign].
	folders map[string]bool
	globs   map[glob]bool
	// parents lead to an input, so a symlink or submodule there would replace it.
	parents map[string]bool
	outputs map[string]bool
	// pending are the folders still to walk, once the outputs are known.
	pending []string

	// files holds what exists of all that, but for folders.
	files   map[string]node
	visited int

	reason    string
	unbounded bool
}

type glob struct{ base, pattern string }

func newFootprint(t *Tree, stackPath, varFile string) *footprint {
	home := t.folder(".", stackPath)
	return &footprint{
		tree: t, home: home, envDir: t.folder(home, path.Dir(varFile)), varFile: path.Base(varFile),
		reads: map[string]bool{}, folders: map[string]bool{}, globs: map[glob]bool{},
		parents: map[string]bool{}, outputs: map[string]bool{}, files: map[string]node{},
	}
}

// markUncertain keeps the first reason why equal digests prove nothing.
func (f *footprint) markUncertain(where, why string) {
	if f.reason == "" {
		f.reason = where + ": " + why
	}
}

// markUnbounded notes that it is unclear which files are read. That reason replaces any other.
func (f *footprint) markUnbounded(where, why string) {
	if !f.unbounded {
		f.reason, f.unbounded = where+": "+why, true
	}
}

// follow covers the way to name from dir, and returns where it ends.
func (f *footprint) follow(dir, name, where string) (end string, inside bool) {
	r := f.tree.resolve(dir, name)
	for _, step := range r.via {
		f.addParents(step)
		if n, _ := f.tree.node(step); n.isLink() {
			f.files[step] = n
		}
	}
	if r.outside {
		f.markUncertain(where, "a path or symlink leads out of the repository")
		return "", false
	}
	f.addParents(r.end)
	return r.end, true
}

func (f *footprint) addParents(name string) {
	for ; !f.parents[name]; name = path.Dir(name) {
		f.parents[name] = true
	}
}

// addRead covers a path that the configuration names.
func (f *footprint) addRead(name, where string) (file string, inside bool) {
	return f.readFrom(f.home, expandHome(name), where)
}

// expandHome moves the user's home folder out of the repository.
func expandHome(name string) string {
	if name == "~" || strings.HasPrefix(name, "~/") {
		return "/" + name
	}
	return name
}

func (f *footprint) readFrom(dir, name, where string) (file string, inside bool) {
	file, inside = f.follow(dir, name, where)
	if inside && !f.reads[file] {
		f.reads[file] = true
		f.walk(file, true)
	}
	return file, inside
}

// addModule covers the folder that dir calls by source.
func (f *footprint) addModule(dir, source, where string) {
	if end, inside := f.follow(".", path.Join(dir, source), where); inside {
		f.addFolder(end)
	}
}

func (f *footprint) addFolder(dir string) {
	if !f.folders[dir] {
		f.folders[dir] = true
		f.pending = append(f.pending, dir)
	}
}

func (f *footprint) walkFolders() {
	for i := 0; i < len(f.pending); i++ { // symlinks add more
		f.walk(f.pending[i], false)
	}
}

// walk collects the files at and beneath name: all, or else those of a module.
func (f *footprint) walk(name string, all bool) {
	n, err := f.tree.node(name)
	switch {
	case err != nil:
		f.checkAbsent(name, err)
	case n.isLink():
		end, inside := f.follow(path.Dir(name), path.Base(name), name)
		if target, _ := f.tree.node(end); inside && target.mode.IsDir() && !all {
			f.addFolder(end)
		} else if inside {
			f.readFrom(".", end, name)
		}
	case n.mode.IsDir():
		for _, entry := range f.entries(name) {
			child := path.Join(name, entry.Name())
			if !isScratch(entry.Name()) && (all || !f.foreign(child, entry.IsDir())) {
				f.walk(child, all)
			}
		}
	case n.mode.IsRegular():
		f.files[name] = n
	default:
		f.markUncertain(name, "it is not a regular file")
	}
}

// checkAbsent accepts an error that only says that nothing is there.
func (f *footprint) checkAbsent(name string, err error) {
	for _, absent := range []error{fs.ErrNotExist, syscall.ENOTDIR, syscall.ENAMETOOLONG, syscall.EINVAL} {
		if errors.Is(err, absent) {
			return
		}
	}
	f.markUnbounded(path.Dir(name), "something in it cannot be read")
}

func (f *footprint) entries(dir string) []fs.DirEntry {
	entries, err := f.tree.list(dir)
	if err != nil {
		f.checkAbsent(dir, err)
	}
	f.visited += len(entries)
	if f.visited > MaxInputFiles {
		f.markUnbounded(f.home, "it reads too many files to compare")
		return nil
	}
	return entries
}

// isScratch tells whether git, the engine or tfrun keeps its own data by that name.
func isScratch(name string) bool {
	switch name {
	case ".git", ".terraform", ".tfrun", "errored.tfstate",
		"terraform.tfstate", "terraform.tfstate.backup", "terraform.tfstate.d", ".terraform.tfstate.lock.info":
		return true
	}
	return false
}

// foreign tells whether name is no part of the module that it lies in.
func (f *footprint) foreign(name string, isDir bool) bool {
	if isDir {
		entries, _ := f.tree.list(name)
		return len(sourcesAmong(entries, f.tree.tofu)) > 0
	}
	base := path.Base(name)
	return f.isOthersVarFile(name) || f.outputs[name] && !isSource(base, f.tree.tofu) && !isAutomatic(base)
}

func (f *footprint) isOthersVarFile(name string) bool {
	plain := strings.TrimSuffix(path.Base(name), ".json")
	return path.Dir(name) == f.envDir && path.Ext(plain) == ".tfvars" && plain != f.varFile
}

// addGlob covers the files that match pattern beneath base, and returns them.
// The list is not complete if a symlink leads to a folder that may hold more.
func (f *footprint) addGlob(base, pattern, where string) (matches []string, complete bool) {
	root, complete := f.follow(f.home, expandHome(base), where)
	if !complete {
		return nil, false
	}
	g := glob{root, pattern}
	f.globs[g] = true
	var search func(dir string)
	search = func(dir string) {
		for _, entry := range f.entries(path.Join(root, dir)) {
			name := path.Join(dir, entry.Name())
			matched, leads := g.matches(name), g.leadsThrough(name)
			if isScratch(entry.Name()) || !matched && !leads {
				continue
			}
			if entry.IsDir() {
				if leads {
					search(name)
				}
				continue
			}
			if entry.Type().IsRegular() && !matched {
				continue
			}
			file, inside := f.readFrom(root, name, where)
			n, err := f.tree.node(file)
			complete = complete && inside && (!leads || !n.mode.IsDir())
			if matched && err == nil && n.mode.IsRegular() {
				matches = append(matches, name)
			}
		}
	}
	search(".")
	return matches, complete
}

func (g glob) matches(name string) bool { return doublestar.MatchUnvalidated(g.pattern, name) }

// leadsThrough tells whether a folder called name could hold a match.
func (g glob) leadsThrough(name string) bool {
	for i, c := range g.pattern {
		// A slash between braces leaves half a pattern, which rules nothing out.
		if head := g.pattern[:i]; c == '/' && (!doublestar.ValidatePattern(head) || doublestar.MatchUnvalidated(head, name)) {
			return true
		}
	}
	return strings.Contains(g.pattern, "**") && g.matches(name)
}

// contains tells whether name is dir or lies beneath it.
func contains(dir, name string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

func (f *footprint) covers(name string) bool {
	others := f.isOthersVarFile(name)
	if f.parents[name] || f.unbounded && !others {
		return true
	}
	for g := range f.globs {
		rest := strings.TrimPrefix(name, g.base+"/")
		if contains(g.base, name) && !slices.ContainsFunc(strings.Split(rest, "/"), isScratch) &&
			(g.matches(rest) || !others && g.leadsThrough(rest)) {
			return true
		}
	}
	// A Terraform file makes a module of its folder, even one that is gone.
	owned := !f.foreign(name, false) && (f.folders[path.Dir(name)] || !isSource(path.Base(name), f.tree.tofu))
	for ; name != "." && !isScratch(path.Base(name)); name = path.Dir(name) {
		dir := path.Dir(name)
		if f.reads[dir] || owned && f.folders[dir] {
			return true
		}
		owned = owned && !f.foreign(dir, true)
	}
	return false
}
