package plan

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/mask"
)

// identifyingAttributes are shown even when unchanged, since they say which thing changes.
var identifyingAttributes = []string{"id", "name", "project"}

// A differ collects the lines of one diff.
type differ struct {
	lines []string
}

func (b builder) sides(c change, isResource bool) (before, after *node) {
	s := c.sides()
	b.own = map[string]bool{}
	s.eachSensitive("", func(_ string, value any) {
		for _, secret := range mask.Leaves(value) {
			b.own[secret] = true
		}
	})
	return b.build(s.before, isResource), b.build(s.after, isResource)
}

func (b builder) resourceDiff(c change, action Action) []string {
	var d differ
	if c.Importing != nil && c.Importing.ID != "" {
		d.line(' ', 0, "# imported from "+strconv.Quote(b.Text(c.Importing.ID)))
	}
	before, after := b.sides(c, true)
	if action == Forget {
		after = before // nothing happens to the thing itself
	}
	if before != nil && !before.object || after != nil && !after.object {
		d.values(0, "", before, after)
	} else {
		d.attributes(0, before, after)
	}
	return d.lines
}

func (b builder) outputDiff(name string, c change) []string {
	var d differ
	before, after := b.sides(c, false)
	d.values(0, name+" = ", before, after)
	return d.lines
}

func (d *differ) line(sign byte, depth int, text string) {
	d.lines = append(d.lines, string(sign)+strings.Repeat("  ", depth+1)+text)
}

// whole writes all of n under one sign.
func (d *differ) whole(sign byte, depth int, label string, n *node) {
	switch {
	case n == nil:
	case len(n.children) == 0:
		d.line(sign, depth, label+n.text+n.closing)
	default:
		d.line(sign, depth, label+n.text)
		for _, child := range n.children {
			d.whole(sign, depth+1, child.label, child)
		}
		d.line(sign, depth, n.closing)
	}
}

// values writes the difference between two values that are not the same.
func (d *differ) values(depth int, label string, before, after *node) {
	if before != nil && after != nil {
		if before.sensitive || after.sensitive {
			before, after = hide(before), hide(after)
		}
		if before.closing != "" && before.text == after.text {
			d.line(' ', depth, label+before.text)
			if before.object {
				d.attributes(depth+1, before, after)
			} else {
				d.elements(depth+1, before.children, after.children)
			}
			if slices.EqualFunc(before.children, after.children, same) {
				d.line(' ', depth+1, "# only the formatting, or a null, changes")
			}
			d.line(' ', depth, before.closing)
			return
		}
	}
	d.whole('-', depth, label, before)
	d.whole('+', depth, label, after)
}

func hide(n *node) *node {
	if n.text == unknownText {
		return n
	}
	return &node{text: mask.Placeholder}
}

func same(a, b *node) bool { return a.name == b.name && a.identity == b.identity }

func (d *differ) attributes(depth int, before, after *node) {
	was, is := before.byName(), after.byName()
	all := maps.Clone(was)
	maps.Copy(all, is)
	unchanged := 0
	for _, name := range slices.Sorted(maps.Keys(all)) {
		b, a, either := was[name], is[name], all[name]
		switch {
		case (before == nil || after == nil) && either.isEmptyCollection():
			// Providers give every unused block as an empty list.
		case b == nil || a == nil || !same(b, a):
			d.values(depth, either.label, b, a)
		case slices.Contains(identifyingAttributes, name) && either.closing == "":
			d.whole(' ', depth, either.label, either)
		default:
			unchanged++
		}
	}
	d.unchanged(depth, unchanged)
}

func (d *differ) elements(depth int, before, after []*node) {
	done := 0
	for _, edit := range lcs.DiffLines(identities(before), identities(after)) {
		d.unchanged(depth, edit.Start-done)
		removed, added := before[edit.Start:edit.End], after[edit.ReplStart:edit.ReplEnd]
		// Blocks that stand in the same place are most likely one block, edited.
		for len(removed) > 0 && len(added) > 0 && removed[0].object && added[0].object {
			d.values(depth, "", removed[0], added[0])
			removed, added = removed[1:], added[1:]
		}
		for _, n := range removed {
			d.whole('-', depth, "", n)
		}
		for _, n := range added {
			d.whole('+', depth, "", n)
		}
		done = edit.End
	}
	d.unchanged(depth, len(before)-done)
}

func identities(nodes []*node) []string {
	ids := make([]string, len(nodes))
	for i, n := range nodes {
		ids[i] = n.identity
	}
	return ids
}

func (d *differ) unchanged(depth, n int) {
	if n > 0 {
		d.line(' ', depth, fmt.Sprintf("# (%d unchanged)", n))
	}
}
