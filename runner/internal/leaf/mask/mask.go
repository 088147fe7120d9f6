// Package mask hides secrets by value.
//
// Terraform's sensitivity marks do not follow a value everywhere: a provider
// may repeat a sensitive input in an unmarked attribute or an error. So tfrun
// collects every value that is marked anywhere, and hides it wherever it shows.
package mask

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/url"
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
	parts *Masker
}

// Add makes m hide each secret, as it is and in its common encodings.
func (m *Masker) Add(secrets ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, secret := range secrets {
		if strings.TrimSpace(secret) == "" {
			continue
		}
		m.known.add(secret)
		if len(secret) < minEmbedded {
			continue
		}
		m.known.add(strings.TrimSpace(secret))
		m.addParts(secret)
		for _, encoded := range encodings(secret) {
			m.known.add(encoded)
		}
		for line := range strings.Lines(secret) {
			line = strings.TrimSpace(line)
			if len(line) >= minLine {
				m.known.add(line)
			}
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
	if m.parts == nil {
		m.parts = &Masker{}
	}
	m.parts.Add(Leaves(value)...)
}

// DecodeCollection decodes s if it is a JSON object or array.
func DecodeCollection(s string) (value any, ok bool) {
	s = strings.TrimSpace(s)
	if !strings.HasPrefix(s, "{") && !strings.HasPrefix(s, "[") || !json.Valid([]byte(s)) {
		return nil, false
	}
	decoder := json.NewDecoder(strings.NewReader(s))
	decoder.UseNumber()
	ok = decoder.Decode(&value) == nil
	return value, ok
}

func encodings(secret string) []string {
	asJSON, _ := json.Marshal(secret) // a string always encodes
	quoted := strconv.Quote(secret)
	return []string{
		string(asJSON[1 : len(asJSON)-1]),
		quoted[1 : len(quoted)-1],
		url.QueryEscape(secret),
		url.PathEscape(secret),
		base64.RawStdEncoding.EncodeToString([]byte(secret)),
		base64.RawURLEncoding.EncodeToString([]byte(secret)),
		hex.EncodeToString([]byte(secret)),
	}
}

// IsSecret tells whether value as a whole is a secret, however short.
func (m *Masker) IsSecret(value string) bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.known.has(value)
}

// Quotes tells whether s is a secret, or holds one too long to be there by chance.
func (m *Masker) Quotes(s string) bool {
	const distinctive = 10
	m.mu.RLock()
	defer m.mu.RUnlock()
	for i := range len(s) {
		if m.known.longest(s[i:]) >= distinctive {
			return true
		}
	}
	return m.known.has(s)
}

// Text returns s with every secret replaced, overlapping ones included. The
// result has as many lines as s.
func (m *Masker) Text(s string) string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.text(s)
}

func (m *Masker) text(s string) string {
	first := 0
	for first < len(s) && m.known.longest(s[first:]) == 0 {
		first++
	}
	if first == len(s) {
		return s
	}
	var out strings.Builder
	out.WriteString(s[:first])
	hiddenTo, hiding := 0, false
	for i := first; i < len(s); i++ {
		hiddenTo = max(hiddenTo, i+m.known.longest(s[i:]))
		switch {
		case i >= hiddenTo || s[i] == '\n':
			out.WriteByte(s[i])
			hiding = false
		case !hiding:
			out.WriteString(Placeholder)
			hiding = true
		}
	}
	return out.String()
}

// Message is [Masker.Text] for errors and programs' output. It also hides the
// values inside a secret that is JSON. A plan marks those wherever they are
// used, but a message has no marks.
func (m *Masker) Message(s string) string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	s = m.text(s)
	if m.parts != nil {
		return m.parts.Message(s)
	}
	return s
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

// Leaves returns the strings and numbers in a decoded JSON value, whose
// numbers must be [json.Number].
func Leaves(value any) []string {
	var leaves []string
	switch v := value.(type) {
	case string:
		return []string{v}
	case json.Number:
		return []string{v.String()}
	case []any:
		for _, item := range v {
			leaves = append(leaves, Leaves(item)...)
		}
	case map[string]any:
		for _, item := range v {
			leaves = append(leaves, Leaves(item)...)
		}
	}
	return leaves
}
