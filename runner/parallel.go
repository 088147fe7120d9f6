package runner

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/flow"
)

const (
	// memoryPerUnit is room for an engine and a large provider.
	memoryPerUnit = 768 << 20
	// mostByDefault keeps a large machine within the cloud's request quotas.
	mostByDefault = 16
	// requestsAtOnce is for work that only waits on the bucket.
	requestsAtOnce = 16
)

// parallelism returns how many units run at once. A plan waits on the cloud
// for much of its time, so a CPU can serve four.
func (r *Runner) parallelism(asked int) (int, error) {
	if setting := r.env["TFRUN_PARALLELISM"]; asked == 0 && setting != "" {
		if asked, _ = strconv.Atoi(setting); asked < 1 {
			return 0, fault.Errorf("TFRUN_PARALLELISM is %q, which is not a number from 1 up", setting).Hintf("write it as in 4, or unset it")
		}
	}
	if asked > 0 {
		return asked, nil
	}
	n := min(4*runtime.GOMAXPROCS(0), mostByDefault)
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

// forEach asks the bucket about many items at once, and returns the first item's error.
func forEach[T any](items []T, work func(T) error) error {
	errs := make([]error, len(items))
	flow.Run(make([]flow.Turn, len(items)), requestsAtOnce, func(i int) { errs[i] = work(items[i]) })
	return cmp.Or(errs...)
}

// holds names what the unit cannot share with another that is running. The
// engine writes in the stack's folder, and some plans write anywhere.
func (u *unit) holds() []string {
	if u.broken == nil && u.inputs().WritesWhilePlanning {
		return []string{u.path, "/"}
	}
	return []string{u.path}
}

// runUnits runs work for each turn, with a runner whose log names the unit if
// engines may run side by side.
func (r *Runner) runUnits(doing string, units []*unit, turns []flow.Turn, engines, limit int, work func(r *Runner, i int)) {
	sideBySide := min(engines, limit) > 1
	if sideBySide {
		defer r.console.Step(fmt.Sprintf("%s up to %d units at a time", doing, min(engines, limit)), false)()
	}
	flow.Run(turns, limit, func(i int) {
		own := *r
		own.console = r.console.About(units[i].path, units[i].workspace, sideBySide)
		work(&own, i)
	})
}
