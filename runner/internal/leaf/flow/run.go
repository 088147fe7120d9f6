package flow

import "slices"

// A Turn says when one piece of work may run.
type Turn struct {
	// After holds the indexes of earlier turns that must have ended.
	After []int
	// Holds names what it cannot share with a turn that is running.
	Holds []string
}

// Run calls work for each turn, at most limit at once, and returns when all
// have ended. Of the turns that may run, the earliest goes first, so a limit of
// 1 keeps their order.
func Run(turns []Turn, limit int, work func(i int)) {
	awaited, dependents := make([]int, len(turns)), make([][]int, len(turns))
	waiting := make([]int, len(turns))
	for i, turn := range turns {
		waiting[i], awaited[i] = i, len(turn.After)
		for _, j := range turn.After {
			dependents[j] = append(dependents[j], i)
		}
	}
	held := map[string]bool{}
	hold := func(i int, taken bool) {
		for _, name := range turns[i].Holds {
			held[name] = taken
		}
	}
	mayRun := func(i int) bool {
		return awaited[i] == 0 && !slices.ContainsFunc(turns[i].Holds, func(name string) bool { return held[name] })
	}
	ended := make(chan int)
	for running := 0; running > 0 || len(waiting) > 0; {
		if running < limit {
			if at := slices.IndexFunc(waiting, mayRun); at >= 0 {
				i := waiting[at]
				copy(waiting[1:], waiting[:at]) // it is near the front, so this moves little
				waiting, running = waiting[1:], running+1
				hold(i, true)
				go func() {
					work(i)
					ended <- i
				}()
				continue
			}
		}
		i := <-ended
		running--
		hold(i, false)
		for _, j := range dependents[i] {
			awaited[j]--
		}
	}
}
