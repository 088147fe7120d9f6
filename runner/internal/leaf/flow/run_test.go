package flow

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestRunKeepsOrderLimitAndHolds(t *testing.T) {
	for seed := range uint64(50) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			turns, limit := make([]Turn, 30), 1+random.IntN(4)
			lasts := make([]time.Duration, len(turns))
			for i := range turns {
				lasts[i] = time.Duration(1 + random.IntN(9))
				if i >= 4 { // the first four are free, so the limit must be reached
					turns[i] = Turn{After: []int{random.IntN(i)}, Holds: []string{string(rune('a' + random.IntN(5)))}}
				}
			}
			var mu sync.Mutex
			var running, ended []int
			most := 0
			Run(turns, Limits{Heavy: limit}, func(i int) {
				mu.Lock()
				for _, j := range turns[i].After {
					if !slices.Contains(ended, j) {
						t.Errorf("seed %d: %d began before %d ended", seed, i, j)
					}
				}
				for _, j := range running {
					if turns[i].Holds != nil && slices.Equal(turns[i].Holds, turns[j].Holds) {
						t.Errorf("seed %d: %d and %d hold one thing", seed, i, j)
					}
				}
				running = append(running, i)
				most = max(most, len(running))
				mu.Unlock()
				time.Sleep(lasts[i])
				mu.Lock()
				defer mu.Unlock()
				running, ended = slices.DeleteFunc(running, func(j int) bool { return j == i }), append(ended, i)
			})
			if len(ended) != len(turns) || most != limit || limit == 1 && !slices.IsSorted(ended) {
				t.Errorf("seed %d: limit %d, at most %d at once, ended in the order %v", seed, limit, most, ended)
			}
		})
	}
}

func TestLightTurnsDoNotHoldHeavyOnesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns := append(slices.Repeat([]Turn{{Light: true}}, 6), Turn{}, Turn{After: []int{5}})
		began, starts := time.Now(), make([]int, len(turns))
		Run(turns, Limits{Heavy: 1, Light: 3}, func(i int) {
			starts[i] = int(time.Since(began) / time.Second)
			time.Sleep(time.Second)
		})
		if want := []int{0, 0, 0, 1, 1, 1, 0, 2}; !slices.Equal(starts, want) {
			t.Errorf("the turns began at the seconds %v, want %v", starts, want)
		}
	})
}
