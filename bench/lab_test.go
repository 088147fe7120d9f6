package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"gitlab.com/tfrun/tfrun/internal/testenv"
)

const (
	bucketName = "state"
	// workspace is also the name of the branch that owns it.
	workspace = "staging"
)

// A lab is what the contenders on one repository share.
type lab struct {
	*testing.B
	network network
	bucket  bucket
	env     []string
	tfrun   string
	// tools is the folder of the real terraform and terragrunt.
	tools string
}

func newLab(b *testing.B) *lab { return newLabOn(b, onGCS) }

func newLabOn(b *testing.B, start func(*lab) bucket) *lab {
	l := &lab{B: b, tools: testenv.Tool(b, "bin")}
	var err error
	l.tfrun, err = filepath.Abs(*tfrunPath)
	l.must(err)
	l.bucket = start(l)
	l.env = slices.Concat(testenv.OfflineEnv(b), l.bucket.env, l.withoutPauses(), []string{"TF_IN_AUTOMATION=1", "TF_INPUT=0"})
	return l
}

func (l *lab) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l *lab) write(path, text string) {
	l.Helper()
	l.must(os.MkdirAll(filepath.Dir(path), 0o755))
	l.must(os.WriteFile(path, []byte(text), 0o644))
}

func (l *lab) read(path ...string) string {
	l.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	l.must(err)
	return string(data)
}

// A job is a checkout with a home of its own, as on a CI runner.
type job struct {
	*lab
	dir, home string
	// engineDir holds the program that is found as terraform.
	engineDir string
	// variables are a CI job's.
	variables []string
}

func (l *lab) newJob() *job {
	home := l.TempDir()
	j := &job{lab: l, home: home, dir: filepath.Join(home, "repo"), engineDir: l.tools}
	l.must(os.Mkdir(j.dir, 0o755))
	return j
}

// An outcome is what a command printed, and how long it took.
type outcome struct {
	stdout string
	took   time.Duration
}

// run fails unless the program exits with 0. Its output goes to files, so that
// reading it takes nothing from the program.
func (j *job) run(program string, args ...string) outcome {
	j.Helper()
	stdout, err := os.Create(filepath.Join(j.home, "stdout"))
	j.must(err)
	defer stdout.Close()
	stderr, err := os.Create(filepath.Join(j.home, "stderr"))
	j.must(err)
	defer stderr.Close()

	cmd := exec.CommandContext(j.Context(), program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = j.dir, stdout, stderr
	cmd.Env = append(slices.Concat(j.env, j.variables), "HOME="+j.home, "TMPDIR="+j.home, "PATH="+j.engineDir+":"+os.Getenv("PATH"))
	began := time.Now()
	err = cmd.Run()
	took := time.Since(began)
	if err != nil {
		j.Fatalf("%s: %v\n%s\n%s", cmd, err, tail(j.read(stdout.Name())), tail(j.read(stderr.Name())))
	}
	return outcome{j.read(stdout.Name()), took}
}

func tail(text string) string { return text[max(0, len(text)-3000):] }

// shell runs a script in which terraform has the workspace selected, at no cost.
func (j *job) shell(script string, args ...string) outcome {
	j.Helper()
	return j.run("sh", append([]string{"-ec", "export TF_WORKSPACE=" + workspace + "\n" + script, "sh"}, args...)...)
}
