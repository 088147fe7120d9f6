package mask

import (
	"encoding/json"
	"iter"
	"net/url"
	"strconv"
	"strings"
)

// escaped returns the ways in which JSON, Go and URLs spell secret.
func escaped(secret string) []string {
	asJSON, _ := json.Marshal(secret) // a string always encodes
	quoted := strconv.Quote(secret)
	return []string{
		string(asJSON[1 : len(asJSON)-1]),
		quoted[1 : len(quoted)-1],
		url.QueryEscape(secret),
		url.PathEscape(secret),
	}
}

// An encoding spells bytes as digits. A secret's digits depend on what comes
// before it, so we decode the text, and do not encode the secret.
type encoding struct {
	// bits is what one digit holds, and group is how many digits make whole bytes.
	bits, group int
	// values holds the value of each digit, and -1 for any other byte.
	values [256]int8
}

const base64Common = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

var encodings = []*encoding{
	newEncoding(6, 4, base64Common+"+/", base64Common+"-_"),
	newEncoding(4, 2, "0123456789abcdef", "0123456789ABCDEF"),
}

func newEncoding(bits, group int, alphabets ...string) *encoding {
	e := &encoding{bits: bits, group: group}
	for i := range e.values {
		e.values[i] = -1
	}
	for _, alphabet := range alphabets {
		for value, digit := range alphabet {
			e.values[digit] = int8(value)
		}
	}
	return e
}

// digitsFor returns how many digits hold a part of the first n bytes.
func (e *encoding) digitsFor(n int) int { return (n*8 + e.bits - 1) / e.bits }

// runs yields each run of digits that is long enough to hold a secret, with its
// offset. Other text may touch the encoded one, so a run is yielded from each
// digit at which a group could start.
func (e *encoding) runs(s string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		shortest := e.digitsFor(minEmbedded)
		for from := 0; from+shortest <= len(s); {
			to := from
			for to < len(s) && e.values[s[to]] >= 0 {
				to++
			}
			for at := from; at < from+e.group && at+shortest <= to; at++ {
				if !yield(at, s[at:to]) {
					return
				}
			}
			from = to + 1
		}
	}
}

// decode drops the bits that are left over at the end.
func (e *encoding) decode(digits string) string {
	var out strings.Builder
	out.Grow(len(digits) * e.bits / 8)
	pending, count := 0, 0
	for i := range len(digits) {
		pending = pending<<e.bits | int(e.values[digits[i]])
		count += e.bits
		if count >= 8 {
			count -= 8
			out.WriteByte(byte(pending >> count))
		}
	}
	return out.String()
}

// locate turns a span of decoded bytes into the digits that hold any of its bits.
func (e *encoding) locate(decoded span, offset int) span {
	return span{from: offset + decoded.from*8/e.bits, to: offset + e.digitsFor(decoded.to), encoded: true}
}
