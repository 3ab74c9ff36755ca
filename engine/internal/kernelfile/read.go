package kernelfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/problem"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/sources"
	"github.com/tensortop/tensortop/engine/internal/versionstore"
)

// File is a kernel file and all that it includes, as they were when read.
type File struct {
	// Name is as the user gave it, and Path is absolute.
	Name, Path string
	Text       string
	Language   Language

	tree *sources.Tree
	spec *directive.Spec
	// units are compiled: the file itself, then those of its source lines.
	units []*sources.File
	// forced are included ahead of each unit, by -include.
	forced []*sources.File
	// library is set for a file with a library line, even if that cannot be read.
	library *userLibrary
	// reference is the plain version of the user's own op, if there is one.
	reference *File
	// python is set for a Python file, and pythonReference for any file whose reference is in Python.
	python, pythonReference *pythonFile
	// golang is set for a Go file, and goReference if its reference is in Go too.
	golang, goReference *goFile
	// problem is set for a Python file that solves one. movedModules has the real path of each module that it puts in its folder.
	problem      *problem.Task
	movedModules map[string]string
	warnings     []string
}

// Read reads a file by its path, as "GITREV:path", or as "path@3" or "path@best". Each may end in
// "#NAME", which a file with several kernels needs; see [Kernels]. A mistake is an [*Error].
func Read(ctx context.Context, name string) (*File, error) { return ReadBorrowing(ctx, name, nil) }

// ReadBorrowing is [Read], except that a file with no directives takes those of fallback, which may be nil.
func ReadBorrowing(ctx context.Context, name string, fallback *File) (*File, error) {
	origin, path, err := sources.Locate(ctx, name)
	if err != nil {
		return nil, newError(Unreadable, err.Error(), nil)
	}
	return readEdited(ctx, name, origin, path, fallback, "")
}

// readEdited takes edited, unless it is empty, for the text of the file itself.
func readEdited(ctx context.Context, name string, origin sources.Origin, path string, fallback *File, edited string) (*File, error) {
	f := &File{Name: name, Path: path, tree: sources.NewTree(origin, filepath.Dir(path))}
	if !Recognises(path) {
		return nil, newError(Unreadable, fmt.Sprintf("%s is no kernel file; expected a name that ends in %s", name, extensionList()), []string{path})
	}
	main, err := f.tree.Add(ctx, path)
	if err != nil {
		return nil, f.fail(Unreadable, f.unreadable(f.fileName(), err))
	}
	if edited != "" {
		main.Unit = csource.Scan(edited)
	}
	f.Text, f.Language, f.units = main.Text, languageOfFile(main), []*sources.File{main}
	if fallback != nil && f.Language != fallback.Language && (f.Language.InGuest() || fallback.Language.InGuest()) {
		fallback = nil // its calls would not fit
	}
	err = f.Language.row().driver.read(ctx, f, fallback)
	if err == nil && f.spec.Library.Text != "" && f.library == nil {
		err = f.spec.Errorf(f.spec.Library.Number, "a %s file cannot have a library line; put the directives in a C header", f.Language)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, f.failReading(err)
	}
	f.warnings = slices.Concat(f.warnings, origin.Warnings)
	return f, nil
}

// borrowTunables takes the fallback's default for each tuned name that the file does not set itself. Its own
// values stand, or a change of tile would be compared with itself. It also warns that the directives are borrowed.
func (f *File) borrowTunables(fallback *File) {
	own := f.constants()
	f.spec.Tunables = nil
	for _, t := range fallback.spec.Tunables {
		if _, set := own[t.Name]; !set && (f.golang == nil || !f.golang.canSet(t.Name)) {
			f.spec.Tunables = append(f.spec.Tunables, directive.Tunable{Name: t.Name, Values: t.Values[:1], Line: t.Line})
		}
	}
	f.warn("%s has no directives, so it takes those of %s", f.Name, fallback.Name)
}

// fail gives an error a kind, unless it has one, and the files to watch.
func (f *File) fail(kind Kind, err error) *Error {
	mistake := newError(kind, err.Error(), f.Dependencies())
	if known, ok := errors.AsType[*Error](err); ok {
		mistake.Kind, mistake.Suggestion = known.Kind, known.Suggestion
	}
	return mistake
}

// addNamed reads the file that a directive names.
func (f *File) addNamed(ctx context.Context, line directive.Line) (*sources.File, error) {
	file, err := f.tree.Add(ctx, line.Text)
	if err != nil {
		return nil, f.spec.Errorf(line.Number, "%w", f.unreadable(line.Text, err))
	}
	return file, nil
}

func (f *File) unreadable(name string, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist) && f.tree.Origin.InGit():
		return fmt.Errorf("cannot read %s: the revision has no such file; was it committed?", name)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("cannot read %s: there is no such file", name)
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause // without the path again
	}
	return fmt.Errorf("cannot read %s: %w", name, err)
}

// Dependencies lists the absolute paths of the file and of all that it needs, whether they exist or not.
func (f *File) Dependencies() []string {
	if f.library != nil {
		return append(f.tree.Paths(), f.library.Paths...)
	}
	return f.tree.Paths()
}

// Sources lists the file itself, then its sources, reference and headers.
func (f *File) Sources() (all []versionstore.Source) {
	for _, file := range f.tree.Files {
		all = append(all, versionstore.Source{Path: file.Path, Text: file.Text})
	}
	return all
}

func (f *File) warn(format string, args ...any) {
	f.warnings = append(f.warnings, fmt.Sprintf(format, args...))
}

// warnAt names a line of the directives.
func (f *File) warnAt(line int, format string, args ...any) {
	f.warn("%v", f.spec.Errorf(line, format, args...))
}
