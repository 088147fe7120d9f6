package record

import "gitlab.com/tfrun/tfrun/runner/internal/leaf/plan"

// An Event is one entry of a workspace's history. Entries are only ever added:
// what is written when a thing starts is joined by a second when it ends.
type Event struct {
	Header
	// ID starts with the time, and is shared by the two entries of one event.
	ID string `json:"id"`
	// Kind is apply, break-glass, destroy, unlock, recover, dismiss or exec.
	Kind      string `json:"kind"`
	Workspace string `json:"workspace"`
	Stack     string `json:"stack,omitempty"`
	Commit    string `json:"commit,omitempty"`
	Presser
	// Override marks --break-glass, --force and --discard.
	Override bool         `json:"override,omitempty"`
	Counts   *plan.Counts `json:"counts,omitempty"`
	Repair   Repair       `json:"repair,omitzero"`
	Outcome  Outcome      `json:"outcome"`
	Detail   string       `json:"detail,omitempty"`
}

// HistoryFolder is the name of the folder that holds a workspace's events.
const HistoryFolder = "history"

// HistoryPrefix starts the keys of a workspace's events.
func HistoryPrefix(workspace string) string { return WorkspacePrefix(workspace) + HistoryFolder + "/" }

// Key names the entry. An event's ending sorts after its start.
func (e *Event) Key() string {
	if e.Outcome == Started {
		return HistoryPrefix(e.Workspace) + e.ID + ".1.json"
	}
	return HistoryPrefix(e.Workspace) + e.ID + ".2.json"
}
