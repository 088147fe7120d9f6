package planner

import (
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// checkRepair refuses flags that do not go together, before anything is read.
func checkRepair(req Request) error {
	repair := req.Repair
	addresses := slices.Concat(repair.Targets, repair.Replace)
	switch {
	case slices.Contains(addresses, ""):
		return fault.Errorf("an address of --target or --replace is empty").Hintf("give it a value, or leave the flag out")
	case len(addresses) > 0 && len(req.Stacks) != 1:
		return fault.Errorf("--target and --replace need exactly one --stack").Hintf("name the stack that holds the resource, as in --stack services/comments")
	case repair.RefreshOnly && len(repair.Replace) > 0:
		return fault.Errorf("--refresh-only changes no resource, so it cannot go with --replace").Hintf("make one plan for each")
	}
	return nil
}

// whyNoSkipping returns the reason that every unit is planned, or "".
func whyNoSkipping(req Request) string {
	switch {
	case !req.Repair.IsZero():
		return "a repair was asked for"
	case req.All:
		return "--all was given"
	}
	return ""
}
