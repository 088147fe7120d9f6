package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gitlab.com/tfrun/tfrun/internal/testenv"
)

const (
	released = `package lib

type Server struct {
	URL   string
	Limit *limit
	token string
}

type limit struct{ Max int }

func (*Server) Close() {}

func Start() *Server { return nil }

const Port = 1
`
	wrapper = `package lib

import "example.com/m/internal/moved"

type Server = moved.Renamed

func Start() *Server { return nil }

const Port = 1
`
	moved = `package moved

type Renamed struct {
	URL   string
	Limit *Bound
	Added int
}

type Bound struct{ Max int }

func (*Renamed) Close() {}
`
)

// apiOf returns apidiff's argument for the package lib of a module with these files.
func apiOf(t *testing.T, files map[string]string) string {
	module := t.TempDir()
	files["go.mod"] = "module example.com/m\n\ngo 1.26\n"
	for name, text := range files {
		path := filepath.Join(module, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	api := filepath.Join(t.TempDir(), "api.go")
	if err := writeAPI(module, "lib", api); err != nil {
		t.Fatal(err)
	}
	return "file=" + api
}

func TestApidiffSeesThroughAliases(t *testing.T) {
	before := apiOf(t, map[string]string{"lib/lib.go": released})
	for _, c := range []struct{ remove, want string }{
		{"", ""},
		{"const Port = 1", "- Port: removed"},
		{"URL   string", "- Server.URL: removed"},
		{"func (*Renamed) Close() {}", "- (*Server).Close: removed"},
		{"Max int", "- lib_limit.Max: removed"},
	} {
		after := apiOf(t, map[string]string{
			"lib/lib.go":              strings.Replace(wrapper, c.remove, "", 1),
			"internal/moved/moved.go": strings.Replace(moved, c.remove, "", 1),
		})
		out, err := exec.CommandContext(t.Context(), testenv.Tool(t, "bin/apidiff"), "-incompatible", before, after).CombinedOutput()
		if got := strings.TrimSpace(string(out)); err != nil || got != c.want {
			t.Errorf("without %q: got %q, %v; want %q", c.remove, got, err, c.want)
		}
	}
}
