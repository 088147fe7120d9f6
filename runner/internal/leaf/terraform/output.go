package terraform

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// unlockFailed is the engine's summary of that error.
const unlockFailed = "Error releasing the state lock"

// An Event is a step of progress. It names a resource and holds no attribute.
type Event struct {
	Address string
	// Text is such as "Creating..." or "Creation complete after 2s".
	Text string
	// Passing marks an event that is not worth a line in a log.
	Passing bool
	// Interrupted marks the engine's word that it has been signalled.
	Interrupted bool
}

// Output is what the engine said during a plan or an apply. It is not masked.
type Output struct {
	Diagnostics []Diagnostic
	// Provisioned holds the lines that provisioners printed.
	Provisioned []Event
	// Began is set once the engine has started to change something.
	Began bool
	// Unfinished are the addresses whose change was started, and did not succeed.
	Unfinished []string
	// Interrupted is set once the engine has been signalled, by anyone.
	Interrupted bool
	// MayBeLocked is set for an apply that counts as a success, but may not have released the lock.
	MayBeLocked bool
	// DumpedState is a state that the engine could write nowhere else.
	DumpedState []byte

	succeeded, aborted bool
}

func (o Output) hasErrors() bool {
	return slices.ContainsFunc(o.Diagnostics, func(d Diagnostic) bool { return !d.Warning })
}

func (o Output) onlyFailedToUnlock() bool {
	return o.hasErrors() && o.Began && !o.Interrupted && len(o.Unfinished) == 0 &&
		!slices.ContainsFunc(o.Diagnostics, func(d Diagnostic) bool { return !d.Warning && d.Summary != unlockFailed })
}

// Concluded tells whether the engine ended in good order, having saved what it could.
func (o Output) Concluded() bool { return !o.aborted && (o.succeeded || o.hasErrors()) }

// A Diagnostic is an error or warning from the engine. The source lines that
// the engine quotes are left out, since they can hold secrets.
type Diagnostic struct {
	Warning         bool
	Summary, Detail string
	Address         string
	// File is relative to the stack's folder.
	File string
	Line int
}

type message struct {
	Type    string          `json:"type"`
	Text    string          `json:"@message"`
	State   json.RawMessage `json:"state"`
	Changes struct {
		Operation string `json:"operation"`
	} `json:"changes"`
	Hook struct {
		Resource struct {
			Address string `json:"addr"`
		} `json:"resource"`
		Action json.RawMessage `json:"action"`
		Output string          `json:"output"`
	} `json:"hook"`
	Diagnostic struct {
		Severity string `json:"severity"`
		Summary  string `json:"summary"`
		Detail   string `json:"detail"`
		Address  string `json:"address"`
		Range    struct {
			File  string `json:"filename"`
			Start struct {
				Line int `json:"line"`
			} `json:"start"`
		} `json:"range"`
	} `json:"diagnostic"`
}

// A stream reads the engine's -json output as it is written.
type stream struct {
	watch func(Event)
	// gaveUpSaving, if set, is called when the engine says that it could not
	// upload the state. By then it has written or printed its copy.
	gaveUpSaving func()
	// beganSlowUnlock, if set, is called when the engine says that its unlock is taking a while.
	beganSlowUnlock func()

	mu  sync.Mutex
	out Output
	// unlocking is set while that is the last thing that the engine has said.
	unlocking bool
	// partial is the line that has not ended yet.
	partial []byte
	// started holds the changes under way, each with its place in the order of starts.
	started map[string]int
	starts  int
}

// output may be called while the engine runs.
func (s *stream) output() Output {
	s.mu.Lock()
	defer s.mu.Unlock()
	out := s.out
	out.Unfinished = slices.SortedFunc(maps.Keys(s.started), func(a, b string) int { return s.started[a] - s.started[b] })
	return out
}

func (s *stream) interrupted() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.out.Interrupted
}

// giveUpUnlocking tells whether the engine is still at its unlock. If so, it
// adds the error that the engine would have given had it stopped trying.
func (s *stream) giveUpUnlocking(after time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unlocking {
		detail := fmt.Sprintf("The engine was still trying after %s, so tfrun ended it. The lock may be left.", after)
		s.out.Diagnostics = append(s.out.Diagnostics, Diagnostic{Summary: unlockFailed, Detail: detail})
	}
	return s.unlocking
}

func (s *stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for piece := range bytes.Lines(p) {
		s.partial = append(s.partial, piece...)
		if !bytes.HasSuffix(piece, []byte("\n")) {
			break
		}
		var m message
		if json.Unmarshal(s.partial, &m) == nil {
			s.handle(m)
		}
		s.partial = s.partial[:0]
	}
	return len(p), nil
}

func (s *stream) handle(m message) {
	address := m.Hook.Resource.Address
	// A log line, such as the one for an interrupt, does not mean that the engine has moved on.
	s.unlocking = m.Type == "state_lock_release" || s.unlocking && m.Type == "log"
	switch m.Type {
	case "state_lock_release":
		if s.beganSlowUnlock != nil {
			s.beganSlowUnlock()
		}
	case "log":
		switch text := strings.TrimSpace(m.Text); {
		case m.State != nil:
			s.out.DumpedState = m.State
		case strings.HasPrefix(text, "Interrupt received"):
			s.out.Interrupted = true
			s.watch(Event{Interrupted: true})
		case strings.HasPrefix(text, "Two interrupts received"):
			s.out.aborted = true
		}
	case "change_summary":
		s.out.succeeded = m.Changes.Operation != "plan"
	case "diagnostic":
		d := m.Diagnostic
		s.out.Diagnostics = append(s.out.Diagnostics, Diagnostic{
			Warning: d.Severity == "warning", Summary: d.Summary, Detail: d.Detail,
			Address: d.Address, File: d.Range.File, Line: d.Range.Start.Line,
		})
		if s.gaveUpSaving != nil && d.Address == "" && d.Summary == "Failed to persist state to backend" {
			s.gaveUpSaving()
		}
	case "provision_progress":
		s.out.Provisioned = append(s.out.Provisioned, Event{Address: address, Text: m.Hook.Output})
	case "action_start":
		s.out.Began = true
	case "refresh_start", "apply_start", "apply_progress", "apply_complete", "apply_errored":
		passing := m.Type == "refresh_start" || string(m.Hook.Action) == `"read"`
		s.out.Began = s.out.Began || !passing
		switch m.Type {
		case "apply_start":
			if s.started == nil {
				s.started = map[string]int{}
			}
			s.started[address] = s.starts
			s.starts++
		case "apply_complete":
			delete(s.started, address)
		}
		text := strings.TrimPrefix(m.Text, address+": ")
		// An ID is an attribute, and may be a secret that is not yet known as one.
		if m.Type != "apply_progress" || strings.Contains(text, "=") {
			text, _, _ = strings.Cut(text, " [")
		}
		s.watch(Event{Address: address, Text: text, Passing: passing})
	}
}
