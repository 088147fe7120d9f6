package flow

import "sync"

// A Once remembers one result for each key. The zero value is ready to use, and safe for concurrent use.
type Once[K comparable, V any] struct {
	// results holds a *[result] by its key.
	results sync.Map
}

type result[V any] struct {
	// done is a channel because the simulation cannot tell that a goroutine waits for a mutex.
	done  chan struct{}
	value V
	err   error
}

// Do calls compute for the first caller with that key. The others wait for its result.
func (o *Once[K, V]) Do(key K, compute func() (V, error)) (V, error) {
	stored, begun := o.results.LoadOrStore(key, &result[V]{done: make(chan struct{})})
	r := stored.(*result[V])
	if !begun {
		r.value, r.err = compute()
		close(r.done)
	}
	<-r.done
	return r.value, r.err
}
