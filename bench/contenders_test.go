package bench

import (
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"
)

func cores() string { return strconv.Itoa(runtime.GOMAXPROCS(0)) }

// tfrunPlan must leave its units as wanted, with a saved plan of a service for each that has changes.
func (r *repository) tfrunPlan(want statuses) *contender {
	return &contender{name: "tfrun", turn: func() time.Duration {
		j := r.clone()
		took := j.run(r.tfrun, "plan").took
		j.checkReport(j.read(j.dir, reportFile), want, want["changes"]*serviceResources)
		return took
	}}
}

// terragrunt must leave so many saved plans, and the JSON of each. It gets no
// provider cache server, since the mirror leaves nothing to download.
func (r *repository) terragrunt(name string, plans int, args ...string) *contender {
	return &contender{name: name, turn: func() time.Duration {
		j := r.clone()
		out := filepath.Join(j.home, "plans")
		took := j.shell(`export TG_TELEMETRY_TRACE_EXPORTER=none TG_TELEMETRY_METRIC_EXPORTER=none
			exec "$@" -- plan`,
			append([]string{
				filepath.Join(r.tools, "terragrunt"), "run", "--all", "--non-interactive", "--no-tips", "--tf-path", "terraform",
				"--out-dir", out, "--json-out-dir", out,
			}, args...)...).took
		j.checkPlanFiles(out, "tfplan.tfplan", plans)
		j.checkPlanJSON(out, plans)
		return took
	}}
}

// terragruntFilter plans only what the last commit touched.
func (r *repository) terragruntFilter(plans int) *contender {
	return r.terragrunt("Terragrunt's git filter", plans, "--filter", "[HEAD~1...HEAD]")
}

// loop does what a hand-written job does, one stack after another.
func (r *repository) loop(name string, stacks ...string) *contender {
	return &contender{name: name, turn: func() time.Duration {
		j := r.clone()
		took := j.shell(`for stack; do (
			cd "$stack"; terraform init; terraform plan -out=tfplan; terraform show -json tfplan >tfplan.json
		); done`, stacks...).took
		j.checkPlanFiles(j.dir, "tfplan", len(stacks))
		j.checkPlanJSON(j.dir, len(stacks))
		return took
	}}
}

// floor only plans, a stack per core, in folders that are already initialised.
func (r *repository) floor(name string) *contender {
	j := r.clone()
	j.initialise(r.stacks...)
	return &contender{name: name, turn: func() time.Duration {
		j.shell("rm -f services/*/tfplan")
		took := j.shell(`printf '%s\n' services/* | xargs -P "$1" -I STACK terraform -chdir=STACK plan -out=tfplan`, cores()).took
		j.checkPlanFiles(j.dir, "tfplan", len(r.stacks))
		return took
	}}
}

// printing runs a program that changes nothing, and must print the wanted text.
func (j *job) printing(name, want, program string, args ...string) *contender {
	return &contender{name: name, turn: func() time.Duration {
		out := j.run(program, args...)
		if !strings.Contains(out.stdout, want) {
			j.Fatalf("%s printed %q, without %q", name, tail(out.stdout), want)
		}
		return out.took
	}}
}
