package stack

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

const computedPath = "a path is computed"

// readFile notes that a function reads a file, and returns where it lies.
func (v *survey) readFile(name cty.Value, at hcl.Range) (file string, ok bool) {
	given, known := text(name)
	switch {
	case known:
		// Functions clean a path before they open it.
		return v.addRead(path.Clean(given), position(at))
	case name.IsKnown(): // null, on which the function fails
	case name.HasMark(fromWriter):
		v.readsOutputs = position(at)
	case !name.HasMark(fromArchive):
		v.markUnbounded(position(at), computedPath)
	}
	return "", false
}

// fileset notes the pattern, and returns today's matches. Whatever is read by
// way of them can change only if they do.
func (v *survey) fileset(dir, pattern cty.Value, at hcl.Range) cty.Value {
	from, dirKnown := text(dir)
	glob, globKnown := text(pattern)
	if !dirKnown || !globKnown {
		v.markUnbounded(position(at), computedPath)
		return cty.DynamicVal
	}
	base, glob := doublestar.SplitPattern(path.Join(from, glob))
	if CheckPattern(glob) != nil {
		v.markUnbounded(position(at), "the pattern is too large to follow")
		return cty.DynamicVal
	}
	if strings.Contains(glob, "..") {
		v.markUnbounded(position(at), computedPath) // such as {a,../b}/*
	}
	matches, complete := v.addGlob(base, glob, position(at))
	if !complete || !doublestar.ValidatePattern(glob) {
		return cty.DynamicVal
	}
	if len(matches) == 0 {
		return cty.SetValEmpty(cty.String)
	}
	names := make([]cty.Value, len(matches))
	for i, match := range matches {
		name, err := filepath.Rel(from, path.Join(base, match))
		if err != nil {
			return cty.DynamicVal
		}
		names[i] = cty.StringVal(filepath.ToSlash(name))
	}
	return cty.SetVal(names)
}

// fileArguments are taken for paths whatever their values look like.
var fileArguments = []string{"source_dir", "source_file", "source_path", "filename", "chart", "dockerfile"}

// notePaths notes the paths in a value that a provider or a remote module is given.
// Having no schema, it goes by where each string came from and how it looks.
func (v *survey) notePaths(argument string, value cty.Value, at hcl.Range) {
	// An unknown source is most often a disk, an image or an address.
	isPath := value.HasMark(fromPath) || slices.Contains(fileArguments, argument) || argument == "source" && value.IsKnown()
	switch {
	case !value.IsKnown():
		mayBeText := value.Type() == cty.String || value.Type() == cty.DynamicPseudoType
		if isPath && mayBeText && !value.HasMark(fromArchive) && !value.HasMark(fromWriter) {
			v.markUnbounded(position(at), computedPath)
		}
	case value.IsNull():
	case value.Type() == cty.String:
		name, _ := text(value)
		name = strings.TrimPrefix(name, "file://")
		isPath = isPath || suggestsPath(argument) && !path.IsAbs(expandHome(name))
		if isPath && couldBePath(name) || looksLikePath(name) {
			// Some providers clean a path, and some leave ".." to the system.
			v.addRead(name, position(at))
			v.addRead(path.Clean(name), position(at))
		}
	case !value.Type().IsPrimitiveType():
		all, _ := elements(value)
		for _, item := range all {
			if isMapping(value) {
				argument, _ = text(item.key)
			}
			v.notePaths(argument, item.value, at)
		}
	}
}

// suggestsPath tells whether a relative value may be a path here. An absolute
// one is most often in a URL or a container.
func suggestsPath(argument string) bool {
	last := strings.TrimSuffix(argument[strings.LastIndex(argument, "_")+1:], "s")
	return slices.Contains([]string{"path", "dir", "directory", "folder", "file", "context"}, last)
}

// noteProvisionerPaths notes the files that a provisioner is plainly given. They cannot
// change the plan, so what is unclear is no doubt, and a working directory
// around the stack is no reason to cover all that it holds.
func (v *survey) noteProvisionerPaths(value cty.Value, at hcl.Range) {
	name, _ := text(value)
	if !looksLikePath(name) && (!value.HasMark(fromPath) || !couldBePath(name)) {
		return
	}
	if r := v.tree.resolve(v.home, name); !r.outside && !contains(r.end, v.home) {
		v.addRead(name, position(at))
	}
}

// write notes a file that the stack writes, at apply or else during the plan.
func (v *survey) write(name cty.Value, atApply bool, at hcl.Range) {
	file, known := text(name)
	r := v.tree.resolve(v.home, file)
	known = known && !r.outside
	if known {
		v.outputs[r.end] = true
	}
	if !atApply {
		return
	}
	// The provider reads the file back at every plan.
	v.written = append(v.written, name)
	if known {
		v.managed = append(v.managed, r.end)
	} else {
		v.markUncertain(position(at), "tfrun cannot tell where it writes a file, or that is outside the repository")
	}
}

// readWritten takes every file written at apply as read, if any is.
func (v *survey) readWritten() {
	if v.readsOutputs == "" {
		return
	}
	for _, name := range v.written {
		if file, ok := text(name); ok {
			v.addRead(file, v.readsOutputs)
		} else {
			v.markUnbounded(v.readsOutputs, computedPath)
		}
	}
}
