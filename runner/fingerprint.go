package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/stack"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// providerDefaults steer Google's provider as variables would.
var providerDefaults = []string{
	"GOOGLE_PROJECT", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT", "CLOUDSDK_CORE_PROJECT",
	"GOOGLE_REGION", "GCLOUD_REGION", "CLOUDSDK_COMPUTE_REGION", "GOOGLE_ZONE", "GCLOUD_ZONE", "CLOUDSDK_COMPUTE_ZONE",
}

func digestOf[T any](value T) string {
	data, _ := json.Marshal(value) // only plain data comes here
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// fingerprint returns what the task's plan would be made of, or why that is in doubt.
func (o *outputReader) fingerprint(ctx context.Context, t *task) (*record.Fingerprint, error) {
	if doubt := t.inputs().Doubt; doubt != "" {
		return nil, errors.New(doubt)
	}
	values := map[string]string{"": t.backend.String() + " " + t.workspace}
	for _, name := range providerDefaults {
		values[name] = o.env[name]
	}
	for name := range t.stack.Variables {
		if value, set := o.env[stack.VarPrefix+name]; set {
			values[stack.VarPrefix+name] = value
		}
	}
	f := &record.Fingerprint{Backend: t.backend, Engine: t.subject().Engine, Variables: digestOf(values), Rules: t.book.digest}
	f.Managed = t.inputs().Managed()
	var filesErr, upstreamsErr error
	f.Files, filesErr = t.inputs().Digest()
	f.Upstreams, upstreamsErr = o.upstreams(ctx, t.unit)
	if t.inputs().NamesCheckout {
		f.Files = digestOf([]string{f.Files, t.root})
	}
	if err := cmp.Or(filesErr, upstreamsErr, t.book.err); err != nil {
		return nil, err
	}
	return f, nil
}

// An outputReader reads each upstream's state once. That also learns its
// secrets, which a unit that reads them does not mark.
type outputReader struct {
	*Runner
	work    *workdir.Dir
	digests sync.Map // by place, a func() (string, error)
}

// upstreams returns a digest of the outputs of all that u waits for or reads.
func (o *outputReader) upstreams(ctx context.Context, u *unit) (string, error) {
	sources := slices.Clone(u.upstreams)
	for _, up := range u.inputs().Upstreams {
		source := &unit{backend: up.Backend, workspace: cmp.Or(up.Workspace, u.backend.Name(u.workspace))}
		if source.backend.Type == tfstate.Local && source.workspace == "default" {
			continue // a file like any other
		}
		var settings map[string]string
		if u.stack.Backend != nil {
			settings = u.stack.Backend.Settings
		}
		var err error
		if source.storage, err = o.storageFor(ctx, o.work, u.account, source.backend, settings); err != nil {
			return "", err
		}
		sources = append(sources, source)
	}
	digests := map[string]string{}
	for _, source := range sources {
		if source.states == nil {
			return "", errors.New("its upstream " + source.String() + " cannot be read")
		}
		at := source.place()
		read, _ := o.digests.LoadOrStore(at, sync.OnceValues(func() (string, error) {
			s, err := o.readState(ctx, source)
			if s.Encrypted {
				return s.Version.SHA256, err
			} else if len(s.Outputs) == 0 {
				return "", err
			}
			return digestOf(s.Outputs), err
		}))
		digest, err := read.(func() (string, error))()
		if err != nil {
			return "", err
		}
		if digest != "" {
			digests[at.bucket+"/"+at.key] = digest
		}
	}
	return digestOf(digests), nil
}

// A listedState is what a listing tells of a unit's state.
type listedState struct {
	generation store.Generation
	locked     bool
}

// listStates finds each unit's state without downloading it: one listing serves
// all the states under a top folder.
func listStates(ctx context.Context, units []*unit) (map[*unit]listedState, error) {
	groups := map[[3]string][]*unit{}
	for _, u := range units {
		top, _, _ := strings.Cut(u.place().key, "/")
		if u.backend.Type == tfstate.Local {
			top = u.place().key // listing a folder would read every file in it
		}
		group := [3]string{u.backend.Bucket, u.workspace, top}
		groups[group] = append(groups[group], u)
	}
	states := map[*unit]listedState{}
	var filling sync.Mutex
	err := forEach(slices.Collect(maps.Values(groups)), func(group []*unit) error {
		prefix := strings.TrimSuffix(group[0].place().key, "state") // so that the lock is listed too
		for _, u := range group {
			for !strings.HasPrefix(u.place().key, prefix) {
				prefix = prefix[:len(prefix)-1]
			}
		}
		entries, err := group[0].states.List(ctx, strings.ToValidUTF8(prefix, ""))
		listed := map[string]store.Generation{}
		for _, entry := range entries {
			listed[entry.Key] = entry.Generation
		}
		filling.Lock()
		defer filling.Unlock()
		for _, u := range group {
			states[u] = listedState{listed[u.place().key], listed[u.backend.LockKey(u.workspace)] != store.Absent}
		}
		return err
	})
	return states, err
}
