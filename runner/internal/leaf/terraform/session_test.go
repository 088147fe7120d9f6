package terraform

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/internal/testenv"
)

func write(t testing.TB, dir, name, text string) string {
	t.Helper()
	check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700))
	return filepath.Join(dir, name)
}

func realEngine(t testing.TB, name string) (Engine, map[string]string) {
	env := map[string]string{"HOME": t.TempDir(), "PATH": testenv.Tool(t, "bin") + ":" + os.Getenv("PATH")}
	for _, setting := range testenv.OfflineEnv(t) {
		name, value, _ := strings.Cut(setting, "=")
		env[name] = value
	}
	engine, err := (&Finder{Env: env}).Find(t.Context(), Need{Name: name})
	check(t, err)
	return engine, env
}

func newSession(t testing.TB, engine Engine, env map[string]string, p *Providers, config string) *Session {
	dir := t.TempDir()
	write(t, dir, "main.tf", config)
	s, err := NewSession(engine, Options{Dir: dir, DataDir: t.TempDir(), Env: env, Providers: p, Watch: func(Event) {}})
	check(t, err)
	return s
}

func TestPlanningANewWorkspaceStartsEachCommandOnce(t *testing.T) {
	engine, env := realEngine(t, terraformName)
	env["GOGC"] = "50"
	log := filepath.Join(t.TempDir(), "log")
	engine.Path = write(t, t.TempDir(), "terraform", fmt.Sprintf("#!/bin/sh\necho $1 $GOGC >>%q\nexec %q \"$@\"\n", log, engine.Path))
	s := newSession(t, engine, env, NewProviders(t.TempDir()), `output "where" { value = terraform.workspace }`)
	check(t, s.Init(t.Context(), nil, "staging"))
	_, _, err := s.Plan(t.Context(), PlanMode{})
	check(t, err)
	raw, err := s.Show(t.Context())
	check(t, err)
	if !json.Valid(raw) || !strings.Contains(string(raw), `"after":"staging"`) {
		t.Errorf("the plan is not of the workspace: %s", raw)
	}
	if ran, _ := os.ReadFile(log); string(ran) != "version 50\ninit 50\nplan 50\nshow 50\n" {
		t.Errorf("ran %q", ran)
	}

	if _, err := s.show(t.Context(), int64(len(raw)-1)); !strings.Contains(fault.Hint(err), "split the stack") {
		t.Errorf("beyond the limit, got %v", err)
	}
}

func TestUnfinishedChangesOfALargeApply(t *testing.T) {
	var text []byte
	for _, kind := range []string{"apply_start", "apply_complete"} {
		for i := range 50_000 {
			if kind == "apply_start" || i%20_000 != 9 {
				text = fmt.Appendf(text, `{"type":%q,"hook":{"resource":{"addr":"a.b[%d]"}}}`+"\n", kind, i)
			}
		}
	}
	s := &stream{watch: func(Event) {}}
	for piece := range slices.Chunk(text, 1000) {
		_, err := s.Write(piece)
		check(t, err)
	}
	if got, want := s.output().Unfinished, []string{"a.b[9]", "a.b[20009]", "a.b[40009]"}; !slices.Equal(got, want) {
		t.Errorf("unfinished are %v, want %v", got, want)
	}
}

func TestOnlyAShowAfterAPlanLeavesTheProvidersUnchecked(t *testing.T) {
	for _, name := range []string{terraformName, tofuName} {
		engine, env := realEngine(t, name)
		s := newSession(t, engine, env, NewProviders(t.TempDir()), `resource "random_password" "db" { length = 20 }`)
		check(t, s.Init(t.Context(), nil, "staging"))
		_, _, err := s.Plan(t.Context(), PlanMode{})
		check(t, err)
		quick, err := s.Show(t.Context())
		check(t, err)
		s.providersChecked = false
		if plain, err := s.Show(t.Context()); err != nil || !bytes.Equal(quick, plain) {
			t.Errorf("%s shows\n%s\nand with the check (%v)\n%s", name, quick, err, plain)
		}

		lock, err := os.ReadFile(filepath.Join(s.dir, ".terraform.lock.hcl"))
		check(t, err)
		write(t, s.dir, ".terraform.lock.hcl", regexp.MustCompile(`h1:[^"]+`).ReplaceAllString(string(lock), "h1:"+strings.Repeat("A", 43)+"="))
		if _, err := s.Show(t.Context()); err == nil {
			t.Errorf("%s showed a plan with a provider that nothing had checked", name)
		}
		s.providersChecked = true
		if _, err := s.Show(t.Context()); err != nil {
			t.Errorf("%s checked the provider a second time: %v", name, err)
		}
	}
}
