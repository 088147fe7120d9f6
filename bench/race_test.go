package bench

import (
	"fmt"
	"slices"
	"time"
)

// A contender is one way to do a row's work.
type contender struct {
	name string
	// turn does the work once, checks it, and returns the time of the work alone.
	turn  func() time.Duration
	times []time.Duration
}

// race gives each contender a turn per round. Each round starts with another.
func race(rounds int, contenders ...*contender) {
	for round := range rounds {
		for i := range contenders {
			c := contenders[(round+i)%len(contenders)]
			c.times = append(c.times, c.turn())
		}
	}
}

// warmUp gives each contender a turn that does not count, to fill the [replyCache].
func warmUp(contenders ...*contender) {
	for _, c := range contenders {
		c.turn()
	}
}

// figure is the median, with the spread between rounds.
func (c *contender) figure() string {
	return fmt.Sprintf("%.3g s (%.3g to %.3g)", c.median().Seconds(), slices.Min(c.times).Seconds(), slices.Max(c.times).Seconds())
}

func (c *contender) median() time.Duration {
	sorted := slices.Sorted(slices.Values(c.times))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
