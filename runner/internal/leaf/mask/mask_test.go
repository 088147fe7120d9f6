package mask

import (
	"flag"
	"fmt"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

// The properties run on the same inputs each time. -rapid.seed chooses others.
func init() { _ = flag.Set("rapid.seed", "1") }

func TestText(t *testing.T) {
	var m Masker
	m.Add("hunter2", "ter2-and-more", `a"b<c d`, "-----BEGIN KEY-----\nMIIEvQIBADANBg\n}", "abc", "", "  ")
	for text, want := range map[string]string{
		"nothing here":                    "nothing here",
		"pw=hunter2;":                     "pw=#;",
		"hunter2-and-more overlap":        "# overlap",
		`{"v":"a\"b\u003cc d"}`:           `{"v":"#"}`,
		`"a\"b<c d"`:                      `"#"`,
		"?pw=a%22b%3Cc+d":                 "?pw=#",
		"Basic aHVudGVyMg==":              "Basic #==",
		"  MIIEvQIBADANBg\n  }":           "  #\n  }",
		"abc is too short to find inside": "abc is too short to find inside",

		"-----BEGIN KEY-----\nMIIEvQIBADANBg\n} end": "#\n#\n# end",
	} {
		if got := strings.ReplaceAll(m.Text(text), Placeholder, "#"); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
	if !m.IsSecret("abc") || m.IsSecret("") || m.IsSecret("abcd") {
		t.Error("a short secret must count as a whole value, and only then")
	}
}

func TestMessageAlsoHidesThePartsOfAJSONSecret(t *testing.T) {
	var m Masker
	m.Add(`{"project_id": "acme-platform", "db": {"password": "hunter2"}}`)
	if got, want := m.Message("hunter2 is wrong for acme-platform"), "(sensitive value) is wrong for acme-platform"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAddressMasksOnlyKeys(t *testing.T) {
	var m Masker
	m.Add("admin")
	got := m.Address(`module.admin["x\"admin"].google_sql_user.admin["admin"]`)
	if want := `module.admin["x\"(sensitive value)"].google_sql_user.admin["(sensitive value)"]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNoSecretSurvives(t *testing.T) {
	// A small alphabet makes secrets overlap and repeat.
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching(`[XY][XY\n]{2,6}[XY]`), 1, 4).Draw(t, "secrets")
		parts := rapid.SliceOf(rapid.OneOf(rapid.SampledFrom(secrets), rapid.StringMatching(`[XYZ\n]{0,4}`))).Draw(t, "parts")
		var m Masker
		m.Add(secrets...)
		text := strings.Join(parts, "")
		masked := m.Text(text)
		for _, secret := range secrets {
			if strings.Contains(masked, secret) {
				t.Fatalf("%q survives in %q", secret, masked)
			}
		}
		if strings.Count(masked, "\n") != strings.Count(text, "\n") {
			t.Fatalf("%q and %q differ in lines", text, masked)
		}
	})
}

func TestIndexAgreesWithAPlainSearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.StringMatching(`[XY]{1,9}`)
		added, text := rapid.SliceOf(word).Draw(t, "added"), word.Draw(t, "text")
		var x index
		has, longest := false, 0
		for _, s := range added {
			x.add(s)
			has = has || s == text
			if len(s) >= minEmbedded && strings.HasPrefix(text, s) {
				longest = max(longest, len(s))
			}
		}
		if x.has(text) != has || x.longest(text) != longest {
			t.Fatalf("got %t and %d, want %t and %d", x.has(text), x.longest(text), has, longest)
		}
	})
}

func TestConcurrentUse(t *testing.T) {
	var m Masker
	var units sync.WaitGroup
	for unit := range 8 {
		units.Go(func() {
			for i := range 50 {
				secret := fmt.Sprintf("hunter-%d-%03d", unit, i)
				m.Add(secret, `{"key": "in-`+secret+`"}`)
				if !m.IsSecret(secret) || m.Text(secret) != Placeholder || m.Message("in-"+secret) == "in-"+secret {
					t.Errorf("%s is not hidden", secret)
				}
			}
		})
	}
	units.Wait()
}

func BenchmarkSecretsThatBeginAlike(b *testing.B) {
	for _, n := range []int{5_000, 50_000} {
		secrets := make([]string, n)
		for i := range secrets {
			secrets[i] = fmt.Sprintf("password-%d-of-the-database", i)
		}
		text := strings.Join(secrets, " and ")
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				var m Masker
				m.Add(secrets...)
				m.Text(text)
			}
		})
	}
}
