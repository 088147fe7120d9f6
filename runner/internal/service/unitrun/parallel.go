package unitrun

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/model/layout"
)

const (
	// memoryPerUnit is room for an engine and a large provider.
	memoryPerUnit = 768 << 20
	// mostByDefault keeps a large machine within the cloud's request quotas.
	mostByDefault = 16
	// unitsPerCPU is above 1 because a plan waits on the cloud for much of its time.
	unitsPerCPU = 4
)

// Parallelism returns how many units run at once: the number asked for, or else
// TFRUN_PARALLELISM, or else what the machine can carry.
func Parallelism(asked int, env map[string]string) (int, error) {
	if asked > 0 {
		return asked, nil
	}
	if setting := env["TFRUN_PARALLELISM"]; setting != "" {
		n, err := strconv.Atoi(setting)
		if err != nil || n < 1 {
			return 0, fault.Errorf("TFRUN_PARALLELISM is %q, which is not a number from 1 up", setting).Hintf("write it as in 4, or unset it")
		}
		return n, nil
	}
	n := min(unitsPerCPU*runtime.GOMAXPROCS(0), mostByDefault)
	for _, memory := range memoryLimits() {
		n = min(n, int(memory/memoryPerUnit))
	}
	return max(n, 1), nil
}

// memoryLimits returns, in bytes, those of the container and the machine that Linux tells.
func memoryLimits() (limits []int64) {
	for _, file := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		data, _ := os.ReadFile(file)
		if limit, err := strconv.ParseInt(strings.TrimSpace(string(data)), 10, 64); err == nil {
			limits = append(limits, limit)
		}
	}
	var kibibytes int64
	data, _ := os.ReadFile("/proc/meminfo")
	if _, err := fmt.Sscanf(string(data), "MemTotal: %d kB", &kibibytes); err == nil {
		limits = append(limits, kibibytes<<10)
	}
	return limits
}

// A Slot is one unit's place among those that run together.
type Slot struct {
	Unit *layout.Unit
	// Idle is set if no engine will run for it.
	Idle bool
	// Last makes it wait for all before it. A stack is destroyed only once all else has moved off it.
	Last bool
}

// RunAll calls work for each slot, each after its unit's upstreams. The slots must be in that order.
// At most limit of them run an engine at once. Work gets the indexes of those that it waited for.
func RunAll(log *report.Log, doing report.Activity, slots []Slot, limit int, work func(i int, after []int)) {
	turns, engines := turnsOf(slots), 0
	for _, slot := range slots {
		if !slot.Idle {
			engines++
		}
	}
	defer log.SideBySide(doing, min(engines, limit))()
	flow.Run(turns, flow.Limits{Heavy: limit, Light: store.RequestsAtOnce}, func(i int) {
		if i >= len(slots) {
			return
		}
		var after []int
		for _, j := range turns[i].After {
			if j < len(slots) {
				after = append(after, j)
			} else {
				after = append(after, turns[j].After...)
			}
		}
		work(i, after)
	})
}

// turnsOf returns a turn for each slot, and then one for each [layout.Group], which ends once its units have.
func turnsOf(slots []Slot) []flow.Turn {
	turns, position := make([]flow.Turn, len(slots)), map[*layout.Unit]int{}
	positionsOf := func(units []*layout.Unit) (found []int) {
		for _, u := range units {
			if i, included := position[u]; included {
				found = append(found, i)
			}
		}
		return found
	}
	turnOfGroup := map[*layout.Group]int{}
	for i, slot := range slots {
		var after []int
		if group := slot.Unit.Earlier(); group != nil {
			if _, known := turnOfGroup[group]; !known {
				turnOfGroup[group] = len(turns)
				turns = append(turns, flow.Turn{After: positionsOf(group.Units()), Light: true})
			}
			after = []int{turnOfGroup[group]}
		}
		after = append(after, positionsOf(slot.Unit.Needs())...)
		if slot.Last {
			after = allBefore(i)
		}
		turns[i] = flow.Turn{After: after, Holds: slot.holds(), Light: slot.Idle}
		position[slot.Unit] = i
	}
	return turns
}

func allBefore(i int) (indexes []int) {
	for j := range i {
		indexes = append(indexes, j)
	}
	return indexes
}

// holds names what the unit cannot share with another that is running. The
// engine writes in the stack's folder, and some plans and hooks write elsewhere.
func (s Slot) holds() []string {
	switch {
	case s.Idle:
		return nil
	case s.Unit.Err() == nil && (s.Unit.Inputs().WritesWhilePlanning || hooksWriteElsewhere(s.Unit)):
		return []string{s.Unit.Path(), "/"}
	}
	return []string{s.Unit.Path()}
}

func hooksWriteElsewhere(u *layout.Unit) bool {
	isElsewhere := func(glob string) bool { return !strings.HasPrefix(glob, u.Path()+"/") }
	return slices.ContainsFunc(u.Hooks(), func(h config.Hook) bool { return slices.ContainsFunc(h.Outputs, isElsewhere) })
}
