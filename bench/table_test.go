package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

const noTarget = 0

type line struct {
	work, tfrun, peer, ratio, target, verdict string
}

// A table keeps the lines of one kind of work together.
type table struct {
	lines []line
}

func (t *table) add(l line) {
	at := len(t.lines)
	for i, other := range t.lines {
		if other.work == l.work {
			at = i + 1
		}
	}
	t.lines = slices.Insert(t.lines, at, l)
}

// compare adds tfrun's time as a multiple of its peer's, which should be at most limit.
func (t *table) compare(work string, tfrun, peer *contender, limit float64) {
	ratio := float64(tfrun.median()) / float64(peer.median())
	t.add(line{work: work, tfrun: tfrun.figure(), peer: peer.name + ": " + peer.figure(), ratio: fmt.Sprintf("%.3g", ratio)}.atMost(ratio, limit))
}

// inRoundTrips adds tfrun's time as a multiple of the network's latency.
func (t *table) inRoundTrips(work string, tfrun *contender, limit float64) {
	ratio := float64(tfrun.median()) / float64(roundTrip)
	t.add(line{work: work, tfrun: tfrun.figure(), peer: "one round trip", ratio: fmt.Sprintf("%.3g", ratio)}.atMost(ratio, limit))
}

// atMost gives the line its target and its verdict.
func (l line) atMost(figure, limit float64) line {
	if limit != noTarget {
		l.target, l.verdict = fmt.Sprintf("at most %g", limit), verdict(figure <= limit)
	}
	return l
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "**missed**"
}

func (t *table) markdown() string {
	var out strings.Builder
	out.WriteString("| Work | tfrun | Against | Ratio | Target | Result |\n|---|---|---|---|---|---|\n")
	for _, l := range t.lines {
		fmt.Fprintf(&out, "| %s | %s | %s | %s | %s | %s |\n", l.work, l.tfrun, l.peer, l.ratio, l.target, l.verdict)
	}
	return out.String()
}

// conditions names the hardware and the versions.
func conditions(l *lab) string {
	j := l.newJob()
	firstLine := func(program string, args ...string) string {
		first, _, _ := strings.Cut(j.run(program, args...).stdout, "\n")
		return first
	}
	hardware := []string{fmt.Sprintf("%s/%s, %d cores", runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0))}
	for _, fact := range [][2]string{{"/proc/cpuinfo", `model name\s*: (.*)`}, {"/proc/meminfo", `MemTotal:\s*(.*)`}} {
		text, _ := os.ReadFile(fact[0]) // only Linux has them
		if found := regexp.MustCompile(fact[1]).FindSubmatch(text); found != nil {
			hardware = append(hardware, string(found[1]))
		}
	}
	terragrunt := firstLine(filepath.Join(l.tools, "terragrunt"), "--version")
	// conda-forge's build calls itself "latest", but its package knows better.
	if records, _ := filepath.Glob(filepath.Join(l.tools, "../packages/terragrunt/conda-meta/terragrunt-*.json")); len(records) == 1 {
		terragrunt = "Terragrunt " + strings.Split(filepath.Base(records[0]), "-")[1]
	}
	provider := regexp.MustCompile(`version\s*= "(.*)"`).FindStringSubmatch(l.googleFiles()[lockFile])[1]
	return fmt.Sprintf("Medians of %d on %s.\n%s; %s; %s; Google provider %s.\n", *rounds, strings.Join(hardware, ", "),
		firstLine(l.tfrun, "version"), firstLine(filepath.Join(l.tools, "terraform"), "version"), terragrunt, provider)
}
