package record

import (
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
)

// Redeploy records whether a workspace's services are still to be redeployed.
// It is written before the engine runs, so a job that dies cannot lose it.
type Redeploy struct {
	Header
	Pending bool `json:"owed"`
	// Plan is the plan whose apply called for the redeploy.
	Plan string `json:"plan"`
	// Applying names the first stack of an apply that is running, or was killed.
	Applying string `json:"applying,omitempty"`
	// Since is when that apply ended.
	Since time.Time `json:"since,omitzero"`
	// Done are the services that need nothing more.
	Done []deploy.Result `json:"settled,omitempty"`
	// Settings holds, by name, a digest of each target as it was written when
	// its services were redeployed. One that differs now is another target.
	Settings map[string]string `json:"settings,omitempty"`
}
