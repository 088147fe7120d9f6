package runner

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
)

// missingValue are the engine's words for a value that an upstream's state may lack.
var missingValue = []string{
	"Unable to find remote state", "Unsupported attribute", "Invalid index", "Attempt to get attribute from null value",
	"Attempt to index null value", "Invalid template interpolation value", "Iteration over null value",
}

var missingName = regexp.MustCompile(`attribute named "([^"]+)"`)

// supplies tells whether the task's plan can add the value that d misses: one
// of that name or, where d names none, a new output.
func (t *task) supplies(d terraform.Diagnostic) bool {
	name := missingName.FindStringSubmatch(d.Detail)
	for address, c := range t.document.Outline().Changes {
		output, isOutput := strings.CutPrefix(address, "output.")
		if !isOutput {
			continue
		}
		paths := slices.AppendSeq(append(c.Unknown, output), maps.Keys(c.Values))
		if name == nil && c.Action == "create" ||
			name != nil && slices.ContainsFunc(paths, func(path string) bool { return slices.Contains(strings.Split(path, "/"), name[1]) }) {
			return true
		}
	}
	return false
}

func (t *task) changesOutputs() bool { return t.document != nil && t.document.ChangesOutputs() }

// deferUnplanned defers the task if an upstream rules out even trying.
func (t *task) deferUnplanned() bool {
	for _, up := range t.upstreams {
		switch {
		case up.deferred != "":
			t.deferred = "it waits for " + up.String() + ", which is deferred"
		// Reading an absent state would create it, which a preview must not, nor may a share for another.
		case up.preview && t.reads(up.unit) && !up.state.exists() && up.broken == nil && !up.unchanged:
			t.deferred = "it reads " + up.String() + ", which does not exist yet"
		default:
			continue
		}
		return true
	}
	return false
}

// deferFailed defers the task if what an upstream has yet to apply can explain
// every one of the engine's errors. A fault in the code itself stays a failure.
func (t *task) deferFailed(err error) bool {
	var engine *terraform.Error
	if !errors.As(err, &engine) || errors.Is(err, terraform.ErrInterrupted) {
		return false
	}
	for _, up := range t.upstreams {
		if up.err != nil || !up.changesSomething() {
			continue
		}
		unexplained := func(d terraform.Diagnostic) bool {
			if slices.Contains(missingValue, d.Summary) {
				return !t.reads(up.unit) || !up.supplies(d)
			}
			// A provider could not read something, as when its API is not enabled yet.
			return d.Address == "" || !up.changesOutputs() && !up.document.Creates()
		}
		if !slices.ContainsFunc(engine.Diagnostics, unexplained) {
			t.deferred = "it cannot be planned until " + up.String() + " is applied"
			return true
		}
	}
	return false
}
