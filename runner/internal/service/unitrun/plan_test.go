package unitrun

import (
	"testing"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

func TestAPlanIsPinnedOnlyToAStateThatItMustHaveRead(t *testing.T) {
	state := func(revision store.Revision, contents tfstate.State) storage.Snapshot {
		contents.Version.Lineage = "lineage"
		return storage.Snapshot{State: contents, Revision: revision}
	}
	missing, empty, full := storage.Snapshot{}, tfstate.State{}, tfstate.State{Resources: 1}
	for name, c := range map[string]struct {
		before, after storage.Snapshot
		want          bool
	}{
		"nobody wrote":                  {state("1", full), state("1", full), true},
		"an apply wrote":                {state("1", full), state("2", full), false},
		"a destroy emptied it":          {state("1", full), state("2", empty), false},
		"the plan created it":           {missing, state("1", empty), true},
		"an apply created it":           {missing, state("1", full), false},
		"an apply gave it only outputs": {missing, state("1", tfstate.State{Outputs: map[string]tfstate.Output{"a": {}}}), false},
		"it is new, and encrypted":      {missing, state("1", tfstate.State{Encrypted: true}), false},
	} {
		if got := plansAlike(c.before, c.after); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestThePassphraseIsFoundInEitherFormOfTFEncryption(t *testing.T) {
	for _, setting := range []string{
		`key_provider "pbkdf2" "a-key-with-a-long-name" { passphrase = "correct horse battery" }`,
		`{"key_provider": {"pbkdf2": {"key": {"passphrase": "correct horse battery"}}}}`,
	} {
		if found := longText.FindAllStringSubmatch(setting, -1); len(found) != 1 || found[0][1] != "correct horse battery" {
			t.Errorf("%s: found %q", setting, found)
		}
	}
}
