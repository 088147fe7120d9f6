package mask

import "strings"

// An index is a set of strings that finds those with which a text begins, in
// a time that does not depend on how many there are or how alike they begin.
type index struct {
	// short holds the strings that are never looked for inside a text.
	short map[string]bool
	// byStart holds the others, by their first bytes.
	byStart map[uint32]*branch
	// filter has a bit set for each key of byStart. It rules out most places in
	// a text, much faster than the map can.
	filter *[1 << filterBits / 8]byte
}

const filterBits = 18

// A branch is a node of a radix tree.
type branch struct {
	label string
	// ends is set when a string ends with the label.
	ends bool
	// firsts holds the first byte of each child's label.
	firsts   string
	children []*branch
}

// start packs the first minEmbedded bytes of s.
func start(s string) uint32 {
	return uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24
}

// filterBit returns where the filter notes the start of s.
func filterBit(s string) (at uint32, bit byte) {
	hash := start(s) * 2654435761 >> (32 - filterBits) // Knuth's multiplicative hash
	return hash / 8, 1 << (hash % 8)
}

// isEmpty tells whether there is nothing to look for inside a text.
func (x *index) isEmpty() bool { return len(x.byStart) == 0 }

// mayStart is false if text begins with none of the strings. The index must not
// be empty, and text must have minEmbedded bytes.
func (x *index) mayStart(text string) bool {
	at, bit := filterBit(text)
	return x.filter[at]&bit != 0
}

func (x *index) add(s string) {
	if x.short == nil {
		x.short, x.byStart = map[string]bool{}, map[uint32]*branch{}
		x.filter = new([1 << filterBits / 8]byte)
	}
	if len(s) < minEmbedded {
		x.short[s] = true
		return
	}
	b := x.byStart[start(s)]
	if b == nil {
		at, bit := filterBit(s)
		x.filter[at] |= bit
		x.byStart[start(s)] = &branch{label: s, ends: true}
		return
	}
	for {
		shared := 0
		for shared < min(len(s), len(b.label)) && s[shared] == b.label[shared] {
			shared++
		}
		if shared < len(b.label) {
			rest := *b
			rest.label = b.label[shared:]
			*b = branch{label: b.label[:shared], firsts: rest.label[:1], children: []*branch{&rest}}
		}
		s = s[shared:]
		if s == "" {
			b.ends = true
			return
		}
		next := b.child(s)
		if next == nil {
			b.firsts, b.children = b.firsts+s[:1], append(b.children, &branch{label: s, ends: true})
			return
		}
		b = next
	}
}

// child returns the only child with which s can go on, or nil.
func (b *branch) child(s string) *branch {
	if s != "" {
		if i := strings.IndexByte(b.firsts, s[0]); i >= 0 {
			return b.children[i]
		}
	}
	return nil
}

// longest returns the length of the longest string with which text begins,
// or 0. Short strings do not count.
func (x *index) longest(text string) (found int) {
	if len(text) < minEmbedded {
		return 0
	}
	at := 0
	for b := x.byStart[start(text)]; b != nil && strings.HasPrefix(text[at:], b.label); b = b.child(text[at:]) {
		at += len(b.label)
		if b.ends {
			found = at
		}
	}
	return found
}

func (x *index) has(s string) bool {
	if len(s) < minEmbedded {
		return x.short[s]
	}
	return x.longest(s) == len(s)
}
