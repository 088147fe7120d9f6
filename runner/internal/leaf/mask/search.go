package mask

const (
	// maxLayers is how many encodings may lie on top of each other. A registry
	// login in a Kubernetes secret has two.
	maxLayers = 3
	// Shorter secrets would match by chance across spaces: "root" in "zero other".
	minSpaced = 8
)

// A span is the place of a secret in a text.
type span struct {
	from, to int
	encoded  bool
	// word is set for a secret that a reader could guess from the letters around it.
	word bool
}

// A search finds the secrets of one index.
type search struct {
	secrets *index
	words   words
}

// find returns the places of secrets in s, in no order. They may overlap.
func (x search) find(s string, layers int) []span {
	if len(s) < minEmbedded || x.secrets.isEmpty() {
		return nil
	}
	found := x.plain(s)
	unwrapped := unwrap(s)
	if len(unwrapped) == len(s) {
		return append(found, x.encoded(s, layers)...)
	}
	joined := append(x.plain(unwrapped), x.encoded(unwrapped, layers)...)
	if len(joined) == 0 {
		return found
	}
	offsets := origins(s)
	for _, place := range joined {
		certain := place.encoded || place.to-place.from >= minSpaced
		place.from, place.to = offsets[place.from], offsets[place.to-1]+1
		if certain || breaksLine(s[place.from:place.to]) {
			found = append(found, place)
		}
	}
	return found
}

func (x search) plain(s string) (found []span) {
	for i := 0; i+minEmbedded <= len(s); i++ {
		if !x.secrets.mayStart(s[i:]) {
			continue
		}
		n := x.secrets.longest(s[i:])
		for n > 0 && x.words.isOrdinary(s[i:i+n]) {
			n = x.secrets.longest(s[i : i+n-1])
		}
		if n > 0 {
			found = append(found, span{from: i, to: i + n, word: isWord(s[i : i+n])})
		}
	}
	return found
}

func (x search) encoded(s string, layers int) (found []span) {
	if layers == 0 {
		return nil
	}
	for _, e := range encodings {
		for offset, digits := range e.runs(s) {
			for _, place := range x.find(e.decode(digits), layers-1) {
				found = append(found, e.locate(place, offset))
			}
		}
	}
	return found
}
