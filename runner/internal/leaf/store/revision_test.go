package store

import (
	"encoding/json"
	"testing"
)

func TestRevisionsKeepTheirStoredForm(t *testing.T) {
	for encoded, want := range map[string]Revision{
		`9223372036854775807`: "9223372036854775807", // beyond what a float holds
		`"\"an-etag\""`:       `"an-etag"`,
		`"007"`:               "007",
		`""`:                  Absent,
	} {
		var got Revision
		if err := json.Unmarshal([]byte(encoded), &got); err != nil || got != want {
			t.Errorf("%s reads as %q (%v), want %q", encoded, got, err, want)
		}
		if again, err := json.Marshal(want); err != nil || string(again) != encoded {
			t.Errorf("%q is written as %s (%v), want %s", want, again, err, encoded)
		}
	}
	zero := impossible
	if err := json.Unmarshal([]byte("0"), &zero); err != nil || zero != Absent {
		t.Errorf("0 reads as %q (%v)", zero, err)
	}
}
