package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A rank says what stays in a note that is too long: lower ranks first.
type rank int

const (
	rankSummary rank = iota
	rankRemoval
	rankError
	rankRemovalDiff
	rankDiff
	rankWarning
)

// An entry is kept or left out whole.
type entry struct {
	text string
	rank rank
}

// A block is entries in their markup. It is shown if any of them is, so a cut
// never leaves markup open.
type block struct {
	opening, closing string
	entries          []entry
}

func paragraph(text string) block { return block{entries: []entry{{text + "\n", rankSummary}}} }

const leftOutFormat = "\n_%d more left out._\n"

// fit joins blocks into at most limit bytes. If anything is left out, the
// text ends with apology.
func fit(blocks []block, limit int, apology string) string {
	if size(blocks) <= limit {
		return join(blocks, nil)
	}
	type place struct{ block, entry int }
	var places []place
	kept := make([][]bool, len(blocks))
	for b := range blocks {
		kept[b] = make([]bool, len(blocks[b].entries))
		for e := range blocks[b].entries {
			places = append(places, place{b, e})
		}
	}
	slices.SortStableFunc(places, func(x, y place) int {
		return cmp.Compare(blocks[x.block].entries[x.entry].rank, blocks[y.block].entries[y.entry].rank)
	})

	room := limit - len(apology)
	opened := make([]bool, len(blocks))
	for _, p := range places {
		b := blocks[p.block]
		cost := len(b.entries[p.entry].text)
		if !opened[p.block] {
			cost += len(b.opening) + len(b.closing) + len(fmt.Sprintf(leftOutFormat, len(b.entries))) + len("\n")
		}
		if cost <= room {
			room -= cost
			kept[p.block][p.entry], opened[p.block] = true, true
		}
	}
	return join(blocks, kept) + apology
}

// size is the length of the blocks with nothing left out.
func size(blocks []block) (n int) {
	for _, b := range blocks {
		if len(b.entries) > 0 {
			n += len(b.opening) + len(b.closing) + len("\n")
		}
		for _, e := range b.entries {
			n += len(e.text)
		}
	}
	return n
}

// join writes the kept entries, or all of them if kept is nil.
func join(blocks []block, kept [][]bool) string {
	var out strings.Builder
	if kept == nil {
		out.Grow(size(blocks))
	}
	for i, b := range blocks {
		if len(b.entries) == 0 || kept != nil && !slices.Contains(kept[i], true) {
			continue
		}
		out.WriteString(b.opening)
		leftOut := 0
		for j, e := range b.entries {
			if kept == nil || kept[i][j] {
				out.WriteString(e.text)
			} else {
				leftOut++
			}
		}
		out.WriteString(b.closing)
		if leftOut > 0 {
			fmt.Fprintf(&out, leftOutFormat, leftOut)
		}
		out.WriteString("\n")
	}
	return out.String()
}
