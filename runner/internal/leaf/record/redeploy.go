package record

import (
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
)

// Redeploy records what a workspace owes its services. It is written before
// the engine runs, so no way of dying can lose the debt.
type Redeploy struct {
	Header
	Owed bool `json:"owed"`
	// Plan is the plan whose apply made it owed.
	Plan string `json:"plan"`
	// Applying names the stack being applied, or whose apply was killed.
	Applying string `json:"applying,omitempty"`
	// Since is when that apply ended.
	Since time.Time `json:"since,omitzero"`
	// Settled are the services that are owed nothing more.
	Settled []deploy.Result `json:"settled,omitempty"`
	// Settings holds, by name, a digest of each target as it was written when
	// its services were settled. One that differs now is another target.
	Settings map[string]string `json:"settings,omitempty"`
}
