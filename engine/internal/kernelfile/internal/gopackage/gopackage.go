// Package gopackage finds the files that belong with a Go kernel, and has the user's Go build them
// as they were read, through an overlay. Start with [Read], then [Package.Build].
package gopackage

import (
	"context"
	"errors"
	"fmt"
	"go/build"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/gosource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/sources"
)

// extensions are those of the files that Go builds, or refuses to, when they lie in a package's folder.
var extensions = slices.Concat([]string{".go", ".s", ".h"}, cgoExtensions)

var cgoExtensions = []string{".c", ".cc", ".cpp", ".cxx", ".m", ".S", ".sx", ".f", ".F", ".for", ".f90", ".swig", ".swigcxx"}

// File is a source file. Go is nil unless it is in Go.
type File struct {
	Path, Name, Text string
	Go               *gosource.File
	// Built says that its name and its constraints suit this machine, as far as this program can tell.
	Built bool
}

// Package is a kernel's package, with what it uses of local modules.
type Package struct {
	// Files are the package's, the kernel's own first. Others are go.mod, go.sum, go.work and the imported packages'.
	Files, Others []*File
	// Folders are those whose files were read.
	Folders  []string
	Warnings []string

	tree  *sources.Tree
	flags flags
	// root is the folder of the kernel's module, which comes first in modules. With no go.mod, lone is set.
	root    string
	modules []localModule
	lone    bool
	// sums are the paths of go.sum and go.work.sum, which may not exist.
	sums []string
}

// Read adds to the tree all that belongs with a kernel. Entries are the functions that the user has named, and flagLine is the flags directive's.
func Read(ctx context.Context, tree *sources.Tree, kernel *sources.File, entries, flagLine []string) (*Package, error) {
	p := &Package{tree: tree, flags: parseFlags(flagLine), Folders: []string{filepath.Dir(kernel.Path)}}
	p.findModule(ctx)
	own := p.scan(kernel.Path, kernel.Text)
	own.Name, p.Files = kernel.Name, []*File{own}
	siblings, err := p.peek(ctx, p.Folders[0])
	if err != nil {
		return nil, err
	}
	p.choose(siblings, entries)
	if err := p.add(ctx, p.Files[1:]); err != nil {
		return nil, err
	}
	p.readImports(ctx)
	return p, ctx.Err()
}

func (p *Package) scan(path, text string) *File {
	f := &File{Path: path, Text: text}
	if filepath.Ext(path) == ".go" || len(p.Files) == 0 {
		f.Go = gosource.Scan(filepath.Base(path), text)
	}
	machine := build.Default
	machine.BuildTags, machine.OpenFile = p.flags.tags(), func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }
	f.Built, _ = machine.MatchFile(filepath.Split(path)) // a malformed constraint is for Go to report
	return f
}

// peek reads a folder's files without adding them to the tree, in which they would be watched and stored.
func (p *Package) peek(ctx context.Context, folder string) (files []*File, err error) {
	for _, name := range p.tree.Origin.List(ctx, folder) {
		path := filepath.Join(folder, name)
		if !isSource(name) || path == p.Files[0].Path {
			continue
		}
		text, err := p.tree.Origin.Read(ctx, path)
		if info, missing := os.Stat(path); err != nil && missing == nil && info.Mode().IsRegular() {
			return nil, fmt.Errorf("cannot read %s: %w", path, err)
		}
		if err == nil {
			files = append(files, p.scan(path, text))
		}
	}
	return files, nil
}

// isSource reports whether Go would look at a file of that name when it builds a package.
func isSource(name string) bool {
	return slices.Contains(extensions, filepath.Ext(name)) && !strings.HasSuffix(name, "_test.go") && name[0] != '.' && name[0] != '_'
}

// add takes the text that the tree has, which is what a stored version will have.
func (p *Package) add(ctx context.Context, files []*File) error {
	for _, f := range files {
		added, err := p.tree.Add(ctx, f.Path)
		if err != nil {
			return fmt.Errorf("cannot read %s: %w", f.Path, err)
		}
		if added.Text != f.Text {
			*f = *p.scan(f.Path, added.Text)
		}
		f.Name = added.Name
	}
	return nil
}

// readImports follows imports into the other packages of local modules. One that cannot be read whole is left to Go.
func (p *Package) readImports(ctx context.Context) {
	tried := slices.Clone(p.Folders)
	for queue := slices.Clone(p.Files); len(queue) > 0 && !p.lone; queue = queue[1:] {
		if queue[0].Go == nil {
			continue
		}
		for _, imported := range queue[0].Go.Imports() {
			folder := p.folderOf(imported)
			if folder == "" || slices.Contains(tried, folder) {
				continue
			}
			tried = append(tried, folder)
			files, err := p.peek(ctx, folder)
			if files = withoutStrayC(files); err == nil {
				err = p.add(ctx, files)
			}
			if err != nil {
				p.Warnings = append(p.Warnings, imported+" is too large to read, so it is built as it is on disk, and is not watched")
			} else if len(files) > 0 {
				p.Folders, p.Others, queue = append(p.Folders, folder), append(p.Others, files...), append(queue, files...)
			} else if len(sources.Origin{}.List(ctx, folder)) > 0 && p.tree.Origin.InGit() {
				p.Warnings = append(p.Warnings, imported+" is not in the revision, so it is built from the working tree")
			}
		}
	}
}

