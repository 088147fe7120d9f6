// Package mask hides secrets by value.
//
// Terraform's sensitivity marks do not follow a value everywhere: a provider
// may repeat a sensitive input in an unmarked attribute or an error. So tfrun
// collects every value that is marked anywhere, and hides it wherever it shows.
//
// The exception is an ordinary word in a sensitive object, such as the "admin"
// of {user = "admin", password = …}. Hiding that would blank out unrelated text,
// and the gaps would give it away.
package mask

import (
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Placeholder stands where a secret was.
const Placeholder = "(sensitive value)"

const (
	// Shorter secrets are hidden only where they are a whole value. Inside
	// other text they would match by chance, which gives them away.
	minEmbedded = 4
	// Shorter lines of a long secret, such as a closing brace, say nothing.
	minLine = 8
)

// A Masker hides the secrets added to it. The zero value is ready to use, and
// safe for concurrent use.
type Masker struct {
	mu    sync.RWMutex
	known index
	// parts holds the values inside secrets that are JSON.
	parts index
	words words
}

// Add makes m hide each secret, as it is and in its common encodings. It also
// takes the labels that [Leaves] puts among them, in any order.
func (m *Masker) Add(secrets ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, secret := range secrets {
		if word, r, ok := cutLabel(secret); ok {
			m.words.note(word, r)
		} else {
			m.add(&m.known, secret)
		}
	}
}

func (m *Masker) add(to *index, secret string) {
	if strings.TrimSpace(secret) == "" {
		return
	}
	to.add(secret)
	if len(secret) < minEmbedded {
		return
	}
	to.add(strings.TrimSpace(secret))
	m.addParts(secret)
	for _, spelling := range append(escaped(secret), secret) {
		if spelling != secret {
			to.add(spelling)
		}
		if unwrapped := unwrap(spelling); unwrapped != spelling && len(unwrapped) >= minEmbedded {
			to.add(unwrapped)
		}
	}
	for line := range strings.Lines(secret) {
		line = strings.TrimSpace(line)
		if len(line) >= minLine {
			to.add(line)
		}
	}
}

// publicParts are the fields of a Google credentials file that errors need to show.
var publicParts = []string{"type", "project_id", "quota_project_id", "client_email", "universe_domain"}

func (m *Masker) addParts(secret string) {
	value, ok := DecodeCollection(secret)
	if !ok {
		return
	}
	if object, ok := value.(map[string]any); ok {
		for _, name := range publicParts {
			delete(object, name)
		}
	}
	eachLeaf(value, positionOf(""), func(leaf string, r role) {
		if isWord(leaf) {
			m.words.note(leaf, r)
		}
		if r == password {
			m.add(&m.known, leaf)
		} else {
			m.add(&m.parts, leaf)
		}
	})
}

// IsSecret tells whether value as a whole is a secret, however short.
func (m *Masker) IsSecret(value string) bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.known.has(value) && !m.words.isOrdinary(value)
}

// Quotes tells whether s is a sensitive value, ordinary words included, or holds
// a secret that cannot be there by chance.
func (m *Masker) Quotes(s string) bool {
	const distinctive = 10
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.known.has(s) || slices.ContainsFunc(m.find(&m.known, s), func(place span) bool {
		return place.encoded || place.to-place.from >= distinctive
	})
}

func (m *Masker) find(secrets *index, s string) []span {
	return search{secrets: secrets, words: m.words}.find(s, maxLayers)
}

// Text returns s with every secret replaced, overlapping ones included. The
// result has as many lines as s.
func (m *Masker) Text(s string) string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return hide(s, m.find(&m.known, s))
}

// Message is [Masker.Text] for errors and programs' output. It also hides the
// values inside a secret that is JSON. A plan marks those wherever they are
// used, but a message has no marks.
func (m *Masker) Message(s string) string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return hide(s, append(m.find(&m.known, s), m.find(&m.parts, s)...))
}

// Address masks the instance keys of a resource address. The names around
// them come from the code, and stay readable.
func (m *Masker) Address(address string) string {
	var out strings.Builder
	for {
		open := strings.Index(address, `["`)
		if open < 0 {
			return out.String() + address
		}
		key, err := strconv.QuotedPrefix(address[open+1:])
		if err != nil {
			return out.String() + address[:open] + m.Text(address[open:])
		}
		out.WriteString(address[:open+1] + m.Text(key))
		address = address[open+1+len(key):]
	}
}
