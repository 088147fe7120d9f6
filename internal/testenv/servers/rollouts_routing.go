package servers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/kube"
)

const istioAPI = "networking.istio.io/v1alpha3"

type istioRouting struct {
	VirtualService  struct{ Name string }
	DestinationRule struct{ Name, StableSubsetName, CanarySubsetName string }
}

// wantedSelectors returns the revision that each of the Rollout's Services should select.
func (r *rollout) wantedSelectors() map[string]string {
	canary, blueGreen := r.Spec.Strategy.Canary, r.Spec.Strategy.BlueGreen
	wanted := map[string]string{}
	wanted[cmp.Or(canary.StableService, blueGreen.ActiveService)] = r.Status.StableRS
	wanted[cmp.Or(canary.CanaryService, blueGreen.PreviewService)] = r.Status.CurrentPodHash
	delete(wanted, "")
	return wanted
}

// readServices returns the revision that each Service selects, or the name of one that is missing.
func (c *rolloutsController) readServices(ctx context.Context, r *rollout) (selected map[string]string, missing string, err error) {
	selected = map[string]string{}
	for name := range r.wantedSelectors() {
		var service struct {
			Spec struct{ Selector map[string]string }
		}
		err := c.k.Client.Get(ctx, r.refTo("v1", "Service", name), &service)
		if errors.Is(err, kube.ErrNotFound) {
			return nil, name, nil
		} else if err != nil {
			return nil, "", err
		}
		selected[name] = service.Spec.Selector[hashLabel]
	}
	return selected, "", nil
}

func (c *rolloutsController) route(ctx context.Context, r *rollout, selected map[string]string) error {
	for name, hash := range r.wantedSelectors() {
		if selected[name] == hash || hash == "" {
			continue
		}
		patch := fmt.Sprintf(`{"spec":{"selector":{%q:%q}}}`, hashLabel, hash)
		if err := c.k.patchAs(rolloutsManager, r.pathTo("api/v1", "services", name), patch); err != nil {
			return err
		}
	}
	routing := r.Spec.Strategy.Canary.TrafficRouting
	if routing == nil || routing.Istio == nil {
		return nil
	}
	return errors.Join(c.labelSubsets(ctx, r, routing.Istio), c.setWeights(ctx, r, routing.Istio))
}

func (c *rolloutsController) labelSubsets(ctx context.Context, r *rollout, istio *istioRouting) error {
	var rule struct {
		Spec struct{ Subsets []struct{ Name string } }
	}
	if err := c.k.Client.Get(ctx, r.refTo(istioAPI, "DestinationRule", istio.DestinationRule.Name), &rule); err != nil {
		return err
	}
	hashes := map[string]string{istio.DestinationRule.StableSubsetName: r.Status.StableRS, istio.DestinationRule.CanarySubsetName: r.Status.CurrentPodHash}
	var operations []string
	for i, subset := range rule.Spec.Subsets {
		operations = append(operations, fmt.Sprintf(`{"op":"add","path":"/spec/subsets/%d/labels/%s","value":%q}`, i, hashLabel, hashes[subset.Name]))
	}
	return c.patchIstio(r, "destinationrules", istio.DestinationRule.Name, operations)
}

func (c *rolloutsController) setWeights(ctx context.Context, r *rollout, istio *istioRouting) error {
	var service struct {
		Spec struct {
			HTTP []struct {
				Route []struct{ Destination struct{ Subset string } }
			}
		}
	}
	if err := c.k.Client.Get(ctx, r.refTo(istioAPI, "VirtualService", istio.VirtualService.Name), &service); err != nil {
		return err
	}
	weights := map[string]int{istio.DestinationRule.StableSubsetName: 100 - r.weight(), istio.DestinationRule.CanarySubsetName: r.weight()}
	var operations []string
	for i, http := range service.Spec.HTTP {
		for j, route := range http.Route {
			if weight, managed := weights[route.Destination.Subset]; managed {
				operations = append(operations, fmt.Sprintf(`{"op":"add","path":"/spec/http/%d/route/%d/weight","value":%d}`, i, j, weight))
			}
		}
	}
	return c.patchIstio(r, "virtualservices", istio.VirtualService.Name, operations)
}

func (c *rolloutsController) patchIstio(r *rollout, plural, name string, operations []string) error {
	return c.k.patchAs(rolloutsManager, r.pathTo("apis/"+istioAPI, plural, name), "["+strings.Join(operations, ",")+"]")
}
