// Package sealed encrypts a rescued state with age, for when its only way out
// of the job is an artifact.
package sealed

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"filippo.io/age"
)

// CheckRecipient reports what is wrong with a public key, if anything.
func CheckRecipient(recipient string) error {
	_, err := age.ParseRecipients(strings.NewReader(recipient))
	return err
}

// Seal encrypts data so that the holder of any recipient's key can open it.
func Seal(data []byte, recipients []string) ([]byte, error) {
	keys, err := age.ParseRecipients(strings.NewReader(strings.Join(recipients, "\n")))
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	w, err := age.Encrypt(&out, keys...)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(data)
	err = errors.Join(err, w.Close())
	return out.Bytes(), err
}

// IsSealed tells what [Seal] wrote from plain data.
func IsSealed(data []byte) bool { return bytes.HasPrefix(data, []byte("age-encryption.org/")) }

// Open decrypts data with the text of an age identity file.
func Open(data []byte, identities string) ([]byte, error) {
	keys, err := age.ParseIdentities(strings.NewReader(identities))
	if err != nil {
		return nil, errors.New("that is not an age identity") // age's own error may quote the key
	}
	r, err := age.Decrypt(bytes.NewReader(data), keys...)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}
