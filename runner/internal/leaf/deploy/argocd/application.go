package argocd

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"gitlab.com/tfrun/tfrun/internal/kube"
)

const (
	apiVersion         = "argoproj.io/v1alpha1"
	refreshAnnotation  = "argocd.argoproj.io/refresh"
	reminderAnnotation = "tfrun/reminded"
)

type metadata struct {
	Namespace, Name, ResourceVersion string
	DeletionTimestamp                string
	Labels, Annotations              map[string]string
}

type application struct {
	Metadata metadata
	Spec     struct {
		sourced
		Destination       struct{ Server, Name, Namespace string }
		IgnoreDifferences []struct{}
		SyncPolicy        struct {
			Automated   *struct{ Enabled *bool }
			SyncOptions []string
			Retry       *retry
		}
	}
	Operation *operation
	Status    struct {
		ReconciledAt time.Time
		Health       health
		Sync         struct {
			revised
			Status     string
			ComparedTo sourced
		}
		Conditions     []struct{ Type, Message string }
		Resources      []resource
		History        []deployment
		OperationState *operationState
	}
}

type health struct{ Status, Message string }

// A source is where manifests come from.
type source struct {
	RepoURL, Chart, Path, Ref, TargetRevision string
	// whole includes parameters, such as Helm values.
	whole string
}

func (s *source) UnmarshalJSON(data []byte) error {
	type fields source
	s.whole = string(data)
	return json.Unmarshal(data, (*fields)(s))
}

// sourced and revised are Argo CD's two spellings, for one source and for several.
type sourced struct {
	Source  source
	Sources []source
}

func (s sourced) sources() []source {
	if len(s.Sources) > 0 {
		return s.Sources
	}
	return []source{s.Source}
}

type revised struct {
	Revision  string   `json:"revision,omitempty"`
	Revisions []string `json:"revisions,omitempty"`
}

func (r revised) revisions() []string {
	if len(r.Revisions) > 0 {
		return r.Revisions
	}
	return []string{r.Revision}
}

// A deployment is a sync: a revision for each source.
type deployment struct {
	sourced
	revised
}

type operation struct {
	InitiatedBy struct {
		Username string `json:"username"`
	} `json:"initiatedBy"`
	Info []info `json:"info"`
	Sync struct {
		revised
		SyncOptions []string `json:"syncOptions,omitempty"`
		DryRun      bool     `json:"dryRun,omitempty"`
		// Resources, if any, are the only ones synced.
		Resources []struct{} `json:"resources,omitempty"`
	} `json:"sync"`
	Retry *retry `json:"retry,omitempty"`
}

type info struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// retry leaves out the field refresh, with which a retry moves to the newest revision.
type retry struct {
	Limit   int             `json:"limit,omitempty"`
	Backoff json.RawMessage `json:"backoff,omitempty"`
}

type operationState struct {
	Operation             operation
	Phase, Message        string
	StartedAt, FinishedAt time.Time
	SyncResult            struct {
		deployment
		Resources []resource
	}
}

// complete tells whether the operation applies all that the sources hold.
func (s *operationState) complete() bool {
	return s != nil && !s.Operation.Sync.DryRun && len(s.Operation.Sync.Resources) == 0
}

func (s *operationState) marked(mark info) bool {
	return s != nil && slices.Contains(s.Operation.Info, mark)
}

// A resource is an entry of status.resources or of a sync's result.
type resource struct {
	Group, Kind, Namespace, Name string
	Status, Message              string
	HookType, HookPhase          string
	Hook, RequiresPruning        bool
	// Health is absent unless Argo CD is set to persist it.
	Health health
}

func (r resource) ref() kube.Ref {
	return kube.Ref{APIVersion: apiVersion, Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
}

func (r resource) is(other resource) bool { return r.Group == other.Group && r.ref() == other.ref() }

func (a *application) sources() []source {
	if a.Spec.Source.RepoURL == "" && len(a.Spec.Sources) == 0 {
		return a.Status.Sync.ComparedTo.sources() // a source hydrator supplies it
	}
	return a.Spec.sources()
}

func (a *application) automated() bool {
	policy := a.Spec.SyncPolicy.Automated
	return policy != nil && (policy.Enabled == nil || *policy.Enabled)
}

func (a *application) busy() bool {
	state := a.Status.OperationState
	return a.Operation != nil || state != nil && (state.Phase == "Running" || state.Phase == "Terminating")
}

func (a *application) refreshing() bool { return a.Metadata.Annotations[refreshAnnotation] != "" }

// unanswered tells whether the controller has yet to refresh, or to start an operation.
func (a *application) unanswered() bool {
	return a.refreshing() || a.Operation != nil && a.Status.OperationState == nil
}

// condition returns the message of the condition of a type, or "".
func (a *application) condition(kind string) string {
	for _, c := range a.Status.Conditions {
		if c.Type == kind {
			return cmp.Or(c.Message, kind)
		}
	}
	return ""
}

// behind tells whether the last sync was of other revisions than the spec's target.
func (a *application) behind() bool {
	state := a.Status.OperationState
	return state.complete() && !slices.Equal(state.SyncResult.revisions(), a.Status.Sync.revisions())
}

// deployed returns the resources as of the last sync. status.resources alone
// will not do, since it describes the spec's target.
func (a *application) deployed() []resource {
	var applied []resource
	if state := a.Status.OperationState; state != nil {
		applied = slices.DeleteFunc(slices.Clone(state.SyncResult.Resources), func(r resource) bool { return r.Status != "Synced" || r.HookType != "" })
	}
	return slices.DeleteFunc(slices.Clone(a.Status.Resources), func(r resource) bool {
		notYet := r.Status == "OutOfSync" && (a.behind() || a.busy())
		return (r.Hook || r.RequiresPruning || notYet) && !slices.ContainsFunc(applied, r.is)
	})
}

// deployedArgo returns the deployed resources that are Applications, or Rollouts.
func (a *application) deployedArgo(kind string) []kube.Ref {
	var refs []kube.Ref
	for _, r := range a.deployed() {
		if r.Group == "argoproj.io" && r.Kind == kind {
			refs = append(refs, r.ref())
		}
	}
	return refs
}

// local tells whether the destination is, by its name, Argo CD's own cluster.
func (a *application) local() bool {
	to := a.Spec.Destination
	return to.Name == "in-cluster" || strings.HasPrefix(to.Server, "https://kubernetes.default.svc")
}

// owns tells whether an object of Argo CD's own cluster is the Application's
// resource, and not a namesake of one that lies elsewhere.
func (a *application) owns(m metadata) bool {
	owner, _, _ := strings.Cut(m.Annotations["argocd.argoproj.io/tracking-id"], ":")
	owner = cmp.Or(owner, m.Labels["argocd.argoproj.io/instance"], m.Labels["app.kubernetes.io/instance"])
	return a.local() || owner == a.Metadata.Name || owner == a.Metadata.Namespace+"_"+a.Metadata.Name
}

// inspect is the command that shows the Application's resources.
func (a *application) inspect() string {
	return "argocd app get " + a.Metadata.Namespace + "/" + a.Metadata.Name
}
