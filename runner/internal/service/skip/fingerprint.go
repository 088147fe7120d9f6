// Package skip decides whether a unit needs a plan.
//
// A fingerprint stands for all that a plan reads, but for its own state and the
// cloud. A unit is skipped when its fingerprint and its state are as they were
// when it was last in sync. That goes by the records and never by git, since a
// change that nobody applied is still a change.
package skip

import (
	"cmp"
	"context"
	"errors"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/model/journal"
	"gitlab.com/tfrun/tfrun/runner/internal/model/storage"
)

// A Reader makes fingerprints. It reads each upstream's state only once, so use
// a new one after an apply. It is safe for concurrent use.
type Reader struct {
	Storage *storage.Opener

	byState     flow.Once[string, string]
	byGroup     flow.Once[groupKey, outputDigests]
	wholes      flow.Once[wholeKey, string]
	passphrases stretcher
}

// A Subject is a unit, and what it would be planned with.
type Subject struct {
	Unit    storage.Unit
	Purpose storage.Purpose
	Engine  record.Engine
	// Rules is a digest of the policy rules, if those can deny a plan with no changes.
	Rules string
}

// Fingerprint returns what a plan would be made of, or why that is in doubt.
func (r *Reader) Fingerprint(ctx context.Context, s Subject) (*record.Fingerprint, error) {
	u, inputs := s.Unit, s.Unit.Inputs()
	if inputs.Doubt != "" {
		return nil, errors.New(inputs.Doubt)
	}
	values := variables(u)
	if err := r.passphrases.protect(u.Unit, u.Env(), values); err != nil {
		return nil, err
	}
	files, filesErr := inputs.Digest()
	upstreams, upstreamsErr := r.Upstreams(ctx, s.Purpose, u)
	hooks, hooksErr := digestOfHooks(u.Root(), u.Hooks())
	if err := cmp.Or(filesErr, upstreamsErr, hooksErr); err != nil {
		return nil, err
	}
	if inputs.NamesCheckout {
		files = record.DigestOf([]string{files, u.Root()})
	}
	return &record.Fingerprint{
		Backend: u.Backend(), Engine: s.Engine, Files: files, Variables: record.DigestOf(values),
		Upstreams: upstreams, Rules: s.Rules, Hooks: hooks, Managed: inputs.Managed(),
	}, nil
}

// MarkInSync is [journal.Unit.MarkInSync] for a unit whose apply may have written the files that it manages.
func MarkInSync(ctx context.Context, u storage.Unit, m journal.Match, base record.SyncBase) error {
	if m.Fingerprint != nil {
		m.Fingerprint = new(*m.Fingerprint)
		m.Fingerprint.Managed = u.Inputs().Managed()
	}
	return u.Records.MarkInSync(ctx, m, base)
}
