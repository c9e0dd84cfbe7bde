// Command flatten prints the API of the module in the present folder as one Go
// file, for apidiff to compare. In it, witness/anchor.Claim is Witness_anchor_Claim.
//
// apidiff looks inside a type only if the package at hand declares it. On the
// real packages it would miss a change to an internal type that an alias
// exposes, and would call the move of a type behind an alias a break.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("flatten: ")
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	module, public, err := load()
	if err != nil {
		return err
	}
	source, err := flatten(module, public)
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(source)
	return err
}

// load returns the module's path, and the packages that another module can import.
func load() (module string, public []*types.Package, err error) {
	//nolint:noctx // nothing here is ever cancelled
	list := exec.Command("go", "list", "-export", "-json=ImportPath,Name,Export,GoFiles,Module", "./...")
	list.Stderr = os.Stderr
	out, err := list.Output()
	if err != nil {
		return "", nil, fmt.Errorf("go list: %w", err)
	}

	compiled := map[string]string{}
	compiler := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(compiled[path])
	})
	for listing := json.NewDecoder(bytes.NewReader(out)); listing.More(); {
		var listed struct {
			ImportPath, Name, Export string
			GoFiles                  []string
			Module                   struct{ Path string }
		}
		if err := listing.Decode(&listed); err != nil {
			return "", nil, fmt.Errorf("read the list of packages: %w", err)
		}
		if listed.Name == "main" || len(listed.GoFiles) == 0 || isInternal(listed.ImportPath) {
			continue
		}
		compiled[listed.ImportPath] = listed.Export
		pkg, err := compiler.Import(listed.ImportPath)
		if err != nil {
			return "", nil, err
		}
		module = listed.Module.Path
		public = append(public, pkg)
	}
	return module, public, nil
}

func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }
