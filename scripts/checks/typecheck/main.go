// Typecheck reports what would keep gavel from compiling for another system, without cgo.
// It takes seconds, where a build compiles every dependency again and takes minutes.
//
// Usage: typecheck GOOS GOARCH
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// listed is a package, as go list prints it.
type listed struct {
	ImportPath, Dir string
	GoFiles         []string
	ImportMap       map[string]string
}

var (
	positions = token.NewFileSet()
	checked   = map[string]*types.Package{"unsafe": types.Unsafe}
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: typecheck GOOS GOARCH")
	}
	system, architecture := os.Args[1], os.Args[2]
	list := exec.Command("go", "list", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap", "gavel/cmd/gavel")
	list.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+architecture)
	list.Stderr = os.Stderr
	output, err := list.Output()
	if err != nil {
		log.Fatal(err)
	}
	// A package is listed after those that it imports.
	for packages := json.NewDecoder(bytes.NewReader(output)); packages.More(); {
		var p listed
		if err := packages.Decode(&p); err != nil {
			log.Fatal(err)
		}
		if err := p.check(architecture); err != nil {
			log.Fatalf("for %s/%s: %v", system, architecture, err)
		}
	}
}

func (p listed) check(architecture string) (err error) {
	if checked[p.ImportPath] != nil {
		return nil
	}
	files := make([]*ast.File, len(p.GoFiles))
	for i, name := range p.GoFiles {
		files[i], err = parser.ParseFile(positions, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
	}
	isOurs := strings.HasPrefix(p.ImportPath, "gavel/")
	config := types.Config{Importer: p, IgnoreFuncBodies: !isOurs, Sizes: types.SizesFor("gc", architecture)}
	checked[p.ImportPath], err = config.Check(p.ImportPath, positions, files, nil)
	return err
}

// Import finds what p imports under a path.
func (p listed) Import(path string) (*types.Package, error) {
	if vendored, mapped := p.ImportMap[path]; mapped {
		path = vendored
	}
	if checked[path] == nil {
		return nil, fmt.Errorf("%s is not listed", path)
	}
	return checked[path], nil
}
