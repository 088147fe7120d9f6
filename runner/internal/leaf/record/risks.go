package record

import "slices"

// Risks are the resources that an interrupted apply may have created outside the state.
type Risks struct {
	// AtRisk are their addresses, masked.
	AtRisk []string `json:"at_risk,omitempty"`
	// Replacing are those of them that were in the state before. To find them there now proves nothing.
	Replacing []string `json:"replacing,omitempty"`
}

// Any tells whether there is any such resource.
func (r Risks) Any() bool { return len(r.AtRisk) > 0 }

// Without returns the risks but for the addresses that are settled.
func (r Risks) Without(settled func(address string) bool) Risks {
	keep := func(addresses []string) []string {
		if kept := slices.DeleteFunc(slices.Clone(addresses), settled); len(kept) > 0 {
			return kept
		}
		return nil
	}
	return Risks{keep(r.AtRisk), keep(r.Replacing)}
}

// Outside returns the risks but for the new resources that have reached the state, which has these addresses.
func (r Risks) Outside(inState map[string]bool) Risks {
	replacing := SetOf(r.Replacing)
	return r.Without(func(address string) bool { return inState[address] && !replacing[address] })
}

// SetOf returns the addresses as a set.
func SetOf(addresses []string) map[string]bool {
	set := map[string]bool{}
	for _, address := range addresses {
		set[address] = true
	}
	return set
}

// Risks returns those of all the unit's applies. The record may be nil.
func (u *Unit) Risks() Risks {
	switch {
	case u == nil:
		return Risks{}
	case !u.Unfinished():
		return u.Earlier
	}
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	return Risks{union(u.Earlier.AtRisk, u.Latest.AtRisk), union(u.Earlier.Replacing, u.Latest.Replacing)}
}

// SetRisks replaces those of all the unit's applies.
func (u *Unit) SetRisks(r Risks) {
	u.Earlier = r
	if u.Latest != nil {
		latest := *u.Latest
		latest.Risks = Risks{}
		u.Latest = &latest
	}
}
