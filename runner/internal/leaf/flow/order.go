package flow

import "slices"

// Order returns items with each one after all that it needs, and otherwise in
// the order given. If there is no such order it returns a cycle instead, which
// starts and ends with the same item.
func Order[T any](items []T, needs func(item, other T) bool) (sorted, cycle []T) {
	return OrderBy(items, func(i int) (upstreams []int) {
		for j, other := range items {
			if needs(items[i], other) {
				upstreams = append(upstreams, j)
			}
		}
		return upstreams
	})
}

// OrderBy is [Order] for callers that can name each item's needs, by index.
func OrderBy[T any](items []T, upstreams func(i int) []int) (sorted, cycle []T) {
	placed, onTrail := make([]bool, len(items)), make([]bool, len(items))
	var trail []int
	var place func(i int) bool
	place = func(i int) bool {
		if placed[i] {
			return true
		}
		if onTrail[i] {
			for _, j := range slices.Concat(trail[slices.Index(trail, i):], []int{i}) {
				cycle = append(cycle, items[j])
			}
			return false
		}
		trail, onTrail[i] = append(trail, i), true
		for _, j := range upstreams(i) {
			if !place(j) {
				return false
			}
		}
		trail, placed[i] = trail[:len(trail)-1], true
		sorted = append(sorted, items[i])
		return true
	}
	for i := range items {
		if !place(i) {
			return nil, cycle
		}
	}
	return sorted, nil
}
