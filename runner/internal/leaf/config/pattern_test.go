package config

import (
	"strings"
	"testing"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

func TestAPatternThatExpandsTooFarIsRefusedAtItsLine(t *testing.T) {
	_, err := Parse([]byte("review:\n  stacks: ['"+strings.Repeat("{a,b}", 30)+"']\n"), Overrides{})
	if err == nil || !strings.HasPrefix(err.Error(), "tfrun.yaml:2: the pattern") || fault.Hint(err) == "" {
		t.Errorf("got %v, with the hint %q", err, fault.Hint(err))
	}
}
