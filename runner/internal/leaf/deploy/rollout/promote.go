package rollout

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/internal/kube"
)

const (
	promotionsAnnotation = "tfrun/promotions"
	keptPromotions       = 100
)

// A Promotion says how far to promote, and who asks.
type Promotion struct {
	// Full skips all remaining steps, whether or not the Rollout is paused.
	Full bool
	// Key identifies a job across its retries. All calls with one key end one
	// pause between them. Without a key, each call ends one.
	Key string
}

// A promotionRecord ties a key to the one pause that it may end.
type promotionRecord struct {
	Key      string `json:"key"`
	Revision string `json:"revision"`
	Step     int    `json:"step"`
	// Pause tells this pause from a later one at the same step.
	Pause string `json:"pause,omitempty"`
}

func (o *object) promotionRecord(key string) promotionRecord {
	c := promotionRecord{Key: key, Revision: o.revision(), Step: o.Status.CurrentStepIndex}
	if len(o.Status.PauseConditions) > 0 {
		c.Pause = o.Status.PauseConditions[0].Reason + " " + o.Status.PauseConditions[0].StartTime
	}
	return c
}

// A patch applies only to the version of the Rollout that was read.
type patch struct {
	Metadata struct {
		ResourceVersion string            `json:"resourceVersion"`
		Annotations     map[string]string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Paused *bool `json:"paused,omitempty"`
	} `json:"spec,omitzero"`
	Status struct {
		PauseConditions  json.RawMessage `json:"pauseConditions,omitempty"`
		ControllerPause  *bool           `json:"controllerPause,omitempty"`
		CurrentStepIndex *int            `json:"currentStepIndex,omitempty"`
		PromoteFull      bool            `json:"promoteFull,omitempty"`
		Abort            bool            `json:"abort,omitempty"`
	} `json:"status,omitzero"`
}

// send applies p, and brings o up to date with its new resourceVersion.
func (o *object) send(ctx context.Context, c *kube.Client, subresource string, p patch) error {
	p.Metadata.ResourceVersion = o.Metadata.ResourceVersion
	return c.PatchInto(ctx, Ref(o.Metadata.Namespace, o.Metadata.Name), subresource, p, o)
}

// change calls act with the observed Rollout, again whenever another writer came between.
func change(ctx context.Context, c *kube.Client, namespace, name string, act func(*object) error) error {
	watch := Watch{skipRevalidation: true}
	return kube.Await(ctx, nil, func() (string, error) {
		o, err := get(ctx, c, namespace, name)
		if err != nil {
			return "", err
		}
		if s := watch.judge(o, time.Now()); !o.observed() || s.unconfirmed {
			return s.String(), nil
		}
		if err = act(o); errors.Is(err, kube.ErrConflict) {
			return Ref(namespace, name).String() + " keeps changing", nil
		}
		return "", err
	})
}

// Promote ends the pause that a Rollout is in. It does not act on one that is
// not paused, or if p.Key has had its turn. After it, [Read] no longer shows that pause.
func Promote(ctx context.Context, c *kube.Client, namespace, name string, p Promotion) (acted bool, err error) {
	run := promoter{Promotion: p, client: c}
	err = change(ctx, c, namespace, name, func(o *object) error { return run.attempt(ctx, o) })
	return run.acted, err
}

type promoter struct {
	Promotion
	client *kube.Client
	// mine outlasts an attempt, so that even without a key a second attempt ends no later pause.
	mine  *promotionRecord
	acted bool
}

func (p *promoter) attempt(ctx context.Context, o *object) error {
	var records []promotionRecord
	if text := o.Metadata.Annotations[promotionsAnnotation]; text != "" && p.Key != "" {
		if err := json.Unmarshal([]byte(text), &records); err != nil {
			return fault.Errorf("the %s annotation is damaged: %w", promotionsAnnotation, err).
				Hintf("check which step the Rollout should be at, then remove the annotation")
		}
	}
	recorded := slices.IndexFunc(records, func(c promotionRecord) bool { return c.Key == p.Key })
	if recorded >= 0 {
		p.mine = &records[recorded]
	}
	here, status := o.promotionRecord(p.Key), o.status()
	if p.mine != nil && (p.mine.Revision != here.Revision || !p.Full && *p.mine != here) {
		return nil
	}
	if o.Status.Abort {
		status.Phase = Degraded // or about to be
	}
	if err := status.Err(); err != nil {
		return err
	}
	// One write unpauses and adds the record, so a recorded promotion has unpaused.
	unpause := o.Spec.Paused && recorded < 0 && !p.acted
	advance := len(o.Status.PauseConditions) > 0 && !o.Status.PromoteFull
	if p.Full {
		advance = !o.fullyPromoted() && !o.Status.PromoteFull
	}
	if !unpause && !advance {
		return nil
	}
	p.mine = &here

	var first patch
	if unpause {
		first.Spec.Paused = new(false)
	}
	if p.Key != "" && recorded < 0 {
		text, err := json.Marshal(append(records[max(0, len(records)+1-keptPromotions):], here))
		if err != nil {
			return err
		}
		first.Metadata.Annotations = map[string]string{promotionsAnnotation: string(text)}
	}
	if unpause || first.Metadata.Annotations != nil {
		if err := o.send(ctx, p.client, "", first); err != nil {
			return err
		}
		p.acted = unpause
	}
	if !advance {
		return nil
	}
	err := o.send(ctx, p.client, "status", p.advance(o))
	p.acted = p.acted || err == nil
	return err
}

func (p *promoter) advance(o *object) (next patch) {
	if p.Full {
		next.Status.PromoteFull = true
		return next
	}
	next.Status.PauseConditions = json.RawMessage("null")
	// The controller would pause again on the same inconclusive analysis.
	if o.Status.Canary.CurrentStepAnalysisRunStatus.Status == "Inconclusive" {
		next.Status.ControllerPause = new(false)
		next.Status.CurrentStepIndex = new(min(o.Status.CurrentStepIndex+1, len(o.Spec.Strategy.Canary.Steps)))
	}
	return next
}
