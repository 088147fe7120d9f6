package stack

import (
	"cmp"
	"path"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
)

// Backend is a stack's backend block.
type Backend struct {
	// Settings holds the block's literal arguments that tfrun reads. A list
	// has commas between its items.
	Settings map[string]string

	kind  string
	place string
	// unusable explains why tfrun cannot work with the block.
	unusable error
}

// credentialSettings maps the arguments that Terraform would freeze into the
// saved plan to the variables that replace them.
var credentialSettings = [][2]string{
	{"access_token", "GOOGLE_OAUTH_ACCESS_TOKEN"},
	{"credentials", "GOOGLE_BACKEND_CREDENTIALS"},
	{"encryption_key", "GOOGLE_ENCRYPTION_KEY"},
}

const delegatesSetting = "impersonate_service_account_delegates"

func readBackend(block *hcl.Block) *Backend {
	b := &Backend{
		Settings: map[string]string{},
		kind:     block.Type,
		place:    position(block.DefRange),
	}
	if block.Type == "backend" {
		b.kind = block.Labels[0]
	}
	if b.kind != tfstate.GCS {
		b.unusable = fault.Errorf("%s: tfrun does not support the %q backend", b.place, b.kind).
			Hintf("move the state to `backend \"gcs\" {}` with `terraform init -migrate-state`; with no backend block, a stack uses local state")
		return b
	}
	for _, setting := range credentialSettings {
		if attribute(block.Body, setting[0]) != nil {
			b.unusable = fault.Errorf("%s: the backend sets %s, which Terraform would store in the saved plan", b.place, setting[0]).
				Hintf("remove it, and set %s in the environment", setting[1])
		}
	}
	for _, name := range []string{"bucket", "prefix", "storage_custom_endpoint", "impersonate_service_account", "kms_encryption_key"} {
		expr := attribute(block.Body, name)
		if value, ok := literal(expr); ok {
			b.Settings[name] = value
		} else if expr != nil {
			b.unusable = fault.Errorf("%s: the backend's %s is computed", b.place, name).Hintf("write it as a plain string, or leave it out")
		}
	}
	if expr := attribute(block.Body, delegatesSetting); expr != nil {
		delegates, ok := literalList(expr)
		if !ok {
			b.unusable = fault.Errorf("%s: the backend's %s is computed", b.place, delegatesSetting).
				Hintf("write it as a list of plain strings, or leave it out")
		}
		b.Settings[delegatesSetting] = strings.Join(delegates, ",")
	}
	return b
}

// literalList returns the items of expr as text, if they need nothing to evaluate.
func literalList(expr hcl.Expression) ([]string, bool) {
	var items []string
	diags := gohcl.DecodeExpression(expr, &hcl.EvalContext{}, &items)
	return items, !diags.HasErrors()
}

// Usable tells whether tfrun can work with the block, given a bucket.
func (b *Backend) Usable() bool { return b.unusable == nil }

// Locate returns where the stack's state lies. What the stack declares wins;
// otherwise the bucket is the one given and the prefix is the stack's path.
func (s *Stack) Locate(bucket string) (tfstate.Backend, error) {
	if s.Backend == nil {
		return tfstate.Backend{Type: tfstate.Local, Prefix: s.Path}, nil
	}
	if s.Backend.unusable != nil {
		return tfstate.Backend{}, s.Backend.unusable
	}
	prefix, declared := s.Backend.Settings["prefix"]
	if !declared {
		prefix = s.Path
	}
	located := tfstate.Backend{Type: tfstate.GCS, Bucket: cmp.Or(s.Backend.Settings["bucket"], bucket), Prefix: cleanPrefix(prefix)}
	if located.Bucket == "" {
		return tfstate.Backend{}, fault.Errorf("%s: the gcs backend has no bucket", s.Backend.place).
			Hintf("set `bucket` in tfrun.yaml, or TFRUN_BUCKET, or declare it in the backend block")
	}
	return located, nil
}

// cleanPrefix gives all spellings that Terraform takes as one prefix one form.
func cleanPrefix(prefix string) string { return strings.TrimPrefix(path.Clean("/"+prefix), "/") }
