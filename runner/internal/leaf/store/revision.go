package store

import (
	"encoding/json"
	"strconv"
)

// A Revision identifies one version of an object. Only the store that gave it
// knows what it means; all others just compare revisions.
type Revision string

// Absent is the revision of an object that does not exist.
const Absent Revision = ""

// impossible is a revision that no object has.
const impossible Revision = "1"

func numbered(n int64) Revision { return Revision(strconv.FormatInt(n, 10)) }

// MarshalJSON writes a revision that is a number as one, which is how format 1 has it.
func (r Revision) MarshalJSON() ([]byte, error) {
	if n, err := strconv.ParseInt(string(r), 10, 64); err == nil && n != 0 && numbered(n) == r {
		return []byte(r), nil
	}
	return json.Marshal(string(r))
}

// UnmarshalJSON reads a string or a number.
func (r *Revision) UnmarshalJSON(data []byte) error {
	var n int64
	if json.Unmarshal(data, &n) != nil {
		return json.Unmarshal(data, (*string)(r))
	}
	*r = Absent
	if n != 0 {
		*r = numbered(n)
	}
	return nil
}
