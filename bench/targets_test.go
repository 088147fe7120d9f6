package bench

import (
	"flag"
	"fmt"
	"testing"
)

var (
	tfrunPath = flag.String("tfrun", "../bin/tfrun", "the binary to measure")
	rounds    = flag.Int("rounds", 3, "how many turns each contender gets")
	trial     = flag.Bool("trial", false, "use small sizes, to try the benchmark itself")
)

// BenchmarkTargets does its own timing, so it needs -benchtime 1x.
func BenchmarkTargets(b *testing.B) {
	if *rounds < 1 {
		b.Fatal("-rounds must be at least 1")
	}
	var results table
	for _, row := range []struct {
		name    string
		measure func(*lab, *table)
	}{
		{"all", allPlanned},
		{"one", oneChanged},
		{"many", manyStacks},
		{"requests", requests},
		{"after", joinedByAfter},
		{"history", longHistory},
		{"none", noneChanged},
		{"large", largePlan},
		{"workspaces", workspaces},
	} {
		b.Run(row.name, func(b *testing.B) {
			b.ReportMetric(0, "ns/op")
			row.measure(newLab(b), &results)
		})
	}
	fmt.Printf("\n%s\n%s\n", results.markdown(), conditions(newLab(b)))
}

func size(full, small int) int {
	if *trial {
		return small
	}
	return full
}
