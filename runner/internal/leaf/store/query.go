package store

import (
	"slices"
	"strings"
)

// A Query selects some of the objects whose keys start with Prefix.
type Query struct {
	Prefix string
	// After and Before, if set, bound the keys. Neither is included.
	After, Before string
	// Omit, if set, is the name of folders whose contents are left out. A server may list some of them all the same.
	Omit string
	// Most, if set, is how many entries are wanted.
	Most int
}

// A Listing answers a [Query].
type Listing struct {
	// Entries are in order.
	Entries []Entry
	// Parents are the folders that hold one that was omitted. They do not end with a slash.
	Parents []string
	// More is set if the query's Most has cut the entries short.
	More bool
}

// Select answers the query from a whole listing of its prefix.
func (q Query) Select(all []Entry) (found Listing) {
	for _, entry := range all {
		inside, _, omitted := strings.Cut(strings.TrimPrefix(entry.Key, q.Prefix), q.delimiter())
		if q.Omit != "" && omitted {
			found.addParent(q, q.Prefix+inside)
		} else if !found.add(q, entry) {
			break
		}
	}
	found.Parents = slices.Compact(found.Parents)
	return found
}

// delimiter is the text at which a bucket is to cut keys short, or "".
func (q Query) delimiter() string {
	if q.Omit == "" {
		return ""
	}
	return "/" + q.Omit + "/"
}

// addParent takes a key that was cut short at the delimiter. Servers differ in how much of that they keep.
func (l *Listing) addParent(q Query, cut string) {
	l.Parents = append(l.Parents, strings.TrimSuffix(strings.TrimSuffix(cut, q.delimiter()), "/"))
}

// add takes the next entry if the query wants it, and tells whether it may want a later one.
func (l *Listing) add(q Query, entry Entry) bool {
	switch {
	case entry.Key <= q.After:
		return true
	case q.Before != "" && entry.Key >= q.Before:
		return false
	case q.Most > 0 && len(l.Entries) == q.Most:
		l.More = true
		return false
	}
	l.Entries = append(l.Entries, entry)
	return true
}

// pageSize asks for one more entry than is wanted, to learn whether there are more. Zero leaves it to the server.
func (q Query) pageSize() int {
	const largest = 1000
	if q.Most == 0 {
		return 0
	}
	return min(q.Most+1, largest)
}
