// Package suites names lists of cases: the built-in ones, and the user's own
// in TOML files. Start with [Library.Resolve].
package suites

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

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

// Suite is a named list. Each entry is a case, another suite, a suite's file or a kernel file.
type Suite struct {
	Name, Description string
	Entries           []string
}

// Item is one thing to measure: a case of a built-in op, or else a kernel file.
type Item struct {
	Case tensor.Case
	// File is absolute, or relative to the working folder.
	File string
}

func (i Item) String() string {
	if i.File != "" {
		return i.File
	}
	return i.Case.String()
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
		if !reserved(stem(file)) && !slices.Contains(names, strings.ToLower(stem(file))) {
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
// in order, each once. A suite may be given a type, as in "llm:bf16".
// Kernel files are left out; [Library.Items] has them.
func (l Library) Resolve(entries ...string) ([]tensor.Case, error) {
	cases, _, err := l.ResolveAs(nil, entries...)
	return cases, err
}

// ResolveAs is [Library.Resolve], but gives each of the types to whatever is
// written without one. An op is left out of a type that it lacks, and the notes
// say so. It is an error if nothing is left of an op that is named, or of all the entries.
func (l Library) ResolveAs(dtypes []tensor.DType, entries ...string) (cases []tensor.Case, notes []string, err error) {
	items, notes, err := l.Items(dtypes, entries...)
	var files []string
	for _, item := range items {
		if item.File != "" {
			files = append(files, item.File)
		} else {
			cases = append(cases, item.Case)
		}
	}
	if err == nil && len(files) > 0 && len(cases) == 0 {
		err = fmt.Errorf("%s has only kernel files; give it to tensortop run or check", strings.Join(entries, " "))
	}
	if len(files) > 0 {
		notes = append(notes, "left out, being kernel files, which run and check take: "+strings.Join(files, ", "))
	}
	return cases, notes, err
}

// Items is [Library.ResolveAs], with the kernel files that suite files list. Those keep their own types.
func (l Library) Items(dtypes []tensor.DType, entries ...string) (items []Item, notes []string, err error) {
	r := resolver{Library: l, seen: map[string]bool{}, lacking: map[tensor.DType][]string{}, finished: map[fileInTypes]bool{}}
	err = r.addAll(entries, scope{dtypes: dtypes})
	for _, dtype := range slices.Sorted(maps.Keys(r.lacking)) {
		notes = append(notes, fmt.Sprintf("left out, having no %s form: %s", dtype, strings.Join(r.lacking[dtype], ", ")))
	}
	if err == nil && len(r.items) == 0 && len(notes) > 0 {
		err = fmt.Errorf("every op is %s (tensortop ops lists their types)", strings.Join(notes, "; "))
	}
	return r.items, notes, err
}

// Lookup returns one of [Library.Names], with its entries written out as cases and kernel files.
func (l Library) Lookup(name string) (Suite, error) {
	items, _, err := l.Items(nil, name)
	suite := Suite{Name: name}
	for _, item := range items {
		suite.Entries = append(suite.Entries, item.String())
	}
	described, _ := builtin(name)
	if file, found := l.file(name); found {
		described, _ = read(file) // Resolve has returned any error
	}
	suite.Description = described.Description
	return suite, err
}

// file finds the user's suite of that name. One with a reserved name needs its path.
func (l Library) file(name string) (path string, found bool) {
	for _, file := range l.files() {
		if strings.EqualFold(stem(file), name) && !reserved(name) {
			return file, true
		}
	}
	return "", false
}
