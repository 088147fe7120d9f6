package kubernetes

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"gitlab.com/tfrun/tfrun/internal/kube"
)

// A manager is the name under which the server recorded a write. It is the
// name of the client's program, unless the client chose another.
type manager string

// isController tells whether m is anything but a known tool for editing or
// deploying. An unknown one counts, since undoing a controller does more harm
// than keeping an edit.
func (m manager) isController() bool {
	tools := []string{
		kube.FieldManager, "kubectl", "oc", "k9s", "dashboard", "headlamp", "node-fetch", "mozilla", "googlecloudconsole",
		"curl", "go-http-client", "openapi-generator", "unknown", "before-first-apply",
		"helm", "terraform", "hashicorp", "pulumi", "argocd", "kustomize",
	}
	name := strings.TrimSuffix(strings.ToLower(string(m)), ".exe")
	return name != "" && !slices.ContainsFunc(tools, func(tool string) bool { return name == tool || strings.HasPrefix(name, tool+"-") })
}

func (m manager) isRollouts() bool {
	return m.isController() && strings.Contains(string(m), "rollouts")
}

// An ownedField is a single value, or a map or list that the server treats as one.
type ownedField struct {
	path fieldpath.Path
	// controller is the one that set it, or "".
	controller manager
}

// ownedFields lists the fields of a live object that have a manager. merged
// names the controllers whose values tfrun's last apply passed on as its own.
func ownedFields(live tree, merged map[string]manager) ([]ownedField, error) {
	encoded, err := json.Marshal(at(live, "metadata", "managedFields"))
	if err != nil {
		return nil, err
	}
	var entries []struct {
		Manager   manager
		Operation string
		FieldsV1  json.RawMessage
	}
	if err := json.Unmarshal(encoded, &entries); err != nil {
		return nil, fmt.Errorf("reading its managedFields: %w", err)
	}
	all, controllers := fieldpath.NewSet(), map[string]manager{}
	for _, entry := range entries {
		owned := fieldpath.NewSet()
		if err := owned.FromJSON(bytes.NewReader(entry.FieldsV1)); err != nil {
			return nil, fmt.Errorf("reading the fields that %s manages: %w", entry.Manager, err)
		}
		all = all.Union(owned)
		for path := range owned.All() {
			key := path.String()
			switch {
			case entry.Manager.isController():
				controllers[key] = entry.Manager
			case entry.Manager == kube.FieldManager && entry.Operation == "Apply" && controllers[key] == "":
				controllers[key] = merged[key]
			}
		}
	}
	var fields []ownedField
	for path := range all.Leaves().All() {
		fields = append(fields, ownedField{path.Copy(), controllers[path.String()]})
	}
	return fields, nil
}

// find returns the map that holds the field in an object, the field's key in
// it, and its place for a [record]. The map is nil if the object has none.
func (f ownedField) find(object tree) (parent tree, key string, where place) {
	var here any = object
	for _, element := range f.path {
		switch {
		case element.FieldName != nil:
			parent, key = branch(here), *element.FieldName
			here, where = parent[key], where.child(key)
		case element.Key != nil:
			items, _ := here.([]any)
			i := slices.IndexFunc(items, func(item any) bool { return hasKey(item, *element.Key) })
			if i < 0 {
				return nil, "", ""
			}
			parent, here, where = nil, items[i], where.child(itemNames(items)[i])
		default:
			return nil, "", ""
		}
	}
	return parent, key, where
}

// hasKey lets an item leave out part of its key, such as a port's protocol, for the server to fill in.
func hasKey(item any, key value.FieldList) bool {
	matched := false
	for _, field := range key {
		if have := at(item, field.Name); have != nil {
			if !equal(have, field.Value.Unstructured()) {
				return false
			}
			matched = true
		}
	}
	return matched
}
