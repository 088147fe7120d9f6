// Package record defines all that tfrun stores: its shapes and its keys.
//
// Every record is JSON with a "format" number. A later release must open what
// an earlier one wrote, so fields may be added here but never renamed or given
// a new meaning; testdata/ holds a sample of each released format.
package record

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// Format is the newest format that this release reads, and the one it writes.
const Format = 1

// Header opens every record.
type Header struct {
	Format int `json:"format"`
	// Nonce is set only in the stored bytes. See [EncodeUnique].
	Nonce string `json:"nonce,omitempty"`
}

func (h *Header) header() *Header { return h }

// A Record is a struct that embeds [Header].
type Record interface {
	header() *Header
}

// Encode stamps r with the format and returns its JSON.
func Encode(r Record) ([]byte, error) {
	r.header().Format = Format
	data, err := json.MarshalIndent(r, "", "  ")
	return append(data, '\n'), err
}

// EncodeUnique is [Encode] with bytes that no other write has. S3 gives equal
// bytes one revision, so two jobs that race to write the same would both win.
func EncodeUnique(r Record) ([]byte, error) {
	r.header().Nonce = rand.Text()
	data, err := Encode(r)
	r.header().Nonce = ""
	return data, err
}

// Decode fills r from data. A record that is damaged, or newer than this
// release, is refused by name.
func Decode(name string, data []byte, r Record) error {
	var h Header
	err := json.Unmarshal(data, &h)
	if err == nil && h.Format > Format {
		return fault.Refusef("%s has format %d, and this tfrun reads up to %d", name, h.Format, Format).
			Hintf("use the tfrun release that wrote it, or a later one")
	}
	if err == nil {
		err = json.Unmarshal(data, r)
		r.header().Nonce = ""
	}
	const restore = "restore an earlier version of it, or remove it, then plan again"
	if err != nil {
		return fault.Refusef("%s is damaged: %w", name, err).Hintf(restore)
	}
	if h.Format < 1 {
		return fault.Refusef("%s is damaged: it has no format number", name).Hintf(restore)
	}
	return nil
}

// Prefix starts the key of every record.
const Prefix = "tfrun/"

// WorkspacePrefix starts the key of all that is stored for workspace, so that
// an IAM condition can fence it.
func WorkspacePrefix(workspace string) string { return Prefix + workspace + "/" }

// ScratchPrefix holds the empty states that the engine makes when a unit has none.
func ScratchPrefix(workspace string) string { return WorkspacePrefix(workspace) + "scratch/" }

// UnitsPrefix starts the keys of the workspace's [Unit] records.
func UnitsPrefix(workspace string) string { return WorkspacePrefix(workspace) + "units/" }

// UnitKey names a [Unit] record.
func UnitKey(workspace, stack string) string {
	return path.Join(UnitsPrefix(workspace), stack, "unit.json")
}

// SyncKey names a [Sync] record.
func SyncKey(workspace, stack string) string {
	return path.Join(WorkspacePrefix(workspace), "synced", stack, "sync.json")
}

// AcceptanceKey names a workspace's [Acceptance] record.
func AcceptanceKey(workspace string) string { return WorkspacePrefix(workspace) + "promotion.json" }

// PreviewsPrefix starts the keys of a merge request's [Preview] records.
func PreviewsPrefix(workspace string, request int) string {
	return fmt.Sprintf("%spreviews/%d/", WorkspacePrefix(workspace), request)
}

// PreviewKey names a [Preview]. Keys sort by pipeline, and then by time.
func PreviewKey(workspace string, request int, o Origin) string {
	return fmt.Sprintf("%s%020d/%s/preview.json", PreviewsPrefix(workspace, request), o.Pipeline, NewEventID(o.PlannedAt))
}

// RedeployKey names a workspace's [Redeploy] record.
func RedeployKey(workspace string) string { return WorkspacePrefix(workspace) + "redeploy.json" }

const planTimeLayout = "20060102T150405Z"

// NewPlanID returns an ID that is unique, and starts with the time.
func NewPlanID(now time.Time) string {
	return now.UTC().Format(planTimeLayout) + "-" + strings.ToLower(rand.Text()[:10])
}

const eventTimeLayout = "20060102T150405"

// EventStamp is how the ID of an event at that time starts.
func EventStamp(at time.Time) string {
	return fmt.Sprintf("%s%09d", at.UTC().Format(eventTimeLayout), at.Nanosecond())
}

// EventTime reads the time at the start of an event's ID.
func EventTime(id string) (time.Time, error) {
	stamp, _, _ := strings.Cut(id, "-")
	seconds := min(len(stamp), len(eventTimeLayout))
	return time.Parse(eventTimeLayout, stamp[:seconds]+"."+stamp[seconds:])
}

// NewEventID returns an ID that is unique, and sorts by time.
func NewEventID(now time.Time) string {
	return EventStamp(now) + "-" + strings.ToLower(rand.Text()[:6])
}

// A Key is what can be told of an object from its name.
type Key struct {
	Workspace string
	// IsUnit marks a [Unit] record, and PlannedAt is set for a [SavedPlan].
	IsUnit    bool
	PlannedAt time.Time
	IsHistory bool
	// IsLock marks a [WorkspaceLock] or a [LockIntent].
	IsLock bool
	// Lasting marks what outlives a destroy: the history, and states set aside.
	Lasting bool
}

// ParseKey reads a key that starts with a [WorkspacePrefix].
func ParseKey(key string) Key {
	parts := append(strings.Split(key, "/"), "", "", "")
	k := Key{Workspace: parts[1], IsUnit: parts[2] == "units", IsHistory: parts[2] == HistoryFolder}
	k.Lasting = k.IsHistory || parts[2] == "rescued"
	k.IsLock = key == WorkspaceLockKey(k.Workspace) || strings.HasPrefix(key, LockIntentsPrefix(k.Workspace))
	if parts[2] == "plans" {
		stamp, _, _ := strings.Cut(parts[3], "-")
		k.PlannedAt, _ = time.Parse(planTimeLayout, stamp) // someone else's file has no time
	}
	return k
}

// PlanKey names a [SavedPlan].
func PlanKey(workspace, planID, stack string) string {
	return path.Join(WorkspacePrefix(workspace), "plans", planID, stack, "tfplan.zip")
}

// SkipKey names the [Manifest] that stands in for the plans that a run skipped.
func SkipKey(workspace, planID string) string {
	return path.Join(WorkspacePrefix(workspace), "plans", planID, "skipped.json")
}
