package report

import (
	"strings"
	"text/tabwriter"
)

// problem prints an error or warning of the engine.
func (c *Console) problem(p Problem) {
	if c.recordProblem(p) {
		return
	}
	style := red
	if p.Warning {
		style = yellow
	}
	lines := p.lines()
	c.line(c.log, style, "  "+p.severity()+": "+lines[0])
	if p.File != "" {
		c.line(c.log, faint, "    at "+p.Place())
	}
	if p.Address != "" {
		c.line(c.log, faint, "    with "+p.Address)
	}
	for _, line := range lines[1:] {
		if line != "" {
			c.line(c.log, plain, "    "+line)
		}
	}
}

// plan prints each unit's diff and then the summary, which is so the last
// thing on the screen.
func (c *Console) plan(r *Report) {
	c.reasons(r)
	for _, u := range r.Units {
		c.diff(u)
	}
	c.summary(r)
	for _, u := range r.Units {
		heading := "Deleted or replaced: " + u.title(Printable)
		for _, change := range u.Changes {
			if !change.NeedsAttention() {
				continue
			}
			if heading != "" {
				c.resultf("")
				c.line(c.out, bold, heading)
				heading = ""
			}
			c.line(c.out, red, "  "+describe(change, Printable))
		}
	}
	c.risks(r)
	c.gates(r)
	c.waits(r)
	for _, orphan := range r.Orphans {
		c.resultf("")
		c.line(c.out, yellow, orphan.describe(Printable))
	}
	c.redeploys(r.Redeploys)
	for _, notice := range r.Notices {
		c.resultf("")
		c.line(c.out, yellow, notice)
	}
}

// risks lists what interrupted applies may have left outside the state.
func (c *Console) risks(r *Report) {
	for _, u := range r.Units {
		if len(u.AtRisk) > 0 {
			c.resultf("")
			c.line(c.out, yellow, u.riskHeading(Printable))
		}
		for _, address := range u.AtRisk {
			c.line(c.out, yellow, "  "+address)
		}
	}
}

// waits says which units are deferred or, before an apply, provisional.
func (c *Console) waits(r *Report) {
	for _, u := range r.Units {
		if text := u.waits(Printable); text != "" && (r.Apply == nil || u.Status == Deferred) {
			c.resultf("")
			c.line(c.out, yellow, text)
		}
	}
}

var diffStyles = map[byte]string{'#': bold, '+': green, '-': red}

func (c *Console) diff(u Unit) {
	if len(u.Changes) == 0 {
		return
	}
	c.resultf("")
	defer c.section(c.out, u.title(Printable)+": "+u.Summary(), true)()
	for _, change := range u.Changes {
		var text strings.Builder
		for _, line := range diffLines(change) {
			text.WriteString(c.out.styled(diffStyles[line[0]], line))
		}
		c.write(c.out, text.String())
	}
}

// summary prints the table of units.
func (c *Console) summary(r *Report) {
	if len(r.Units) == 0 {
		return
	}
	c.resultf("")
	c.table(r.table(Printable))
}

// destroyed prints what became of each unit of a destroy.
func (c *Console) destroyed(r *Report) {
	if len(r.Units) == 0 {
		return
	}
	rows := [][]string{{"Stack", "Workspace", "Changes", "Result"}}
	for _, u := range r.Units {
		rows = append(rows, []string{Printable(u.Stack), u.Workspace, u.Summary(), u.result()})
	}
	c.resultf("")
	c.table(rows)
}

// table prints rows in columns, the first row as their heading.
func (c *Console) table(rows [][]string) {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Printable(cell)
		}
		_, _ = columns.Write([]byte(strings.Join(cells, "\t") + "\n")) // a Builder cannot fail
	}
	_ = columns.Flush()
	style := bold
	for line := range strings.Lines(text.String()) {
		c.line(c.out, style, strings.TrimRight(line, " \n"))
		style = plain
	}
}
