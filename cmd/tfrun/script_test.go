package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"gitlab.com/tfrun/tfrun/internal/testenv"
	"gitlab.com/tfrun/tfrun/internal/testenv/servers"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"tfrun": main})
}

// TestStories runs each story in testdata/script on both engines.
// testdata/README.md describes the commands that they use.
func TestStories(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{"terraform", "tofu"} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			runStories(t, "testdata/script", engine)
		})
	}
}

// TestStoriesOnce runs the stories in which the engine plays no part.
func TestStoriesOnce(t *testing.T) {
	t.Parallel()
	runStories(t, "testdata/script/once", "terraform")
}

const bucket = "acme-tfstate"

// A world is one story's GitLab, bucket and repositories.
type world struct {
	gitlab *testenv.GitLab
	gcs    *testenv.GCS
	sts    *testenv.STS
	// These are nil until the story asks for them.
	aws      *servers.AWS
	postgres *servers.Postgres
	t        testing.TB
	// onS3 is set while a story that was written for gcs runs on s3.
	onS3 bool
	// project is the checkout of tfrun itself.
	project       string
	defaultBranch string

	requests  map[int]testenv.MergeRequest
	pipelines map[string]*pipeline
	latest    *pipeline
	jobs      int
	// ciVariables are those of the current job.
	ciVariables []string
}

type worldKey struct{}

func runStories(t *testing.T, dir, engine string) { testscript.Run(t, storyParams(t, dir, engine)) }

func storyParams(t *testing.T, dir, engine string) testscript.Params {
	project, offline := testenv.Root(t), testenv.OfflineEnv(t)
	tools := filepath.Dir(testenv.Tool(t, "bin/"+engine))
	return testscript.Params{
		Dir:                 dir,
		RequireExplicitExec: true,
		RequireUniqueNames:  true,
		Setup: func(env *testscript.Env) error {
			gcs, err := testenv.NewGCS(bucket, "other-tfstate")
			if err != nil {
				return err
			}
			w := &world{
				gitlab: testenv.NewGitLab(), gcs: gcs, sts: testenv.NewSTS(), project: project, t: env.T().(testing.TB),
				requests: map[int]testenv.MergeRequest{}, pipelines: map[string]*pipeline{},
			}
			env.Values[worldKey{}] = w
			env.Defer(gcs.Close)
			env.Defer(w.sts.Close)
			env.Defer(w.gitlab.Close)
			env.Defer(func() {
				if ran := w.gitlab.QuickActions(); len(ran) > 0 {
					t.Errorf("a note ran quick actions: %q", ran)
				}
			})
			env.Vars = slices.Concat(env.Vars, offline, gcs.Env(), w.sts.Env())
			env.Setenv("PATH", tools+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1")
			env.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(env.WorkDir))
			env.Setenv("NO_COLOR", "1")
			env.Setenv("ENGINE", engine)
			env.Setenv("GITLAB_API", w.gitlab.APIURL)
			env.Setenv("TRACE", filepath.Join(env.WorkDir, "trace"))
			if engine != "terraform" {
				env.Setenv("TFRUN_ENGINE", engine)
			}
			return os.WriteFile(env.Getenv("TRACE"), nil, 0o644)
		},
		Condition: func(name string) (bool, error) {
			if name != "tofu" && name != "s3" {
				return false, errors.New("unknown condition")
			}
			return name == engine, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"origin": command((*world).origin), "branch": command((*world).branch), "push": command((*world).push),
			"mr": command((*world).openRequest), "merge": command((*world).merge), "approve": command((*world).approve),
			"pipeline": command((*world).startPipeline), "job": command((*world).startJob), "laptop": command((*world).laptop),
			"note": command((*world).note), "comment": command((*world).comment),
			"gcs": command((*world).storage), "fault": command((*world).fault), "requests": command((*world).listRequests),
			"server": command((*world).startServer), "s3": command((*world).s3), "dynamodb": command((*world).dynamoDB),
			"psql": command((*world).psql), "gitlab-state": command((*world).managedState),
			"exits": command((*world).exits), "replace": command((*world).replace), "trace": command((*world).trace),
			"plain": command((*world).plain), "await": command((*world).await), "tree": command((*world).tree),
			"deployed": command((*world).deployed), "replays": command((*world).replays),
			"https": command((*world).serveHTTPS), "accepted": command((*world).checkPipeline), "guide": command(followGuide),
			"ended": command((*world).endJob), "close": command((*world).closeRequest), "protect": command((*world).protect), "issues": command((*world).listIssues),
		},
	}
}

func command(run func(*world, *testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		run(ts.Value(worldKey{}).(*world), ts, args)
	}
}

func atoi(ts *testscript.TestScript, text string) int {
	n, err := strconv.Atoi(text)
	ts.Check(err)
	return n
}

func (*world) exits(ts *testscript.TestScript, args []string) {
	code := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if want := atoi(ts, args[0]); code != want {
		ts.Fatalf("exit code %d, want %d", code, want)
	}
}

func (*world) replace(ts *testscript.TestScript, args []string) {
	text := ts.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		ts.Fatalf("%s does not contain %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, args[1], args[2])), 0o644))
}

func (*world) trace(ts *testscript.TestScript, want []string) {
	file := ts.Getenv("TRACE")
	if got := strings.Fields(ts.ReadFile(file)); strings.Join(got, " ") != strings.Join(want, " ") {
		ts.Fatalf("the provisioners ran %q, want %q", got, want)
	}
	ts.Check(os.Truncate(file, 0))
}

func (*world) await(ts *testscript.TestScript, args []string) {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if data, err := os.ReadFile(ts.MkAbs(args[0])); err == nil && strings.Contains(string(data), args[1]) {
			return
		}
	}
	ts.Fatalf("%s never held %q", args[0], args[1])
}

// tree prints the files in a folder, or in a zip and the zips within it.
func (*world) tree(ts *testscript.TestScript, args []string) {
	if filepath.Ext(args[0]) == ".zip" {
		printFile(ts, args[0], []byte(ts.ReadFile(args[0])))
		return
	}
	printTree(ts, os.DirFS(ts.MkAbs(args[0])))
}

func printTree(ts *testscript.TestScript, files fs.FS) {
	ts.Check(fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, path)
		printFile(ts, entry.Name(), data)
		return err
	}))
}

func printFile(ts *testscript.TestScript, name string, data []byte) {
	fmt.Fprintf(ts.Stdout(), "== %s\n", name)
	if archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data))); err == nil {
		printTree(ts, archive)
		return
	}
	fmt.Fprintf(ts.Stdout(), "%s\n", data)
}
