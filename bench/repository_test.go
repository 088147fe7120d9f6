package bench

import (
	"fmt"
	"path/filepath"
)

const (
	// serviceResources is how many resources testdata/service.tf creates.
	serviceResources = 7
	lockFile         = ".terraform.lock.hcl"
	emptyState       = `{"version": 4, "serial": 1, "lineage": "00000000-0000-0000-0000-000000000000", "resources": []}`
)

// files are a stack's, by name.
type files map[string]string

// googleFiles set the Google provider up, locked to the mirror's version.
func (l *lab) googleFiles() files {
	j, provider := l.newJob(), l.read("testdata/provider.tf")
	l.write(filepath.Join(j.dir, "provider.tf"), provider)
	j.shell("terraform init")
	return files{"provider.tf": provider, lockFile: l.read(j.dir, lockFile)}
}

// A repository is the origin that contenders clone.
type repository struct {
	*job
	stacks []string
}

// newRepository commits n alike stacks, which every contender can run as they
// are, and gives each the state, unless that is "".
func (l *lab) newRepository(n int, each files, state string) *repository {
	r := &repository{job: l.newJob()}
	r.run("git", "init", "--quiet", "--initial-branch", workspace)
	r.configure("")
	for i := range n {
		stack := fmt.Sprintf("services/s%04d", i)
		r.stacks = append(r.stacks, stack)
		l.write(filepath.Join(r.dir, stack, "backend.tf"), fmt.Sprintf("terraform {\n"+l.bucket.backend+"\n}\n", stack))
		l.write(filepath.Join(r.dir, stack, "terragrunt.hcl"), "")
		for file, text := range each {
			l.write(filepath.Join(r.dir, stack, file), text)
		}
		if state != "" {
			l.bucket.putState(stack, workspace, state)
		}
	}
	r.commit("README.md", "Generated stacks.\n")
	return r
}

// configure writes tfrun.yaml, for the next commit. No row makes review workspaces.
func (r *repository) configure(settings string) {
	r.write(filepath.Join(r.dir, "tfrun.yaml"), r.bucket.config+"review: {stacks: []}\n"+settings)
}

// serviceRepository has n stacks of Google resources, none of which exists yet.
func (l *lab) serviceRepository(n int) *repository {
	each := l.googleFiles()
	each["service.tf"] = l.read("testdata/service.tf")
	return l.newRepository(n, each, emptyState)
}

func (r *repository) commit(path, text string) {
	r.write(filepath.Join(r.dir, path), text)
	// A repack in the background would race with the clones.
	r.shell(`git add --all && git -c gc.auto=0 -c maintenance.auto=false commit --quiet --message "Write $1"`, path)
}

func (r *repository) clone() *job {
	j := r.newJob()
	j.run("git", "clone", "--quiet", r.dir, ".")
	return j
}

// marker is a stack's main.tf, which needs no provider.
func marker(value string) string {
	return fmt.Sprintf("resource \"terraform_data\" \"marker\" {\n  input = %q\n}\n\noutput \"name\" {\n  value = \"marker\"\n}\n", value)
}

// appliedRepository has n stacks whose states match them, in staging and in the other workspaces.
// It also returns the folder of a stand-in engine, which finds no change in any of them.
//
// The real engine would take an hour over thousands. So it applies one stack,
// whose state all the others get, and plans the last. The stand-in repeats that plan.
func (l *lab) appliedRepository(n int, each files, others ...string) (r *repository, engineDir string) {
	each["main.tf"] = marker("applied")
	r = l.newRepository(n, each, "")
	l.bucket.putState(r.stacks[0], workspace, emptyState)
	first := r.clone()
	state := first.shell(`cd "$1"; terraform init >&2; terraform apply -auto-approve >&2; terraform state pull`, r.stacks[0]).stdout
	for _, name := range append(others, workspace) {
		for _, stack := range r.stacks {
			l.bucket.putState(stack, name, state)
		}
	}
	last := r.stacks[n-1]
	first.initialise(last)
	recorded, _ := first.record(last)
	return r, l.standIn(recorded)
}

// syncedRepository has n stacks that tfrun has found in sync.
func (l *lab) syncedRepository(n int, each files) *repository {
	r, engineDir := l.appliedRepository(n, each)
	r.planWith(engineDir, statuses{"no-changes": n})
	return r
}

func (r *repository) planWith(engineDir string, want statuses) {
	j := r.clone()
	j.engineDir = engineDir
	j.checkReport(j.run(r.tfrun, "plan", "--json").stdout, want, 0)
}
