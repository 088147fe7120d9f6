package record

import (
	"encoding/json"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
)

// Sync says what a unit has been known to match.
type Sync struct {
	Header
	// Commits were applied, or planned with no change. The newest is first.
	Commits []string `json:"commits"`
	// Fingerprint is that of the newest, and State the revision of the state
	// that matched it. While both stand, a plan would find no change.
	Fingerprint *Fingerprint   `json:"fingerprint,omitempty"`
	State       store.Revision `json:"state,omitempty"`
	// AwaitsUpstream is set from when a plan finds that an upstream's outputs
	// change, until the unit has caught up with them.
	AwaitsUpstream bool `json:"awaits_upstream,omitempty"`
	// Drifted is set from when a drift check finds a difference, until the unit is in sync again.
	Drifted bool `json:"drifted,omitempty"`
}

// A SyncBase is what it takes to replace a [Sync] record without reading it again. The zero value is for a unit that has none.
type SyncBase struct {
	Commits  []string       `json:"commits,omitempty"`
	Revision store.Revision `json:"revision,omitempty"`
}

// A Fingerprint stands for all that a plan reads, but its own state and the
// cloud. It is in parts, so that a report can say which one changed.
type Fingerprint struct {
	Backend tfstate.Backend `json:"backend"`
	Engine  Engine          `json:"engine"`
	// The rest are digests. Those of values could be guessed at, so a
	// fingerprint is never an artifact.
	Files     string `json:"files"`
	Variables string `json:"variables"`
	Upstreams string `json:"upstreams"`
	Rules     string `json:"rules,omitempty"`
	Hooks     string `json:"hooks,omitempty"`
	// Managed is of the files that its resources keep, once they are in sync.
	Managed string `json:"managed,omitempty"`
}

// DigestOf returns the SHA-256 of plain data, as JSON.
func DigestOf[T any](value T) string {
	data, _ := json.Marshal(value) // plain data always encodes
	return Digest(data)
}
