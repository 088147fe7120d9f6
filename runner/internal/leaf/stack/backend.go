package stack

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
)

// Backend is a stack's backend block.
type Backend struct {
	// Type is such as "gcs", or "cloud" for a cloud block.
	Type string
	// Position is its file and line.
	Position string
	// Settings holds the literal values of the arguments that tfrun reads. A
	// list has commas between its items.
	Settings map[string]string
	// Computed names those of them that are not literal.
	Computed []string

	body hcl.Body
}

// Sets tells whether the block has an argument of that name.
func (b *Backend) Sets(name string) bool { return attribute(b.body, name) != nil }

var textSettings = []string{"bucket", "prefix", "storage_custom_endpoint", "impersonate_service_account", "kms_encryption_key"}

const delegatesSetting = "impersonate_service_account_delegates"

func readBackend(block *hcl.Block) *Backend {
	b := &Backend{Type: block.Type, Position: position(block.DefRange), Settings: map[string]string{}, body: block.Body}
	if block.Type == "backend" {
		b.Type = block.Labels[0]
	}
	for _, name := range textSettings {
		expr := attribute(block.Body, name)
		if value, ok := literal(expr); ok {
			b.Settings[name] = value
		} else if expr != nil {
			b.Computed = append(b.Computed, name)
		}
	}
	if expr := attribute(block.Body, delegatesSetting); expr != nil {
		delegates, ok := literalList(expr)
		if !ok {
			b.Computed = append(b.Computed, delegatesSetting)
		}
		b.Settings[delegatesSetting] = strings.Join(delegates, ",")
	}
	return b
}

// literalList returns the items of expr as text, if they need nothing to evaluate.
func literalList(expr hcl.Expression) ([]string, bool) {
	var items []string
	diags := gohcl.DecodeExpression(hcl.StaticExpr(constant(asNative(expr)), expr.Range()), nil, &items)
	return items, !diags.HasErrors()
}
