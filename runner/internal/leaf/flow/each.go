package flow

import (
	"cmp"

	"golang.org/x/sync/errgroup"
)

// Each calls work for every item, at most limit at once. It returns the error of
// the first item that failed, so that the result does not depend on timing.
func Each[T any](items []T, limit int, work func(i int, item T) error) error {
	errs := make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() error {
			errs[i] = work(i, item)
			return nil
		})
	}
	return cmp.Or(group.Wait(), cmp.Or(errs...))
}

// Together runs the calls side by side, and returns the error of the first of them that failed.
func Together(calls ...func() error) error {
	return Each(calls, len(calls), func(_ int, call func() error) error { return call() })
}
