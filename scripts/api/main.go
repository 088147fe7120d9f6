// Command api writes the exported API of Go packages as source files without bodies,
// for scripts/check-api.sh to compare with apidiff.
//
//	go run ./scripts/api MODULE_FOLDER OUTPUT_FOLDER PACKAGE...
//
// apidiff cannot be given the packages themselves. It knows a type of another
// package only by its path, so it objects when a type moves behind an alias,
// and does not notice when such a type loses a field. In the files written
// here, each of the module's types that a caller can reach is declared in place.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/tools/go/packages"
)

func main() {
	if len(os.Args) < 4 {
		fmt.Fprintln(os.Stderr, "usage: api MODULE_FOLDER OUTPUT_FOLDER PACKAGE...")
		os.Exit(2)
	}
	for _, name := range os.Args[3:] {
		if err := writeAPI(os.Args[1], name, filepath.Join(os.Args[2], name, "api.go")); err != nil {
			fmt.Fprintf(os.Stderr, "api: %s: %v\n", name, err)
			os.Exit(1)
		}
	}
}

// writeAPI writes the API of the package in the module's folder called name.
func writeAPI(moduleDir, name, file string) error {
	config := &packages.Config{Dir: moduleDir, Mode: packages.NeedName | packages.NeedTypes | packages.NeedModule}
	loaded, err := packages.Load(config, "./"+name)
	if err != nil {
		return err
	}
	if packages.PrintErrors(loaded) > 0 {
		return errors.New("it does not compile")
	}
	source, err := declarations(loaded[0].Types, loaded[0].Module.Path)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file, source, 0o644)
}
