package config

import (
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/stack"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/yamlnode"
)

// checkPatternSize refuses a glob that would take too long to match.
func checkPatternSize(v yamlnode.Value, glob string) error {
	if err := stack.CheckPattern(glob); err != nil {
		return v.Errorf("%w", err)
	}
	return nil
}
