package simulation

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"regexp"
	"slices"
	"sync"
	"testing/synctest"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/simulation/engine"
)

// A call is a job's request to the bucket, the engine or GitLab, waiting for its turn.
type call struct {
	job   *job
	name  string
	kinds []CallKind
	// mayFail is false for a mere step of the engine.
	mayFail bool
	turn    chan FaultKind
}

func (c *call) is(kind CallKind) bool { return kind == anyCall || slices.Contains(c.kinds, kind) }

// A scheduler holds the waiting calls. Only one call is let go at a time, and only once all else is still.
type scheduler struct {
	mu      sync.Mutex
	waiting []*call
}

var errUnreachable = errors.New("connection reset by peer")

// randomID matches the end of each of tfrun's random IDs, which must not decide the order of calls.
var randomID = regexp.MustCompile(`(\d)(Z-[a-z2-7]{10}|-[a-z2-7]{6})\b|[A-Z2-7]{26}`)

// lineage matches a state's, which is random if tfrun has created the state.
var lineage = regexp.MustCompile(`\blineage [0-9a-f]{8}\b`)

func withoutRandomIDs(name string) string {
	return lineage.ReplaceAllString(randomID.ReplaceAllString(name, "$1"), "lineage")
}

// do waits for the call's turn, and then lets it take effect, unless a fault strikes.
func (j *job) do(c call, effect func() error) error {
	c.job, c.turn, c.name = j, make(chan FaultKind, 1), withoutRandomIDs(c.name)
	j.world.scheduler.add(&c)
	switch <-c.turn {
	case killed:
		return engine.ErrKilled
	case callFails:
		return errUnreachable
	case replyLost:
		return cmp.Or(effect(), errUnreachable)
	}
	return effect()
}

// step is a call that only waits for its turn.
func (j *job) step(name string, kinds ...CallKind) error {
	return j.do(call{name: name, kinds: kinds}, func() error { return nil })
}

func (s *scheduler) add(c *call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.job.dead.Load() {
		c.turn <- killed
		return
	}
	s.waiting = append(s.waiting, c)
}

func (s *scheduler) release(c *call, with FaultKind) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting = slices.DeleteFunc(s.waiting, func(other *call) bool { return other == c })
	c.turn <- with
}

// releaseAlike lets go, in a row, all of the job's waiting calls that have c's name, such as a listing for each of two
// workspaces. Nothing tells those apart, so a seed could not decide which of them comes before another job's write.
func (s *scheduler) releaseAlike(c *call, with FaultKind) {
	for _, other := range s.callsOf(c.job) {
		if other.name == c.name {
			s.release(other, with)
			synctest.Wait()
		}
	}
}

// callsOf returns a job's waiting calls, in an order that does not depend on which came first.
func (s *scheduler) callsOf(j *job) []*call {
	s.mu.Lock()
	defer s.mu.Unlock()
	calls := slices.DeleteFunc(slices.Clone(s.waiting), func(c *call) bool { return c.job != j })
	slices.SortFunc(calls, func(a, b *call) int { return cmp.Compare(a.name, b.name) })
	return calls
}

func (s *scheduler) abandon(j *job) {
	for _, c := range s.callsOf(j) {
		s.release(c, killed)
	}
}

const (
	callTime = 20 * time.Millisecond
	idleTime = 500 * time.Millisecond
	// longestStep is how long jobs may run before they are taken to hang.
	longestStep = 2 * time.Hour
)

// runJobs lets the jobs that are not held run, until they have ended or the step's own one has paused.
func (w *world) runJobs(seed uint32, own *job) {
	order := newSchedule(seed, own)
	for began := time.Now(); w.model.broken == nil; {
		time.Sleep(callTime)
		synctest.Wait()
		active, ready := w.poll()
		switch {
		case len(active) == 0:
			return
		case time.Since(began) > longestStep:
			w.model.breakf(finishes, "%s is still running after %s", active[0], longestStep)
		case len(ready) == 0:
			time.Sleep(idleTime)
		default:
			c := order.next(ready, w.scheduler.callsOf)
			if !w.pauses(c) {
				w.letGo(c)
			} else if c.job == own {
				return
			}
		}
	}
}

// poll ends the jobs that have returned. Of the rest, it returns those that are not held, and those of them with a call waiting.
func (w *world) poll() (active, ready []*job) {
	for _, j := range w.running() {
		if j.returned.Load() {
			w.finish(j)
			continue
		}
		if j.heldUntil > w.steps {
			continue
		}
		active = append(active, j)
		if len(w.scheduler.callsOf(j)) > 0 {
			ready = append(ready, j)
		}
	}
	return active, ready
}

// A schedule chooses which call goes next. It mostly stays with one job, since a
// race needs one job to get far while another stands still.
type schedule struct {
	*rand.Rand
	// restless is the chance of turning to another job at any call.
	restless float64
	current  *job
}

func newSchedule(seed uint32, own *job) *schedule {
	s := &schedule{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
	s.restless = choices[float64]{0, 0, 0.03, 0.3}.pick(s.Rand)
	if s.Float64() < 0.75 {
		s.current = own
	}
	return s
}

func (s *schedule) next(ready []*job, calls func(*job) []*call) *call {
	others := slices.DeleteFunc(slices.Clone(ready), func(j *job) bool { return j == s.current })
	if len(others) == len(ready) || len(others) > 0 && s.turnsAway(calls(s.current)[0]) {
		s.current = choices[*job](others).pick(s.Rand)
	}
	return choices[*call](calls(s.current)).pick(s.Rand)
}

// turnsAway is most likely where an engine takes or drops its lock, since a real job is slow there.
func (s *schedule) turnsAway(next *call) bool {
	chance := s.restless
	if next.is(lockingEngine) {
		chance = 0.25
	}
	return s.Float64() < chance
}

// reaches counts the call, and tells whether it is the one at the point.
func (c *call) reaches(p Point, count *int) bool {
	if !c.is(p.Call) {
		return false
	}
	*count++
	return *count == p.Skip+1
}

func (w *world) pauses(c *call) bool {
	j := c.job
	if !c.reaches(j.pause, &j.pauseCalls) {
		return false
	}
	j.heldUntil = w.steps + 1 + j.hold
	w.tracef("  %s pauses before: %s", j, c.name)
	return true
}

func (w *world) letGo(c *call) {
	j := c.job
	if w.TraceCalls {
		w.tracef("      job %d: %s", j.id, c.name)
	}
	kind := j.fault.Kind
	needsRequest := kind == callFails || kind == replyLost
	if j.fault.ofEngine() || needsRequest && !c.mayFail || !c.reaches(j.fault.At, &j.faultCalls) {
		kind = ""
	}
	if kind != "" {
		w.strike(j, kind, "before: "+c.name)
	}
	switch {
	case kind == killed:
		w.kill(j)
		return
	case kind == cancelled:
		j.cancel()
		synctest.Wait()
	case j.troubled && j.fault.Kind == bucketDown && c.mayFail && !c.is(gitLabCall):
		kind = callFails
	}
	w.scheduler.releaseAlike(c, kind)
}

func (w *world) strike(j *job, kind FaultKind, where string) {
	j.troubled = true
	w.seen["fault "+string(kind)]++
	w.tracef("  %s has the fault %s, %s", j, kind, where)
}

func (f Fault) ofEngine() bool {
	return f.Kind == createsFail || f.Kind == engineDies || f.Kind == saveDenied
}
