package terraform

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"gitlab.com/tfrun/tfrun/internal/testenv"
)

// A registry is a network mirror on loopback, which counts its downloads. It
// offers the random provider as two versions, and the local one as one.
type registry struct {
	engine   Engine
	env      map[string]string
	archives map[string][]byte

	mu      sync.Mutex
	fetched map[string]int
}

func onBothEngines(t *testing.T, test func(*testing.T, *registry)) {
	if runtime.GOOS != "linux" {
		t.Skip("SSL_CERT_FILE is how the engine comes to trust the mirror")
	}
	archives := map[string][]byte{}
	for _, name := range []string{"random", "local"} {
		programs, _ := filepath.Glob(testenv.Tool(t, "providers/registry.terraform.io/hashicorp/"+name) + "/*/*/terraform-provider-*")
		program, err := os.ReadFile(programs[0])
		check(t, err)
		var archive bytes.Buffer
		w := zip.NewWriter(&archive)
		header := &zip.FileHeader{Name: "terraform-provider-" + name, Method: zip.Store}
		header.SetMode(0o755)
		entry, err := w.CreateHeader(header)
		check(t, err)
		_, err = entry.Write(program)
		check(t, errors.Join(err, w.Close()))
		archives[name] = archive.Bytes()
	}
	for _, name := range []string{terraformName, tofuName} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := &registry{archives: archives, fetched: map[string]int{}}
			r.engine, r.env = realEngine(t, name)
			server := httptest.NewTLSServer(r)
			t.Cleanup(server.Close)
			dir := t.TempDir()
			r.env["SSL_CERT_FILE"] = write(t, dir, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
			r.env["TF_CLI_CONFIG_FILE"] = write(t, dir, "tfrc", "provider_installation {\n network_mirror {\n url = \""+server.URL+"/\"\n }\n}\n")
			test(t, r)
		})
	}
}

func (r *registry) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	name, file := path.Base(path.Dir(req.URL.Path)), path.Base(req.URL.Path)
	if version, ok := strings.CutSuffix(file, ".zip"); ok {
		if req.Method == http.MethodHead { // Terraform asks for the size first
			return
		}
		r.mu.Lock()
		r.fetched[name+" "+version]++
		r.mu.Unlock()
		_, _ = w.Write(r.archives[name])
		return
	}
	w.Header().Set("Content-Type", "application/json")
	switch {
	case file != "index.json":
		fmt.Fprintf(w, `{"archives": {%q: {"url": "%s.zip"}}}`, ownPlatform, strings.TrimSuffix(file, ".json"))
	case name == "random":
		fmt.Fprint(w, `{"versions": {"1.0.0": {}, "2.0.0": {}}}`)
	default:
		fmt.Fprint(w, `{"versions": {"1.0.0": {}}}`)
	}
}

