package kubernetes

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

const (
	recordAnnotation = "tfrun/applied"
	// maxRecorded keeps the record of a large CRD within the server's limit for annotations.
	maxRecorded = 2000
	digestSize  = 4
)

// A record describes the manifest that tfrun last applied to an object. It tells
// a value that the user has changed from one that a controller has.
type record struct {
	// Digests has two for each part of the manifest: of its place, and of its value.
	Digests []byte `json:"digests"`
	// Merged names, by field, the controller whose values went into a map or list.
	// The server makes tfrun the only manager of one that it changes.
	Merged map[string]manager `json:"merged,omitempty"`
}

// A place is the path to a part of an object.
type place string

func (p place) child(name string) place { return p + place(strconv.Quote(name)) }

// newRecord takes the outer parts first, in case there are too many.
func newRecord(body tree) record {
	type part struct {
		where place
		value any
	}
	var r record
	parts := []part{{"", body}}
	for i := 0; i < len(parts) && i < maxRecorded; i++ {
		p := parts[i]
		r.Digests = append(append(r.Digests, digest(p.where)...), digest(p.value)...)
		switch v := p.value.(type) {
		case tree:
			for _, key := range slices.Sorted(maps.Keys(v)) {
				parts = append(parts, part{p.where.child(key), v[key]})
			}
		case []any:
			for j, name := range itemNames(v) {
				parts = append(parts, part{p.where.child(name), v[j]})
			}
		}
	}
	return r
}

// readRecord returns an empty record for an object that has none, or a damaged one.
func readRecord(live tree) record {
	var r record
	err := json.Unmarshal([]byte(text(live, "metadata", "annotations", recordAnnotation)), &r)
	if err != nil || len(r.Digests)%(2*digestSize) != 0 {
		return record{}
	}
	return r
}

func (r record) exists() bool { return len(r.Digests) > 0 }

// changed tells whether the user has set, altered or removed the value since the
// last apply. It is nil where the manifest has none. Without a record, nothing has changed.
func (r record) changed(where place, value any) bool {
	wanted := digest(where)
	for pair := range slices.Chunk(r.Digests, 2*digestSize) {
		if slices.Equal(pair[:digestSize], wanted) {
			return !slices.Equal(pair[digestSize:], digest(value))
		}
	}
	return r.exists() && value != nil
}

func digest(value any) []byte {
	sum := sha256.Sum256([]byte(encode(value)))
	return sum[:digestSize]
}

// itemNames names a list's items so that a name outlasts a change to the item, and to the others.
func itemNames(items []any) []string {
	names, seen := make([]string, len(items)), map[string]int{}
	for i, item := range items {
		name := text(item, "name")
		switch {
		case branch(item) == nil:
			name = encode(item)
		case name == "" && at(item, "destination") != nil: // of an Istio route
			name = encode(at(item, "destination"))
		}
		names[i] = fmt.Sprint(name, "#", seen[name])
		seen[name]++
	}
	return names
}
