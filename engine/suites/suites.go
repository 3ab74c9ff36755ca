// Package suites names lists of cases: the built-in ones, and the user's own
// in TOML files. Start with [Library.Resolve].
package suites

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
)

// Default is the suite that is measured when none is named.
const Default = "paths"

const (
	extension = ".toml"
	// Limits far above real use.
	maxCases   = 4096
	maxNesting = 16
)

// Suite is a named list. Each entry is a case, another suite, or a suite's file.
type Suite struct {
	Name, Description string
	Entries           []string
}

// Builtin returns the suites that every installation has.
func Builtin() []Suite {
	paths := []string{"matmul:64", "matmul:256", "matmul:512", "matmul:1024"}
	for _, op := range []string{"relu", "sigmoid", "gelu"} {
		paths = append(paths, op+":1e3", op+":1e4", op+":1e5", op+":1e6")
	}
	reduce := []string{"reduce-argmin-0", "reduce-argmin-1", "reduce-argmin-2", "reduce-sum-0", "reduce-sum-1", "reduce-sum-2", "reduce-sum-full"}
	random := []string{"rand-uniform", "rand-normal"}
	all := slices.Concat(paths, reduce, random)
	for _, op := range tensor.Ops() {
		if !slices.ContainsFunc(all, func(entry string) bool { return strings.HasPrefix(entry+":", op.Name+":") }) {
			all = append(all, op.Name)
		}
	}
	return []Suite{
		{Default, "matmul, relu, sigmoid and gelu at four sizes each", paths},
		{"reduce", "argmin and sum along each axis, and the full sum", reduce},
		{"random", "uniform and normal numbers", random},
		{"all", "the three above, and every other op at its default shape", all},
	}
}

// Library is the built-in suites and the files in one folder.
type Library struct {
	// Dir holds the user's suites, each as NAME.toml. It need not exist.
	Dir string
}

// Names lists the built-in suites, then the user's.
func (l Library) Names() []string {
	var names []string
	for _, suite := range Builtin() {
		names = append(names, suite.Name)
	}
	for _, file := range l.files() {
		// An op or a built-in suite hides a file of its name, which then needs its path.
		if _, err := tensor.LookupOp(stem(file)); err != nil && !slices.Contains(names, strings.ToLower(stem(file))) {
			names = append(names, stem(file))
		}
	}
	return names
}

func (l Library) files() []string {
	entries, _ := os.ReadDir(l.Dir) // no folder, no suites
	var files []string
	for _, entry := range entries {
		if isFile(entry.Name()) && !strings.HasPrefix(entry.Name(), ".") {
			files = append(files, filepath.Join(l.Dir, entry.Name()))
		}
	}
	return files
}

func isFile(entry string) bool { return strings.EqualFold(filepath.Ext(entry), extension) }

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// Resolve turns cases, suites' names and paths that end in .toml into cases,
// in order, each once.
func (l Library) Resolve(entries ...string) ([]tensor.Case, error) {
	r := resolver{Library: l, seen: map[string]bool{}, finished: map[string]bool{}}
	err := r.addAll(entries, "")
	return r.cases, err
}

// Lookup returns one of [Library.Names], with its entries written out as cases.
func (l Library) Lookup(name string) (Suite, error) {
	cases, err := l.Resolve(name)
	suite := Suite{Name: name}
	for _, c := range cases {
		suite.Entries = append(suite.Entries, c.String())
	}
	if i := slices.IndexFunc(Builtin(), func(s Suite) bool { return s.Name == name }); i >= 0 {
		suite.Description = Builtin()[i].Description
	} else if file, found := l.file(name); found && err == nil {
		written, _ := read(file) // it has just been read
		suite.Description = written.Description
	}
	return suite, err
}

func (l Library) file(name string) (path string, found bool) {
	for _, file := range l.files() {
		if strings.EqualFold(stem(file), name) {
			return file, true
		}
	}
	return "", false
}

type resolver struct {
	Library
	cases []tensor.Case
	seen  map[string]bool
	// open is the files being read, outermost first; finished, those that need not be read again.
	open     []string
	finished map[string]bool
}

// addAll takes paths as relative to dir.
func (r *resolver) addAll(entries []string, dir string) error {
	for _, entry := range entries {
		if err := r.add(strings.TrimSpace(entry), dir); err != nil {
			return err
		}
	}
	return nil
}

func (r *resolver) add(entry, dir string) error {
	if isFile(entry) {
		if !filepath.IsAbs(entry) {
			entry = filepath.Join(dir, entry)
		}
		return r.addFile(entry)
	}
	c, err := tensor.ParseCase(entry)
	if err == nil {
		return r.addCase(c)
	}
	for _, suite := range Builtin() {
		if strings.EqualFold(suite.Name, entry) {
			return r.addAll(suite.Entries, "")
		}
	}
	if file, found := r.file(entry); found {
		return r.addFile(file)
	}
	return r.explain(entry, err)
}

func (r *resolver) addCase(c tensor.Case) error {
	if r.seen[c.String()] {
		return nil
	}
	if len(r.cases) == maxCases {
		return fmt.Errorf("there are over %d cases; split them into several runs", maxCases)
	}
	r.seen[c.String()], r.cases = true, append(r.cases, c)
	return nil
}

func (r *resolver) addFile(path string) error {
	path = filepath.Clean(path)
	switch {
	case r.finished[path]:
		return nil
	case slices.Contains(r.open, path):
		return fmt.Errorf("%s includes itself", path)
	case len(r.open) == maxNesting:
		return fmt.Errorf("suites nest over %d deep", maxNesting)
	}
	suite, err := read(path)
	if err == nil {
		r.open = append(r.open, path)
		err = r.addAll(suite.Entries, filepath.Dir(path))
		r.open, r.finished[path] = r.open[:len(r.open)-1], true
	}
	if err != nil {
		return fmt.Errorf("suite %s: %w", path, err)
	}
	return nil
}

// explain offers a suite's name where that is nearer than any op's.
func (r *resolver) explain(entry string, asCase error) error {
	name, _, hasShape := strings.Cut(entry, ":")
	if _, err := tensor.LookupOp(name); err == nil {
		return asCase
	}
	names := r.Names()
	if hasShape && slices.Contains(names, strings.ToLower(name)) {
		return fmt.Errorf("%s is a suite, and takes no shape; give an op, as in reduce-sum-0:512x512 (tensortop ops lists them)", name)
	}
	if !hasShape && filepath.Ext(entry) != "" {
		return fmt.Errorf("%q is no case, suite or .toml file; a kernel file goes on the command line", text.Clip(entry))
	}
	all := slices.Clone(names)
	for _, op := range tensor.Ops() {
		all = append(all, op.Name)
	}
	if nearest := text.Suggest(name, all); !hasShape && slices.Contains(names, nearest) {
		return fmt.Errorf("unknown op or suite %q; did you mean %s? (tensortop ops lists them)", text.Clip(name), nearest)
	}
	return asCase
}
