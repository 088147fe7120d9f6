package report

import "fmt"

// mostSkippedRows is how many skipped units a table lists one by one.
const mostSkippedRows = 10

// unchanged tells a unit that a plan skipped from one that a run never reached.
func (u Unit) unchanged() bool { return u.Status == Skipped && u.Reason != "" }

// tableUnits returns the units that get a row, and how many are left out for being unchanged.
func (r *Report) tableUnits() (listed []Unit, leftOut int) {
	for _, u := range r.Units {
		if !u.unchanged() || u.Outcome == Refused || u.Outcome == ApplyFailed {
			listed = append(listed, u)
		}
	}
	leftOut = len(r.Units) - len(listed)
	if leftOut <= mostSkippedRows {
		return r.Units, 0
	}
	return listed, leftOut
}

// reasons says, a line each, why the units were planned or skipped.
func (r *Report) reasons() (lines []string) {
	for _, u := range r.Units {
		if u.Reason != "" {
			verb := "planned"
			if u.Status == Skipped || u.Status == Deferred {
				verb = string(u.Status)
			}
			lines = append(lines, fmt.Sprintf("%s: %s: %s", u.title(Printable), verb, Printable(u.Reason)))
		}
	}
	return lines
}

const reasonsHeading = "Why each unit was planned or skipped"

func (r *Report) reasonsBlock() block {
	var entries []entry
	for _, line := range r.reasons() {
		entries = append(entries, entry{indent([]string{line}), rankWarning})
	}
	return folded(reasonsHeading, "text", entries)
}

func (c *Console) reasons(r *Report) {
	lines := r.reasons()
	if len(lines) == 0 {
		return
	}
	c.resultf("")
	defer c.section(c.out, reasonsHeading, true)()
	for _, line := range lines {
		c.line(c.out, faint, "  "+line)
	}
}
