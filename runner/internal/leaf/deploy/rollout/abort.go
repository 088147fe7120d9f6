package rollout

import (
	"context"

	"gitlab.com/tfrun/tfrun/internal/kube"
)

// Abort sends the traffic back to the stable revision. It does not act on a
// Rollout that is aborted already or has no update under way. After it, [Follow]
// waits until the traffic has moved.
func Abort(ctx context.Context, c *kube.Client, namespace, name string) (acted bool, err error) {
	err = change(ctx, c, namespace, name, func(o *object) error {
		if o.Status.Abort || o.fullyPromoted() {
			return nil
		}
		var p patch
		p.Status.Abort = true
		err := o.send(ctx, c, "status", p)
		acted = err == nil
		return err
	})
	return acted, err
}

// An abortStage is how far an abort has come.
type abortStage int

const (
	notAborted abortStage = iota
	abortUnderWay
	// abortHeld means that the controller will not move the traffic until the spec changes.
	abortHeld
	abortDone
)

// abortStage does not go by the phase alone, which is Degraded before any traffic has moved.
func (o *object) abortStage() abortStage {
	active := o.Status.BlueGreen.ActiveSelector
	serving := o.weight() > 0 || active != "" && active != o.Status.StableRS
	switch {
	case !o.Status.Abort || o.fullyPromoted():
		return notAborted
	case o.Status.Phase != Degraded:
		return abortUnderWay
	case !serving:
		return abortDone
	case o.Spec.Paused || o.invalid():
		return abortHeld
	}
	return abortUnderWay
}
