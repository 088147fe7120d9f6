package store

import (
	"context"
	"sync"
	"time"
)

// writeInterval is how often Cloud Storage lets one name be written.
const writeInterval = time.Second

// A pacer keeps the writes of each key [writeInterval] apart.
type pacer struct {
	// written holds, by key, the [time.Time] at which the last write was answered.
	written sync.Map
}

func (p *pacer) note(key string) { p.written.Store(key, time.Now()) }

// await returns once the key may be written, or ctx has ended.
func (p *pacer) await(ctx context.Context, key string) {
	last, written := p.written.Load(key)
	if !written {
		return
	}
	select {
	case <-ctx.Done():
	case <-time.After(writeInterval - time.Since(last.(time.Time))):
	}
}
