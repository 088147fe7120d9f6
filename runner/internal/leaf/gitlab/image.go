package gitlab

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// PipelineFile is where GitLab looks for a project's pipeline by default.
const PipelineFile = ".gitlab-ci.yml"

// An Image is one that tfrun's jobs run on.
type Image struct {
	// Name has the known variables filled in, and Unset is the first of the others.
	Name, Unset string
	// Pinned is set if it is named by digest.
	Pinned bool
	// InOwnRegistry is set if it is in the project's registry, to which every Developer can push.
	InOwnRegistry bool
}

// JobImages returns the images that the pipeline in files gives tfrun's jobs:
// the component's input, and that of any job whose name has "tfrun" in it.
func JobImages(files fs.FS, env map[string]string, projectPath string) ([]Image, error) {
	p := pipeline{files: files, variables: map[string]string{}}
	if err := p.read(cmp.Or(env["CI_CONFIG_PATH"], PipelineFile)); err != nil {
		return nil, err
	}
	maps.Copy(p.variables, env) // CI/CD variables outrank those of the file
	var images []Image
	for _, name := range p.images {
		images = append(images, describeImage(name, p.variables, projectPath))
	}
	return images, nil
}

var digest = regexp.MustCompile(`@sha256:[0-9a-f]{64}$`)

func describeImage(written string, variables map[string]string, projectPath string) Image {
	var image Image
	fill := func(name string) string {
		if variables[name] != "" {
			return variables[name]
		}
		image.Unset = cmp.Or(image.Unset, name)
		return "$" + name
	}
	// Twice, since a variable often holds others.
	image.Name = os.Expand(os.Expand(written, fill), fill)
	image.Pinned = digest.MatchString(image.Name)
	ownRegistry := `^(\$CI_REGISTRY_IMAGE|[^/]+/(\$CI_PROJECT_PATH|(?i:` + regexp.QuoteMeta(projectPath) + `)))($|[:/@])`
	image.InOwnRegistry = regexp.MustCompile(ownRegistry).MatchString(image.Name)
	return image
}

// A pipeline is what has been found in a pipeline's files so far.
type pipeline struct {
	files     fs.FS
	seen      []string
	variables map[string]string
	images    []string
}

// A shorthand is a keyword that is written as text, or as a mapping that holds it.
type shorthand struct {
	text   string
	fields struct {
		Name, Value, Local, Component, Project string
		Inputs                                 struct{ Image string }
	}
}

func (s *shorthand) UnmarshalYAML(node *yaml.Node) error {
	s.text = node.Value
	_ = node.Decode(&s.fields) // what has another shape names no image
	return nil
}

// read takes in a file and its local includes. A file that is absent has nothing.
func (p *pipeline) read(name string) error {
	text, err := fs.ReadFile(p.files, name)
	if err != nil || slices.Contains(p.seen, name) {
		return nil //nolint:nilerr // a pattern or an address is no file of this repository
	}
	p.seen = append(p.seen, name)
	// The last document is the pipeline; one before it declares inputs.
	var keys map[string]yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); err == nil; {
		err = decoder.Decode(&keys)
	}
	if !errors.Is(err, io.EOF) {
		return fault.Errorf("%s: %w", name, err).Hintf("correct that file")
	}
	if err := p.readIncludes(keys["include"]); err != nil {
		return err
	}
	p.readVariables(keys["variables"])
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		var job struct{ Image shorthand }
		if node := keys[key]; strings.Contains(key, "tfrun") && node.Decode(&job) == nil {
			p.addImage(cmp.Or(job.Image.text, job.Image.fields.Name))
		}
	}
	return nil
}

func (p *pipeline) readIncludes(node yaml.Node) error {
	items := []*yaml.Node{&node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	for _, item := range items {
		var include shorthand
		_ = include.UnmarshalYAML(item)
		local := cmp.Or(include.text, include.fields.Local)
		if strings.Contains(local+include.fields.Component+include.fields.Project, "tfrun") {
			p.addImage(include.fields.Inputs.Image)
		}
		if err := p.read(strings.TrimPrefix(local, "/")); err != nil {
			return err
		}
	}
	return nil
}

func (p *pipeline) readVariables(node yaml.Node) {
	var variables map[string]shorthand
	_ = node.Decode(&variables) // GitLab reports what is malformed
	for name, variable := range variables {
		p.variables[name] = cmp.Or(variable.text, variable.fields.Value)
	}
}

// addImage passes over the component's own reference to its input.
func (p *pipeline) addImage(name string) {
	if name != "" && !strings.Contains(name, "$[[") {
		p.images = append(p.images, name)
	}
}
