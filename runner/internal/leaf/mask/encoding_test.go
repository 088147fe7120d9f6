package mask

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// Its base64 has the digits in which the two alphabets differ, at each alignment.
const longToken = "tok-9fK2???>>>~~~mQ7xLp04ZrVb81NcYe5HsWd36JgTa???>>>~~~uE2oRi7XkB4nMq0Cz"

func short(masked string) string { return strings.ReplaceAll(masked, Placeholder, "#") }

func wrap(s string, width int, lineBreak string) string {
	var lines []string
	for line := range slices.Chunk([]byte(s), width) {
		lines = append(lines, string(line))
	}
	return strings.Join(lines, lineBreak)
}

func base64Of(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }

var encoders = []struct {
	name   string
	bits   int
	encode func([]byte) string
}{
	{"plain", 8, func(b []byte) string { return string(b) }},
	{"base64", 6, base64.StdEncoding.EncodeToString},
	{"base64url", 6, base64.RawURLEncoding.EncodeToString},
	{"hex", 4, hex.EncodeToString},
	{"HEX", 4, func(b []byte) string { return fmt.Sprintf("%X", b) }},
}

func TestExactlyTheDigitsOfASecretAreHidden(t *testing.T) {
	var m Masker
	m.Add(longToken)
	for _, e := range encoders {
		for _, before := range []string{"", "a", "ap", "app", "app:", "apps:"} {
			encoded := e.encode([]byte(before + longToken + "@db.internal"))
			first := len(before) * 8 / e.bits
			last := ((len(before)+len(longToken))*8 - 1) / e.bits
			// Text that touches the digits shifts their groups.
			for _, touching := range []string{"", "a", "ab", "abc", "Basic "} {
				want := touching + encoded[:first] + "#" + encoded[last+1:]
				if got := short(m.Text(touching + encoded)); got != want {
					t.Errorf("%s after %q: got %q, want %q", e.name, before, got, want)
				}
			}
		}
	}
}

func TestWrappingHidesNoLess(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[!-\[]{4,90}\?`).Draw(t, "secret")
		before := rapid.StringMatching(`[a-z]{0,80}`).Draw(t, "before")
		e := rapid.SampledFrom(encoders).Draw(t, "encoding")
		width := rapid.SampledFrom([]int{1, 7, 60, 64, 76}).Draw(t, "width")
		lineBreak := rapid.SampledFrom([]string{"\n", "\r\n", "\n    ", "\n│ ", `\n`}).Draw(t, "break")
		var m Masker
		m.Add(secret)

		encoded := e.encode([]byte(before + secret + "tail"))
		wrapped := wrap(encoded, width, lineBreak)
		masked := m.Text(wrapped)
		left := func(s string) string { return unwrap(strings.ReplaceAll(s, Placeholder, "")) }
		if left(masked) != left(m.Text(encoded)) || !strings.Contains(masked, Placeholder) {
			t.Fatalf("%q is masked as %q", wrapped, masked)
		}
		if strings.Count(masked, "\n") != strings.Count(wrapped, "\n") {
			t.Fatalf("%q and %q differ in lines", wrapped, masked)
		}
	})
}

func TestWordWrappedErrors(t *testing.T) {
	var m Masker
	m.Add("correct horse battery staple", "root")
	for text, want := range map[string]string{
		"the value correct horse\nbattery staple is wrong":       "the value #\n# is wrong",
		"│ the value correct\n│ horse battery staple is wrong":   "│ the value #\n# is wrong",
		"  the value correct horse battery\n  staple is wrong\n": "  the value #\n# is wrong\n",
		"correct horse\nis no secret":                            "correct horse\nis no secret",
		"zero other changes":                                     "zero other changes",
	} {
		if got := short(m.Message(text)); got != want {
			t.Errorf("Message(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestEncodingsOnTopOfEachOther(t *testing.T) {
	const quoted = `pa"ss<wo rd`
	var m Masker
	m.Add(longToken, quoted)
	asJSON, _ := json.Marshal(map[string]string{"p": quoted})
	for name, text := range map[string]string{
		"a registry login":       base64Of(`{"auth":"` + base64Of("app:"+longToken) + `"}`),
		"wrapped twice":          wrap(base64Of(wrap(base64Of(longToken), 76, "\n")), 76, "\n"),
		"base64 of JSON":         base64Of(string(asJSON)),
		"hex of base64":          hex.EncodeToString([]byte(base64Of(longToken))),
		"a dump with its spaces": fmt.Sprintf("% x", longToken),
	} {
		left := strings.ReplaceAll(m.Text(text), Placeholder, "")
		if len(left) > len(text)/2 || !m.Quotes(text) {
			t.Errorf("%s: %q is left of %q", name, left, text)
		}
	}
}

func BenchmarkTextWithNoSecret(b *testing.B) {
	var m Masker
	for i := range 1000 {
		m.Add(fmt.Sprint(i, longToken))
	}
	prose := strings.Repeat("projects/acme-prod/locations/europe-west1 is still being created\n", 10_000)
	for name, text := range map[string]string{"prose": prose, "base64": base64Of(prose)} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				m.Text(text)
			}
		})
	}
}