// expect checks that these were downloaded once each since the last call, and nothing else.
func (r *registry) expect(t *testing.T, packages ...string) {
	t.Helper()
	want := map[string]int{}
	for _, name := range packages {
		want[name] = 1
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !maps.Equal(r.fetched, want) {
		t.Errorf("downloaded %v, want %v", r.fetched, want)
	}
	clear(r.fetched)
}

func (r *registry) lock(version string, hashes ...string) string {
	host := map[string]string{terraformName: "registry.terraform.io", tofuName: "registry.opentofu.org"}[r.engine.Name]
	return fmt.Sprintf("provider \"%s/hashicorp/random\" {\n version = %q\n hashes = [\"%s\"]\n}\n", host, version, strings.Join(hashes, `", "`))
}

func (r *registry) stack(t *testing.T, p *Providers, config, lock string) *Session {
	s := newSession(t, r.engine, r.env, p, config)
	if lock != "" {
		write(t, s.tf.WorkingDir(), lockFileName, lock)
	}
	return s
}

func needsRandom(constraint string) string {
	return fmt.Sprintf("terraform {\n required_providers {\n random = { version = %q }\n }\n}\nresource \"random_pet\" \"a\" {}\n", constraint)
}

func initAndPlan(t *testing.T, s *Session) error {
	if err := s.Init(t.Context(), nil, "staging", false); err != nil {
		return err
	}
	_, _, err := s.Plan(t.Context(), PlanMode{})
	return err
}

func planTogether(t *testing.T, sessions ...*Session) {
	t.Helper()
	errs := make([]error, len(sessions))
	var running sync.WaitGroup
	for i, s := range sessions {
		running.Go(func() { errs[i] = initAndPlan(t, s) })
	}
	running.Wait()
	check(t, errors.Join(errs...))
}

func lockOf(t *testing.T, s *Session) lockFile {
	lock, err := readLockFile(s.tf.WorkingDir())
	check(t, err)
	return lock
}

func TestEachProviderIsDownloadedOncePerRun(t *testing.T) {
	onBothEngines(t, func(t *testing.T, r *registry) {
		cache, config := filepath.Join(t.TempDir(), "cache"), needsRandom(">= 1.0.0")
		p := NewProviders(cache)
		cold := []*Session{r.stack(t, p, config, ""), r.stack(t, p, config, ""), r.stack(t, p, config+`data "local_file" "a" { filename = "main.tf" }`, "")}
		planTogether(t, cold...)
		r.expect(t, "random 2.0.0", "local 1.0.0")

		// The apply job has the plan and the lock file, and no cache.
		for _, planned := range cold[:2] {
			s := r.stack(t, NewProviders(t.TempDir()), config, string(lockOf(t, planned).text))
			check(t, s.Init(t.Context(), nil, "staging", false))
			check(t, os.Rename(planned.PlanFile(), s.PlanFile()))
			_, err := s.Apply(t.Context())
			check(t, err)
			r.expect(t, "random 2.0.0")
		}

		// A warm cache serves locked stacks even while another init is downloading.
		p, lock := NewProviders(cache), string(lockOf(t, cold[0]).text)
		p.turn <- struct{}{}
		locked := r.stack(t, p, config, lock)
		planTogether(t, locked, r.stack(t, p, `resource "terraform_data" "a" {}`, ""))
		r.expect(t)
		if now := string(lockOf(t, locked).text); now != lock {
			t.Errorf("the lock file became %s", now)
		}

		// Nothing vouches for a warm cache to a stack without a lock file.
		p = NewProviders(cache)
		planTogether(t, r.stack(t, p, config, ""), r.stack(t, p, config, ""))
		r.expect(t, "random 2.0.0")
	})
}

func TestUnlockedStacksGetTheNewestVersionThatFits(t *testing.T) {
	onBothEngines(t, func(t *testing.T, r *registry) {
		p := NewProviders(t.TempDir())
		for _, step := range [][2]string{{"< 2.0.0", "1.0.0"}, {">= 1.0.0", "2.0.0"}, {"~> 1.0", "1.0.0"}, {"< 2.0.0", "1.0.0"}} {
			s := r.stack(t, p, needsRandom(step[0]), "")
			check(t, s.Init(t.Context(), nil, "staging", false))
			if got := lockOf(t, s).selections; len(got) != 1 || got[0].Version != step[1] {
				t.Errorf("%s selected %v, want %s", step[0], got, step[1])
			}
		}
		r.expect(t, "random 1.0.0", "random 2.0.0")
	})
}

func TestLockFilesAreEnforced(t *testing.T) {
	onBothEngines(t, func(t *testing.T, r *registry) {
		cache, config := t.TempDir(), needsRandom(">= 1.0.0")
		refused := func(err error, why string) {
			t.Helper()
			var e *Error
			if !errors.As(err, &e) || !strings.Contains(strings.Join(strings.Fields(fmt.Sprint(e.Diagnostics)), " "), why) {
				t.Errorf("got %#v, want a refusal that says %q", err, why)
			}
		}
		// A lock file from another platform knows this one's package only by its archive.
		const otherHash = "h1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="
		foreign := r.lock("1.0.0", otherHash, fmt.Sprintf("zh:%x", sha256.Sum256(r.archives["random"])))
		p := NewProviders(cache)
		first := r.stack(t, p, config, foreign)
		planTogether(t, first, r.stack(t, p, config, foreign))
		r.expect(t, "random 1.0.0")
		lock := lockOf(t, first)

		refused(initAndPlan(t, r.stack(t, p, needsRandom("2.0.0"), string(lock.text))), "version constraints")
		refused(initAndPlan(t, r.stack(t, p, config, r.lock("1.0.0", otherHash, "zh:"+strings.Repeat("0", 64)))), "checksums")
		r.expect(t, "random 1.0.0")

		// The engine notices a package that is damaged during a run, and the next run replaces it.
		write(t, first.pkg(lock.selections[0]).in(cache), "terraform-provider-random", "damaged")
		refused(initAndPlan(t, r.stack(t, p, config, string(lock.text))), "checksums")
		planTogether(t, r.stack(t, NewProviders(cache), config, string(lock.text)))
		r.expect(t, "random 1.0.0")
	})
}
