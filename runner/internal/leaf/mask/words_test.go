package mask

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

const login = `{"user": "admin", "project": "acme-prod", "ssl": "true", "port": 5432, "password": "swordfish"}`

func leavesOf(t *testing.T, name, collection string) []string {
	t.Helper()
	value, ok := DecodeCollection(collection)
	if !ok {
		t.Fatalf("%s is not JSON", collection)
	}
	return NamedLeaves(name, value)
}

func TestOnlyThePasswordOfALoginIsHidden(t *testing.T) {
	// A stack's variables are known as bare values, before or after a plan tells more.
	bare := []string{"admin", "acme-prod", "true", "5432", "swordfish"}
	for source, secrets := range map[string][]string{
		"a plan":      slices.Concat(bare, leavesOf(t, "db", login)),
		"a state":     slices.Concat(leavesOf(t, "", login), bare),
		"a JSON text": {login},
	} {
		var m Masker
		m.Add(secrets...)
		for text, want := range map[string]string{
			"roles/storage.admin":                  "roles/storage.admin",
			"administrators@acme-prod.example":     "administrators@acme-prod.example",
			"enabled is true":                      "enabled is true",
			"postgres://admin:swordfish@db:5432/a": "postgres://admin:#@db:5432/a",
			"mysql -pswordfish":                    "mysql -#",
			base64Of("admin:swordfish"):            "YWRtaW46#",
		} {
			if got := []string{short(m.Text(text)), short(m.Message(text))}; got[0] != want || got[1] != want {
				t.Errorf("from %s: got %q, want %q", source, got, want)
			}
		}
		if address := `a.b["admin"]`; m.Address(address) != address || m.IsSecret("admin") || !m.IsSecret("swordfish") {
			t.Errorf("from %s: a whole value is misjudged", source)
		}
	}
}

func TestWhichWordsAreOrdinary(t *testing.T) {
	for _, c := range []struct {
		name, collection, word string
		hidden                 bool
	}{
		{"db", `{"db_user": "comments"}`, "comments", false},
		{"db", `{"projectId": "acme-prod-123456"}`, "acme-prod-123456", false},
		{"db", `[{"region": "europe-west1"}]`, "europe-west1", false},
		{"db", `{"anything": "production"}`, "production", false},
		{"db", `{"rotate_key": "true"}`, "true", false},
		{"db", `{"database": "comments", "password": "x"}`, "comments", false},
		{"credentials", `{"user": "comments", "password": "x"}`, "comments", false},

		{"db", `{"password": "admin"}`, "admin", true},
		{"db", `{"user": "postgres", "password": "postgres"}`, "postgres", true},
		{"db", `{"user": "xK3j9aQ2"}`, "xK3j9aQ2", true},
		{"db", `{"name": "qwhzkdlepvmrtyxbnacs"}`, "qwhzkdlepvmrtyxbnacs", true},
		{"db", `{"alice": "swordfish"}`, "swordfish", true},
		{"db", `{"database": "swordfish"}`, "swordfish", true},
		{"db", `["swordfish"]`, "swordfish", true},
		{"db", `{"apiKeys": {"project": "swordfish"}}`, "swordfish", true},
		{"passwords", `{"user": "swordfish", "keycloak": "x"}`, "swordfish", true},
		{"", `{"user": "swordfish", "root": "x"}`, "swordfish", true},
	} {
		var m Masker
		m.Add(leavesOf(t, c.name, c.collection)...)
		if hidden := m.Text("a "+c.word) == "a "+Placeholder; hidden != c.hidden {
			t.Errorf("%s in %s = %s: hidden is %t", c.word, c.name, c.collection, hidden)
		}
	}
}

func TestAnOrdinaryWordDoesNotShieldASecret(t *testing.T) {
	var m Masker
	m.Add(leavesOf(t, "db", `{"user": "swordfish-app", "name": "admin", "password": "swordfish", "token": "admin!2024"}`)...)
	if got := short(m.Text("swordfish-app admin!2024 admin")); got != "# # admin" {
		t.Errorf("got %q", got)
	}
}

func TestAGapDoesNotSpellOutAWord(t *testing.T) {
	var m Masker
	m.Add("admin", "value", "Xq7!pw")
	for text, want := range map[string]string{
		"roles/storage.admin":         "roles/#",
		"administrators@acme.example": "#@acme.example",
		"ask sysadmins-admin-eu.":     "ask #.",
		"a " + Placeholder + " again": "a # again",
		"mysql -pXq7!pw":              "mysql -p#",
	} {
		if got := short(m.Text(text)); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestMaskedJSONIsStillJSON(t *testing.T) {
	var m Masker
	m.Add("swordfish")
	for _, text := range []string{"a\nswordfish", "<xswordfish>", "\tmy-swordfish\n", `\swordfish`, "sword\nfish"} {
		document, _ := json.Marshal(text)
		if masked := m.Text(string(document)); !json.Valid([]byte(masked)) || strings.Contains(masked, "fish") {
			t.Errorf("%s is masked as %s", document, masked)
		}
	}
}
