package ci

import (
	"cmp"
	"strconv"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// StopTime returns when to start stopping, so that the engine has saved and the
// artifacts are uploaded before GitLab kills the job. It is zero outside CI.
func StopTime(env map[string]string) (time.Time, error) {
	seconds, _ := strconv.Atoi(env["CI_JOB_TIMEOUT"]) // none means no limit
	timeout := time.Duration(seconds) * time.Second
	setting := cmp.Or(env["TFRUN_STOP_MARGIN"], min(5*time.Minute, timeout/4).String())
	margin, err := time.ParseDuration(setting)
	if err != nil || margin < 0 {
		return time.Time{}, fault.Errorf("TFRUN_STOP_MARGIN is %q, which is not a length of time", setting).Hintf("write it as in 10m")
	}
	if timeout <= 0 {
		return time.Time{}, nil
	}
	started, err := time.Parse(time.RFC3339, env["CI_JOB_STARTED_AT"])
	if err != nil {
		started = time.Now()
	}
	return started.Add(timeout - margin), nil
}
