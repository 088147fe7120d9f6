// Package storage connects units to their Terraform state and to tfrun's records.
//
// It chooses the account to act as, and where the records of a unit or a
// workspace lie: in the bucket that `records` names, or else beside the state,
// so that they are guarded as the state is. Those of a local state lie in .tfrun/.
package storage

import (
	"context"
	"sync"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/identity"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend"
	"gitlab.com/tfrun/tfrun/runner/internal/model/backend/kinds"
	"gitlab.com/tfrun/tfrun/runner/internal/model/journal"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
)

// An Opener opens what one command needs, each thing once. It is safe for concurrent use.
type Opener struct {
	Backends *kinds.Opener
	Work     *workdir.Dir
	Env      map[string]string
	// Masks learns the secrets of every state that is read.
	Masks *report.Masks
	// Keyless makes it act as the accounts of tfrun.yaml's identity, if there is one.
	Keyless bool
	// Disposable says that the checkout ends with the run, so that nothing can be kept in it.
	Disposable bool

	mu       sync.Mutex
	envs     map[identity.Account]map[string]string
	journals map[journalKey]*journal.Journal
	// downloads has an element for each state that is being read.
	downloads chan struct{}
}

// A Purpose is why a workspace is opened. With the workspace, it chooses the account.
type Purpose int

// The purposes.
const (
	ToChange Purpose = iota
	ToPreview
	// ToInspect reads every workspace, as drift does.
	ToInspect
	// ToCollect removes reviews, as gc does.
	ToCollect
)

// role names the account for a workspace, as tfrun.yaml's identity does.
func (p Purpose) role(workspace string) string {
	switch {
	case p == ToInspect:
		return "drift"
	case p == ToCollect:
		return "gc"
	case flow.IsReview(workspace):
		return "review"
	case p == ToPreview:
		return workspace + "-read"
	}
	return workspace
}

// An Access opens things as one account.
type Access struct {
	opener  *Opener
	account identity.Account
	// setup, if it is not nil, takes the place of each unit's own. See [Access.ToRead].
	setup *config.UnitSetup
}

// As returns the access for working on a workspace.
func (o *Opener) As(p Purpose, cfg *config.Config, workspace string) Access {
	if !o.Keyless || cfg.Identity.Provider == "" {
		return o.AsUser()
	}
	return Access{opener: o, account: identity.Account{Provider: cfg.Identity.Provider, Email: cfg.Identity.Email(p.role(workspace))}}
}

// AsUser returns the access of the credentials that the environment has.
func (o *Opener) AsUser() Access { return Access{opener: o} }

// Unit opens u as its own workspace's account.
func (o *Opener) Unit(ctx context.Context, p Purpose, u *layout.Unit) (Unit, error) {
	return o.As(p, u.Config(), u.Workspace()).Unit(ctx, u)
}

// Env returns the environment that holds the account's credentials.
func (a Access) Env() (map[string]string, error) {
	o := a.opener
	o.mu.Lock()
	defer o.mu.Unlock()
	if env := o.envs[a.account]; env != nil {
		return env, nil
	}
	env, err := a.account.Env(o.Env, o.Work.Credentials())
	if err != nil {
		return nil, err
	}
	if o.envs == nil {
		o.envs = map[identity.Account]map[string]string{}
	}
	o.envs[a.account] = env
	return env, nil
}

// A journalKey is the store of a journal's plain records, which also tells the credentials apart.
type journalKey store.Store

func (o *Opener) journalOf(states backend.Storage) *journal.Journal {
	var plain, secret store.Store = store.Dir(o.Work.Records()), store.Dir(o.Work.Records())
	if bucket, ok := states.(backend.Bucket); ok {
		plain, secret = bucket.Stores()
	}
	// A laptop's plans stay with it, so that they never replace a pipeline's.
	var plans store.Store = store.Dir(o.Work.Plans())
	if o.Disposable {
		plans = secret
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.journals == nil {
		o.journals = map[journalKey]*journal.Journal{}
	}
	if o.journals[plain] == nil {
		o.journals[plain] = journal.New(plain, secret, plans)
	}
	return o.journals[plain]
}

// takeDownloadTurn waits until a state may be downloaded. The caller must call done.
func (o *Opener) takeDownloadTurn() (done func()) {
	o.mu.Lock()
	if o.downloads == nil {
		o.downloads = make(chan struct{}, backend.StatesAtOnce)
	}
	o.mu.Unlock()
	o.downloads <- struct{}{}
	return func() { <-o.downloads }
}