// choose takes the package's files. A folder often holds several versions of one kernel, which Go would refuse
// together. So a file that stands by itself is taken only if the others need it, and it repeats none of their names.
func (p *Package) choose(siblings []*File, entries []string) {
	own := p.Files[0].Go
	var separate, foreign []*File
	for _, f := range siblings {
		switch {
		case f.Go == nil:
			foreign = append(foreign, f)
		case f.Go.Package != own.Package && f.Go.Package != "" || f.Go.Unignore() != nil:
		case p.standsAlone(f, entries):
			separate = append(separate, f)
		default:
			p.Files = append(p.Files, f)
		}
	}
	for {
		i := slices.IndexFunc(separate, func(f *File) bool { return p.needs(f, entries) && !p.clashes(f) })
		if i < 0 {
			break
		}
		p.Files, separate = append(p.Files, separate[i]), slices.Delete(separate, i, i+1)
	}
	p.Files = withoutStrayC(slices.Concat(p.Files, slices.DeleteFunc(foreign, p.isOthersAssembly)))
}

func (p *Package) standsAlone(f *File, entries []string) bool {
	own := p.Files[0].Go
	_, err := f.Go.Directives(f.Path)
	repeats := func(name string) bool { return f.Built && f.Go.Declared[name] && own.Declared[name] }
	return !errors.Is(err, directive.ErrNone) || own.Unignore() != nil || slices.ContainsFunc(append([]string{"main", "Run", "run"}, entries...), repeats) ||
		p.lone && (f.Go.Package == "" || p.clashes(f))
}

// Go lists the package's Go files that are built here.
func (p *Package) Go() (files []*gosource.File) {
	for i, f := range p.Files {
		if f.Go != nil && (f.Built || i == 0) {
			files = append(files, f.Go)
		}
	}
	return files
}

// Declares reports whether the package has that name.
func (p *Package) Declares(name string) bool {
	return slices.ContainsFunc(p.Go(), func(f *gosource.File) bool { return f.Declared[name] })
}

// Mentions reports whether the package's code has that name.
func (p *Package) Mentions(name string) bool {
	return slices.ContainsFunc(p.Go(), func(f *gosource.File) bool { return f.Mentions(name) })
}

func (p *Package) clashes(f *File) bool {
	for name := range f.Go.Declared {
		if f.Built && p.Declares(name) {
			return true
		}
	}
	return false
}

func (p *Package) needs(f *File, entries []string) bool {
	for name := range f.Go.Declared {
		receiver, method, isMethod := strings.Cut(name, ".")
		if isMethod && p.Declares(receiver) && p.Mentions(method) || p.Mentions(name) && name != "main" || slices.Contains(entries, name) {
			return true
		}
	}
	return false
}

// isOthersAssembly reports whether a file has the body of a function that this package has in Go, or only of ones that it lacks.
func (p *Package) isOthersAssembly(f *File) bool {
	var defined, wanted bool
	for _, name := range gosource.AssemblyFunctions(f.Text) {
		bodiless := slices.ContainsFunc(p.Go(), func(f *gosource.File) bool { return f.Bodiless[name] })
		if f.Built && p.Declares(name) && !bodiless {
			return true
		}
		defined, wanted = true, wanted || p.Declares(name)
	}
	return defined && !wanted && (p.lone || p.Files[0].Go.Unignore() != nil)
}

// withoutStrayC leaves out the C files of a package that does not use cgo, such as a kernel to compare with.
func withoutStrayC(files []*File) []*File {
	usesCgo := slices.ContainsFunc(files, func(f *File) bool { return f.Go != nil && slices.Contains(f.Go.Imports(), "C") })
	hasAssembly := slices.ContainsFunc(files, func(f *File) bool { return filepath.Ext(f.Path) == ".s" })
	return slices.DeleteFunc(files, func(f *File) bool {
		return !usesCgo && (slices.Contains(cgoExtensions, filepath.Ext(f.Path)) || filepath.Ext(f.Path) == ".h" && !hasAssembly)
	})
}

// Concurrent reports whether the kernel may start goroutines: it is seen to, or it uses code that was not read.
func (p *Package) Concurrent() bool {
	unread := func(imported string) bool {
		first, _, _ := strings.Cut(imported, "/")
		wasRead := slices.Contains(p.Folders, p.folderOf(imported))
		return strings.Contains(first, ".") && !wasRead && !strings.HasPrefix(imported, "golang.org/x/sys/")
	}
	return slices.ContainsFunc(slices.Concat(p.Files, p.Others), func(f *File) bool {
		return f.Go != nil && (f.Go.StartsGoroutines || slices.ContainsFunc(f.Go.Imports(), unread))
	})
}

// Whole reports whether all of the user's that goes into the program was read. Embedded files and cgo's headers are not.
func (p *Package) Whole() bool {
	return len(p.Warnings) == 0 && !slices.ContainsFunc(slices.Concat(p.Files, p.Others), func(f *File) bool {
		return f.Go != nil && (slices.Contains(f.Go.Imports(), "embed") || slices.Contains(f.Go.Imports(), "C"))
	})
}

// Names gives each file's name by the path that a traceback has for it, and that path for the kernel's own.
func (p *Package) Names() (names map[string]string, own string) {
	names = map[string]string{}
	for _, f := range slices.Concat(p.Files, p.Others) {
		names[p.importPath(f.Path)] = f.Name
	}
	return names, p.importPath(p.Files[0].Path)
}
