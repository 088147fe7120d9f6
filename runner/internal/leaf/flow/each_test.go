package flow

import (
	"errors"
	"sync/atomic"
	"testing"
)

func TestEachGivesTheFirstItemsErrorAndVisitsAll(t *testing.T) {
	first, second := errors.New("first"), errors.New("second")
	secondFailed := make(chan struct{})
	var visited atomic.Int32
	err := Each([]error{first, second, nil}, 2, func(i int, err error) error {
		visited.Add(1)
		switch i {
		case 0:
			<-secondFailed
		case 1:
			close(secondFailed)
		}
		return err
	})
	if !errors.Is(err, first) || visited.Load() != 3 {
		t.Errorf("got %v after %d items", err, visited.Load())
	}
}
