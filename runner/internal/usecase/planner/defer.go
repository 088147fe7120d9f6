package planner

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/plan"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
	"gitlab.com/tfrun/tfrun/runner/internal/service/unitrun"
)

// A unit is deferred when it cannot be planned until an upstream has been applied.

// whyDeferUnplanned says which upstream rules out even trying to plan u, or returns "".
func whyDeferUnplanned(u *layout.Unit, upstreams []*outcome) string {
	for _, up := range upstreams {
		if up.deferred {
			return "it waits for " + up.unit.String() + ", which is deferred"
		}
		// Terraform creates a missing state when it reads it, and a preview must not write.
		missing := up.plannable() && !up.job.State.Exists()
		if missing && up.preview() && u.Reads(up.unit) {
			return readsMissing(up.unit)
		}
	}
	return ""
}

func (t *readyTask) whyDeferForOtherWorkspace() string {
	if t.missingUpstream == nil {
		return ""
	}
	return readsMissing(t.missingUpstream)
}

func readsMissing(upstream *layout.Unit) string {
	return "it reads " + upstream.String() + ", which does not exist yet"
}

// whyDeferFailed names an upstream whose unapplied changes can explain every one
// of the engine's errors, or returns "". An error that names no resource, such as one of syntax, stays a failure.
func whyDeferFailed(u *layout.Unit, upstreams []*outcome, err error) string {
	var engine *terraform.Error
	if !errors.As(err, &engine) || errors.Is(err, terraform.ErrInterrupted) {
		return ""
	}
	for _, up := range upstreams {
		if up.failure != nil || up.plan.Document == nil || !up.plan.HasChanges() {
			continue
		}
		unexplained := func(d terraform.Diagnostic) bool { return !explains(up.plan.Document, u.Reads(up.unit), d) }
		if !slices.ContainsFunc(engine.Diagnostics, unexplained) {
			return "it cannot be planned until " + up.unit.String() + " is applied"
		}
	}
	return ""
}

func (o *outcome) deferInsteadOfFailing(reason string) {
	o.deferred, o.reason = true, reason
	o.failure, o.plan = nil, unitrun.Plan{}
	for i := range o.problems {
		o.problems[i].Deferred = !o.problems[i].Warning
		o.problems[i].Warning = true
	}
}

// missingValue are the engine's words for a value that an upstream's state may lack.
var missingValue = []string{
	"Unable to find remote state", "Unsupported attribute", "Invalid index", "Attempt to get attribute from null value",
	"Attempt to index null value", "Invalid template interpolation value", "Iteration over null value",
}

// explains tells whether applying the upstream's plan may put an end to the error d.
func explains(upstream *plan.Document, readsItsState bool, d terraform.Diagnostic) bool {
	if slices.Contains(missingValue, d.Summary) {
		return readsItsState && suppliesValue(upstream, d)
	}
	// A provider could not read something, as when its API is not enabled yet. Its words
	// cannot tell that from a lasting 403, so the report shows the error as well.
	reachesIt := readsItsState || upstream.ChangesResources() // outputs alone reach only those who read them
	return d.Address != "" && (upstream.Creates() || upstream.ChangesOutputs() && reachesIt)
}

var missingName = regexp.MustCompile(`attribute named "([^"]+)"`)

// suppliesValue tells whether the plan can add the value that d misses: one of
// that name or, where d names none, a new output.
func suppliesValue(upstream *plan.Document, d terraform.Diagnostic) bool {
	name := missingName.FindStringSubmatch(d.Detail)
	for address, c := range upstream.Outline().Changes {
		output, isOutput := strings.CutPrefix(address, "output.")
		if !isOutput {
			continue
		}
		paths := slices.AppendSeq(append(c.Unknown, output), maps.Keys(c.Values))
		hasName := func(path string) bool { return slices.Contains(strings.Split(path, "/"), name[1]) }
		if name == nil && c.Action == "create" || name != nil && slices.ContainsFunc(paths, hasName) {
			return true
		}
	}
	return false
}
