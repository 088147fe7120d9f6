package flow

import "slices"

// A Turn says when one piece of work may run.
type Turn struct {
	// After holds the indexes of the turns that must have ended.
	After []int
	// Holds names what it cannot share with a turn that is running.
	Holds []string
	// Light marks work that takes little of the machine.
	Light bool
}

// Limits say how many turns of each kind run at once.
type Limits struct{ Heavy, Light int }

// A queue holds the turns of one kind.
type queue struct {
	// ready are those that wait for no other, in order.
	ready []int
	// free is how many more may start.
	free int
}

func (q *queue) add(i int) {
	at, _ := slices.BinarySearch(q.ready, i)
	q.ready = slices.Insert(q.ready, at, i)
}

// take returns the earliest turn that may start, if there is one.
func (q *queue) take(mayStart func(i int) bool) (i int, found bool) {
	if q.free == 0 {
		return 0, false
	}
	at := slices.IndexFunc(q.ready, mayStart)
	if at < 0 {
		return 0, false
	}
	i = q.ready[at]
	q.ready = slices.Delete(q.ready, at, at+1)
	q.free--
	return i, true
}

// Run calls work for each turn, and returns when all have ended. Of the turns
// that may run, the earliest goes first, so a limit of 1 keeps their order.
func Run(turns []Turn, limits Limits, work func(i int)) {
	heavy, light := &queue{free: limits.Heavy}, &queue{free: limits.Light}
	queueOf := func(i int) *queue {
		if turns[i].Light {
			return light
		}
		return heavy
	}
	awaited, dependents := make([]int, len(turns)), make([][]int, len(turns))
	for i, turn := range turns {
		awaited[i] = len(turn.After)
		if awaited[i] == 0 {
			queueOf(i).add(i)
		}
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
	mayStart := func(i int) bool {
		return !slices.ContainsFunc(turns[i].Holds, func(name string) bool { return held[name] })
	}

	ended := make(chan int)
	for range turns {
		for _, q := range []*queue{heavy, light} {
			for i, found := q.take(mayStart); found; i, found = q.take(mayStart) {
				hold(i, true)
				go func() {
					work(i)
					ended <- i
				}()
			}
		}
		i := <-ended
		queueOf(i).free++
		hold(i, false)
		for _, j := range dependents[i] {
			awaited[j]--
			if awaited[j] == 0 {
				queueOf(j).add(j)
			}
		}
	}
}
