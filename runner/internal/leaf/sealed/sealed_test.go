package sealed

import (
	"bytes"
	"strings"
	"testing"

	"filippo.io/age"
)

const state = `{"version": 4, "password": "hunter2"}`

func newKey(t *testing.T) (public, private string) {
	t.Helper()
	key, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	return key.Recipient().String(), key.String()
}

func seal(t *testing.T, recipients ...string) []byte {
	t.Helper()
	data, err := Seal([]byte(state), recipients)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestEachRecipientAndNobodyElseCanOpen(t *testing.T) {
	firstPublic, first := newKey(t)
	secondPublic, second := newKey(t)
	_, other := newKey(t)
	data := seal(t, firstPublic, secondPublic)
	if bytes.Contains(data, []byte("hunter2")) {
		t.Error("the sealed state shows its password")
	}
	for name, identities := range map[string]string{
		"the first key":             first,
		"a file from age-keygen":    "# created: today\n# public key: " + secondPublic + "\n" + second + "\n",
		"a file saved on Windows":   second + "\r\n",
		"the right key among other": other + "\n" + first,
	} {
		if got, err := Open(data, identities); err != nil || string(got) != state {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	if got, err := Open(data, other); err == nil {
		t.Errorf("another key opened %q", got)
	}
}

func TestADamagedFileDoesNotOpen(t *testing.T) {
	public, private := newKey(t)
	data := seal(t, public)
	changed := bytes.Clone(data)
	changed[len(changed)-1] ^= 1
	for name, damaged := range map[string][]byte{"cut off": data[:len(data)-1], "changed": changed, "never sealed": []byte(state)} {
		if got, err := Open(damaged, private); err == nil {
			t.Errorf("%s: opened %q", name, got)
		}
	}
}

func TestAMistypedKeyIsNotQuoted(t *testing.T) {
	public, private := newKey(t)
	_, err := Open(seal(t, public), "x"+private)
	if err == nil || err.Error() != "that is not an age identity" {
		t.Errorf("got %v", err)
	}
}

func TestIsSealed(t *testing.T) {
	public, _ := newKey(t)
	if !IsSealed(seal(t, public)) || IsSealed([]byte(state)) || IsSealed(nil) {
		t.Error("only what Seal wrote is sealed")
	}
}

func TestOnlyPublicKeysAreRecipients(t *testing.T) {
	public, private := newKey(t)
	if err := CheckRecipient(public); err != nil {
		t.Error(err)
	}
	for name, recipient := range map[string]string{"empty": "", "private": private, "cut off": public[:len(public)-1], "upper case": strings.ToUpper(public)} {
		if CheckRecipient(recipient) == nil {
			t.Errorf("%s: accepted", name)
		}
		if _, err := Seal([]byte(state), []string{recipient}); err == nil {
			t.Errorf("%s: sealed", name)
		}
	}
}
