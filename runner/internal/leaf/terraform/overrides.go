package terraform

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// The engine reads each provider whole before it starts it, to check it against the lock file.
// That is a quarter of the time of a show, and needless straight after a plan has done the same.
// It leaves the check out for a provider that its CLI configuration names under dev_overrides.

// overridesWarning is what a plan says if the user has such overrides of their own.
const overridesWarning = "Provider development overrides are in effect"

// writeProviderOverrides returns a CLI configuration that leads straight to the installed providers, or "" if there is no call for one.
func (p *process) writeProviderOverrides() (string, error) {
	root := filepath.Join(p.dataDir, "providers")
	// They lie under HOST/NAMESPACE/NAME/VERSION/PLATFORM.
	installed, err := fs.Glob(os.DirFS(root), "*/*/*/*/"+p.engine.platform())
	if err != nil || len(installed) == 0 || strings.Contains(root, "${") { // the file's syntax cannot escape that
		return "", err
	}
	var config strings.Builder
	config.WriteString("provider_installation {\n  dev_overrides {\n")
	for _, folder := range installed {
		fmt.Fprintf(&config, "    %q = %q\n", path.Dir(path.Dir(folder)), filepath.Join(root, folder))
	}
	config.WriteString("  }\n}\n")
	name := filepath.Join(p.dataDir, "show.tfrc")
	return name, os.WriteFile(name, []byte(config.String()), 0o600)
}
