// Go's type checker (the one behind `go vet`) over the module in the current folder, speaking the
// protocol of helper.py. Unlike `go build`, it goes on to the packages that import a broken one.
package main

import (
	"encoding/json"
	"go/ast"
	"go/build"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

var (
	positions = token.NewFileSet()
	standard  = importer.ForCompiler(positions, "source", nil)
	module    string
	parsed    = map[string]*ast.File{}
)

type request struct {
	Ask, Path, Text string
	Files           []string
}

// One check of the module, with at most one file edited.
type check struct {
	edited   map[string]*ast.File
	wanted   []string
	packages map[string]*types.Package
	errors   [][]any
}

func inModule(name string) bool { return name == module || strings.HasPrefix(name, module+"/") }

func (c *check) Import(name string) (*types.Package, error) {
	if !inModule(name) {
		return standard.Import(name)
	}
	if c.packages[name] == nil {
		c.packages[name] = c.run(name, false)
	}
	return c.packages[name], nil
}

// run checks a folder's package with its own tests, or else its external test package.
func (c *check) run(name string, external bool) *types.Package {
	folder := path.Join(".", strings.TrimPrefix(name, module))
	var names []string
	for file, tree := range parsed {
		if path.Dir(file) == folder && strings.HasSuffix(tree.Name.Name, "_test") == external {
			names = append(names, file)
		}
	}
	slices.Sort(names)
	var files []*ast.File
	wanted := false
	for _, file := range names {
		tree := c.edited[file]
		if tree == nil {
			tree = parsed[file]
		}
		files = append(files, tree)
		wanted = wanted || slices.Contains(c.wanted, file)
	}
	if external {
		name += "_test"
	}
	config := types.Config{Importer: c, Error: c.note, IgnoreFuncBodies: !wanted}
	checked, _ := config.Check(name, positions, files, nil)
	if checked != nil {
		checked.MarkComplete()
	}
	return checked
}

func (c *check) note(problem error) {
	found := problem.(types.Error)
	at := positions.PositionFor(found.Pos, false)
	point := []int{at.Line - 1, at.Column - 1}
	c.errors = append(c.errors, []any{at.Filename, point, point, found.Msg})
}

func errorsAfter(asked request) [][]any {
	c := check{map[string]*ast.File{}, asked.Files, map[string]*types.Package{}, [][]any{}}
	if asked.Path != "" {
		c.edited[asked.Path], _ = parser.ParseFile(positions, asked.Path, asked.Text, 0)
	}
	done := map[string]bool{}
	for _, file := range asked.Files {
		if name := path.Join(module, path.Dir(file)); !done[name] {
			done[name] = true
			c.Import(name)
			c.run(name, true)
		}
	}
	return c.errors
}

func needsAnotherModule(tree *ast.File) bool {
	return slices.ContainsFunc(tree.Imports, func(spec *ast.ImportSpec) bool {
		name := strings.Trim(spec.Path.Value, `"`)
		return !inModule(name) && strings.Contains(strings.Split(name, "/")[0], ".")
	})
}

func load(file string, entry fs.DirEntry, _ error) error {
	if entry.IsDir() && file != "." && (entry.Name() == "testdata" || strings.ContainsAny(entry.Name()[:1], "._")) {
		return filepath.SkipDir
	}
	if built, _ := build.Default.MatchFile(path.Split(file)); !built || path.Ext(file) != ".go" {
		return nil
	}
	tree, err := parser.ParseFile(positions, file, nil, 0)
	if err != nil {
		return nil
	}
	imported := tree.Name.Name != "main" && !strings.HasSuffix(file, "_test.go")
	if imported || !needsAnotherModule(tree) {
		parsed[file] = tree
	}
	return nil
}

func main() {
	manifest, _ := os.ReadFile("go.mod")
	module = strings.Fields(string(manifest))[1]
	build.Default.CgoEnabled = false
	filepath.WalkDir(".", load)

	requests, answers := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var asked request
		if requests.Decode(&asked) != nil {
			return
		}
		switch asked.Ask {
		case "errors":
			answers.Encode(errorsAfter(asked))
		case "files":
			answers.Encode(parsedFiles())
		case "references":
			// Go imports packages rather than names, so no use hides behind a broken import.
			answers.Encode([]any{})
		}
	}
}

func parsedFiles() (files []string) {
	for file := range parsed {
		files = append(files, file)
	}
	return files
}
