// Package stack reads what tfrun must know about a root module before
// Terraform runs: its backend, the engine versions it accepts, its variables
// and the states and files it reads.
//
// It evaluates what the repository alone decides, and takes the rest as
// unknown. Where an unknown value could hide an input, [Inputs] says so.
package stack

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/hclread"
)

// A Stack is a Terraform root module.
type Stack struct {
	// Path is the stack's folder from the repository root, and its name.
	Path string
	// Backend is nil for a stack that declares none.
	Backend *Backend
	// RequiredVersions come from the stack and from its local modules.
	RequiredVersions []string
	Variables        map[string]Variable
	Upstreams        []Upstream
	// Modules are the folders of the local modules that it calls, at any depth.
	Modules []string

	root   string
	tree   *Tree
	module *module
	env    map[string]string
	// literalSecrets are written out in the code, for a module's sensitive variable.
	literalSecrets []string
}

// A SourceError is a fault in a Terraform file.
type SourceError struct {
	File            string
	Line            int
	Summary, Detail string
}

func (e *SourceError) Error() string {
	return fmt.Sprintf("%s:%d: %s: %s", e.File, e.Line, e.Summary, e.Detail)
}

var fileSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
	{Type: "terraform"},
	{Type: "variable", LabelNames: []string{"name"}},
	{Type: "module", LabelNames: []string{"name"}},
}}

var settingsSchema = &hcl.BodySchema{
	Attributes: []hcl.AttributeSchema{{Name: "required_version"}},
	Blocks: []hcl.BlockHeaderSchema{
		{Type: "backend", LabelNames: []string{"type"}},
		{Type: "cloud"},
		{Type: "state_store", LabelNames: []string{"type"}},
	},
}

// Load reads the stack at stackPath under root, as OpenTofu would if tofu is
// set. A file that does not parse gives a [*SourceError].
func Load(root, stackPath string, tofu bool) (*Stack, error) {
	return NewTree(root, tofu).Load(stackPath)
}

// Load reads the stack at stackPath. A file that does not parse gives a
// [*SourceError].
func (t *Tree) Load(stackPath string) (*Stack, error) {
	home := t.folder(".", stackPath)
	if _, err := t.list(home); err != nil {
		return nil, err
	}
	s := &Stack{Path: stackPath, root: t.root, tree: t}
	l := loader{stack: s, variables: map[string]map[string]Variable{}}
	if err := l.module(home, 0); err != nil {
		return nil, err
	}
	if err := s.checkVarFileLimits(); err != nil {
		return nil, err
	}
	s.Variables = l.variables[home]
	delete(l.variables, home)
	s.Modules = slices.Sorted(maps.Keys(l.variables))
	if l.readsState {
		s.Upstreams = s.findUpstreams()
	}
	return s, nil
}

type loader struct {
	stack *Stack
	// variables holds those of each module read so far, by its folder.
	variables  map[string]map[string]Variable
	readsState bool
}

// module reads the stack itself, at depth 0, or a local module that it calls.
func (l *loader) module(dir string, depth int) error {
	if l.variables[dir] != nil {
		return nil
	}
	if depth > MaxModuleDepth {
		return fault.Errorf("the module %s is nested more than %d deep", dir, MaxModuleDepth).
			Hintf("call it from nearer the stack, and check that no module calls itself through a symlink")
	}
	l.variables[dir] = map[string]Variable{}
	m, err := l.stack.tree.module(dir)
	if err != nil {
		return err
	}
	if depth == 0 {
		l.stack.module = m
	}
	l.readsState = l.readsState || m.readsState
	for _, block := range m.declared {
		if err := l.block(dir, depth, block); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) block(dir string, depth int, block *hcl.Block) error {
	switch block.Type {
	case "terraform":
		return l.settings(block, depth == 0)
	case "variable":
		declare(l.variables[dir], block)
	case "module":
		if source, _ := literal(attribute(block.Body, "source")); isLocalSource(source) {
			called := l.stack.tree.folder(dir, source)
			err := l.module(called, depth+1)
			l.passSecrets(block, l.variables[dir], l.variables[called])
			return err
		}
	}
	return nil
}

func (l *loader) settings(block *hcl.Block, isRoot bool) error {
	content, _, diags := block.Body.PartialContent(settingsSchema)
	if diags.HasErrors() {
		return sourceError(diags)
	}
	if constraint, ok := literal(attribute(block.Body, "required_version")); ok {
		l.stack.RequiredVersions = append(l.stack.RequiredVersions, constraint)
	}
	for _, backend := range content.Blocks {
		if isRoot {
			l.stack.Backend = readBackend(backend)
		}
	}
	return nil
}

func parseFile(root, name string) (hcl.Body, error) {
	if info, err := os.Stat(filepath.Join(root, name)); err == nil && info.Size() > MaxFileSize {
		return nil, fault.Errorf("%s is larger than %d MiB", name, MaxFileSize>>20).
			Hintf("split it into several files, or move its data to a file that `file()` reads")
	}
	data, err := os.ReadFile(filepath.Join(root, name))
	if err != nil {
		return nil, err
	}
	parse := hclread.Config
	if strings.HasSuffix(name, ".json") {
		parse = hclread.JSON
	}
	body, diags := parse(data, name)
	if hclread.Refused(diags) {
		return nil, fault.Errorf("%s: %s", position(*diags[0].Subject), diags[0].Summary).
			Hintf("close each bracket, or split the value into several locals or variables")
	}
	if diags.HasErrors() {
		return nil, sourceError(diags)
	}
	return body, nil
}

func sourceError(diags hcl.Diagnostics) error {
	for _, d := range diags {
		if d.Severity == hcl.DiagError && d.Subject != nil {
			return &SourceError{File: d.Subject.Filename, Line: d.Subject.Start.Line, Summary: d.Summary, Detail: d.Detail}
		}
	}
	return diags
}

// attribute returns the expression that body gives name, or nil.
func attribute(body hcl.Body, name string) hcl.Expression {
	content, _, _ := body.PartialContent(&hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: name}}})
	if attr := content.Attributes[name]; attr != nil {
		return attr.Expr
	}
	return nil
}
