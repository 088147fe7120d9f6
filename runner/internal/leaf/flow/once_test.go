package flow

import (
	"slices"
	"sync/atomic"
	"testing"
)

func TestOnceComputesEachKeyOnce(t *testing.T) {
	var once Once[int, int]
	var calls atomic.Int32
	keys := slices.Repeat([]int{1, 2}, 20)
	err := Each(keys, len(keys), func(_, key int) error {
		got, err := once.Do(key, func() (int, error) {
			calls.Add(1)
			return 10 * key, nil
		})
		if got != 10*key {
			t.Errorf("key %d gives %d", key, got)
		}
		return err
	})
	if err != nil || calls.Load() != 2 {
		t.Errorf("it computed %d times (%v), want twice", calls.Load(), err)
	}
}
