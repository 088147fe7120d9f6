package ecs

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/yamlnode"
)

// A cluster is one that the files name, with all that they declare in it.
type cluster struct {
	// id is its name, or its ARN if that was given.
	id       string
	services map[string]declaration
}

func (c *cluster) name() string { return lastPart(c.id) }

// lastPart returns the name that ends an ARN, short or long. A bare name is its own.
func lastPart(id string) string { return id[strings.LastIndex(id, "/")+1:] }

var errOtherCluster = errors.New("nothing is declared for the cluster")

// Check reads the files as a run would, without the network. Of Variables it
// uses only the names, and Cluster may be a placeholder.
func Check(s Settings) error {
	asWritten := func(name string) string { return "${" + name + "}" }
	_, err := read(s.Services, s.Cluster, func(name string) (string, bool) {
		_, ok := s.Variables[name]
		return asWritten(name), ok
	})
	if errors.Is(err, errOtherCluster) {
		// Which files count is not known yet, so check all. Some may be for
		// another target, with other variables.
		info, statErr := os.Stat(s.Services)
		folder := statErr == nil && info.IsDir()
		_, err = read(s.Services, "", func(name string) (string, bool) {
			_, ok := s.Variables[name]
			return asWritten(name), ok || folder
		})
	}
	return err
}

func load(s Settings) ([]*cluster, error) {
	return read(s.Services, s.Cluster, func(name string) (string, bool) {
		v, ok := s.Variables[name]
		return v, ok
	})
}

// read returns the clusters that path declares, by order of name; or just the chosen one.
func read(path, chosen string, vars variables) ([]*cluster, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, unreadable(err)
	}
	c := clusterIndex{chosen: chosen, vars: vars, folder: info.IsDir(), clusters: map[string]*cluster{}}
	files := []string{path}
	if c.folder {
		if files, err = yamlFiles(path); err != nil {
			return nil, unreadable(err)
		}
		if len(files) == 0 {
			return nil, fault.Errorf("%s holds no .yaml or .yml file", path).Hintf("point `services` at the folder with the declarations")
		}
	}
	for _, file := range files {
		if err := c.addFile(file); err != nil {
			return nil, err
		}
	}
	if len(c.clusters) == 0 {
		return nil, fault.Errorf("%s: %w %s", path, errOtherCluster, chosen).
			Hintf("name a file %s.yaml, or put `cluster: %[1]s` in one", lastPart(chosen))
	}
	return slices.SortedFunc(maps.Values(c.clusters), func(a, b *cluster) int { return strings.Compare(a.name(), b.name()) }), nil
}

func unreadable(err error) error {
	return fault.Errorf("reading the declared services: %w", err).Hintf("check the path that `services` gives in tfrun.yaml")
}

// yamlFiles goes into subfolders and follows links, because the services of a
// file that it passed over would look undeclared.
func yamlFiles(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		path := filepath.Join(folder, entry.Name())
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if info.IsDir() {
			inner, err := yamlFiles(path)
			if err != nil {
				return nil, err
			}
			files = append(files, inner...)
		} else if extension := strings.ToLower(filepath.Ext(path)); extension == ".yaml" || extension == ".yml" {
			files = append(files, path)
		}
	}
	return files, nil
}

// A clusterIndex gathers the files' declarations by the name of their cluster.
type clusterIndex struct {
	chosen   string
	vars     variables
	folder   bool
	clusters map[string]*cluster
}

const servicesHint = "list the cluster's services beneath `services:`, or write `services: {}` if it is to have none"

func (c clusterIndex) addFile(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return unreadable(err)
	}
	file := yamlnode.File{
		Path: path, RootKey: "the file", RefuseNulls: true,
		SyntaxHint: "save it as UTF-8, indent with spaces, give each key once, and quote ${NAME} inside [ ] or { }",
	}
	documents, err := file.Documents(data)
	if err != nil {
		return err
	}
	documents = slices.DeleteFunc(documents, yamlnode.Value.IsNull)
	implied := c.chosen
	if c.folder {
		implied = strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	}
	if len(documents) == 0 {
		return file.ErrorAt(1, "the file is empty").Hintf(servicesHint)
	}
	for _, document := range documents {
		if err := c.addDocument(document, implied); err != nil {
			return err
		}
	}
	return nil
}

func (c clusterIndex) addDocument(document yamlnode.Value, id string) error {
	var services *yamlnode.Value
	err := yamlnode.Fields(map[string]yamlnode.Reader{
		"cluster":  c.vars.text(&id),
		"services": func(v yamlnode.Value) error { services = &v; return nil },
	})(document)
	switch {
	case err != nil:
		return err
	case id == "":
		return document.Errorf("no cluster is named").Hintf("add `cluster:` here, or to the target in tfrun.yaml")
	case c.chosen != "" && lastPart(id) != lastPart(c.chosen):
		if c.folder {
			return nil
		}
		return document.Errorf("%w %s: this is for %s", errOtherCluster, c.chosen, id).Hintf("name the cluster here or in tfrun.yaml, not in both")
	case services == nil || services.IsNull():
		// Taking this for "none" would have a cut-off file delete them all.
		return document.Errorf("no services are declared for the cluster %s", id).Hintf(servicesHint)
	}

	into := c.clusters[lastPart(id)]
	if into == nil {
		into = &cluster{id: id, services: map[string]declaration{}}
		c.clusters[into.name()] = into
	}
	for _, other := range []string{id, c.chosen} {
		if !arn.IsARN(other) {
			continue
		}
		if arn.IsARN(into.id) && into.id != other {
			return document.Errorf("%s and %s are different clusters of one name", into.id, other).Hintf("give each its own target")
		}
		into.id = other
	}
	return into.add(*services, c.vars)
}

func (c *cluster) add(services yamlnode.Value, vars variables) error {
	entries, err := services.Entries()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if first, twice := c.services[entry.Key]; twice {
			return entry.Errorf("%s/%s is already declared at %s", c.name(), entry.Key, first.place).Hintf("remove one of the two")
		}
		if c.services[entry.Key], err = readDeclaration(entry, vars); err != nil {
			return err
		}
	}
	return nil
}
