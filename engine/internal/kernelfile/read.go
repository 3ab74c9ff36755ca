package kernelfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/cdirective"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/problem"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/sources"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/toolchain"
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
	return readFrom(ctx, name, origin, path, fallback)
}

func readFrom(ctx context.Context, name string, origin sources.Origin, path string, fallback *File) (*File, error) {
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

func (c *cFamily) read(ctx context.Context, f, fallback *File) (err error) {
	main := f.units[0].Unit
	f.spec, err = cdirective.Parse(f.Name, main)
	if c.declarations != nil {
		f.respell(c.declarations(f.Text))
	}
	switch {
	case errors.Is(err, directive.ErrNone) && c.declarations != nil:
		err = &Error{Kind: NoDirectives, Message: fmt.Sprintf("%s has no directives. Say what it computes and where your build puts it, as in\n%s", f.fileName(), c.usualDirectives())}
	case errors.Is(err, directive.ErrNone) && fallback != nil:
		err = f.borrow(ctx, fallback)
	case errors.Is(err, directive.ErrNone):
		err = f.suggestDirectives(ctx)
	case err == nil:
		f.spec.Flags, f.warnings = toolchain.Join(f.spec.Flags), f.spec.Warnings
		err = f.gather(ctx, true)
	}
	if err == nil {
		err = f.callNamed()
	}
	if err == nil {
		err = f.readLibrary(ctx)
	}
	if err != nil {
		return err
	}
	return f.validate()
}

// fail gives an error a kind, unless it has one, and the files to watch.
func (f *File) fail(kind Kind, err error) *Error {
	mistake := newError(kind, err.Error(), f.Dependencies())
	if known, ok := errors.AsType[*Error](err); ok {
		mistake.Kind, mistake.Suggestion = known.Kind, known.Suggestion
	}
	return mistake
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

// borrow takes the fallback file's op and its reference. A file that has a run of
// its own and lacks the fallback's function is called through run.
func (f *File) borrow(ctx context.Context, fallback *File) error {
	spec := fallback.spec.ForFunction(f.kernelName())
	f.spec, f.reference, f.pythonReference = spec, fallback.reference, fallback.pythonReference
	// The old file's own values and code stand, or the new one would be compared with itself.
	spec.Tunables, spec.Library = nil, directive.Line{}
	if err := f.gather(ctx, false); err != nil {
		return err
	}
	own := f.constants()
	for _, t := range fallback.spec.Tunables {
		if _, set := own[t.Name]; !set {
			spec.Tunables = append(spec.Tunables, directive.Tunable{Name: t.Name, Values: t.Values[:1], Line: t.Line})
		}
	}
	spec.Calls = slices.DeleteFunc(spec.Calls, func(call directive.Call) bool {
		parts, _ := cdirective.SplitCall(call.Text)
		return call.Setup && !f.mentions(parts.Name)
	})
	first, _ := cdirective.SplitCall(spec.Calls[0].Text)
	if !f.mentions(first.Name) && f.mentions("run") {
		spec.Calls = []directive.Call{spec.ImpliedCall("run", spec.Calls[0].Launch, spec.Calls[0].Number)}
	}
	f.warnings = append(f.warnings, fmt.Sprintf("%s has no directives, so it takes those of %s", f.Name, fallback.Name))
	return nil
}

// gather reads all else that the directives name. Borrowed ones may name sources that this version lacks.
func (f *File) gather(ctx context.Context, own bool) error {
	f.searchPath(ctx)
	for _, line := range f.spec.Sources {
		source, err := f.tree.Add(ctx, line.Text)
		language, known := languageOf(line.Text)
		switch {
		case err != nil && own:
			return f.spec.Errorf(line.Number, "%w", f.unreadable(line.Text, err))
		case err != nil || !known || slices.Contains(f.units, source):
		case isHeader(line.Text) && f.Language.API() == "":
		case !slices.Contains(f.Language.c().sourceLanguages, language):
			return f.spec.Errorf(line.Number, "%s cannot be built with a %s file", line.Text, filepath.Ext(f.Path))
		default:
			f.units = append(f.units, source)
		}
	}
	var plain *sources.File
	language, _ := languageOf(f.spec.ReferenceFile.Text)
	if line := f.spec.ReferenceFile; own && line.Text != "" && language != Python {
		var err error
		if language != C && language != CPP {
			return f.spec.Errorf(line.Number, "a reference is a .c, .cpp or .py file, or a call such as plain(%s)", strings.Join(f.spec.Arguments().Names(), ", "))
		}
		if plain, err = f.tree.Add(ctx, line.Text); err != nil {
			return f.spec.Errorf(line.Number, "%w", f.unreadable(line.Text, err))
		}
	}
	if err := f.followIncludes(ctx, plain); err != nil {
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	// A source that another one includes would be defined twice.
	f.units = slices.DeleteFunc(slices.Clone(f.units), func(u *sources.File) bool {
		return u != f.units[0] && slices.Contains(sources.Closure(f.units[0]), u)
	})
	for _, header := range f.tree.Borrowed {
		f.warnings = append(f.warnings, fmt.Sprintf("%s is not in the revision of %s, so it was read from the working tree", header, f.Name))
	}
	if own && language == Python {
		return f.readPythonReference(ctx)
	}
	if own {
		f.reference = f.referenceIn(plain)
	}
	return nil
}

// searchPath finds where the user's own headers may be. An absolute -I holds someone else's.
func (f *File) searchPath(ctx context.Context) {
	if target, err := filepath.EvalSymlinks(f.Path); err == nil && filepath.Dir(target) != f.tree.Dir {
		beside, _ := filepath.Rel(f.tree.Dir, filepath.Dir(target))
		f.spec.Flags = append([]string{"-I" + beside}, f.spec.Flags...)
	}
	for _, flag := range f.spec.Flags {
		if dir, ok := includeDir(flag); ok && (!filepath.IsAbs(dir) || strings.HasPrefix(dir+string(filepath.Separator), f.tree.Dir+string(filepath.Separator))) {
			f.tree.Search = append(f.tree.Search, f.tree.Abs(dir))
		}
		if path, ok := strings.CutPrefix(flag, "-include"); ok {
			if header, err := f.tree.Add(ctx, path); err == nil {
				f.forced = append(f.forced, header)
			}
		}
	}
}

func includeDir(flag string) (dir string, ok bool) {
	for _, prefix := range []string{"-I", "-iquote", "-isystem"} {
		if dir, ok = strings.CutPrefix(flag, prefix); ok {
			break
		}
	}
	return dir, ok
}

// Dependencies lists the absolute paths of the file and of all that it needs, whether they exist or not.
func (f *File) Dependencies() []string {
	if f.library != nil {
		return append(f.tree.Paths(), f.library.Paths...)
	}
	return f.tree.Paths()
}

// Fingerprint is equal for two readings in which no file's text differs.
func (f *File) Fingerprint() string {
	if f.library != nil {
		return f.libraryFingerprint()
	}
	return sources.Fingerprint(f.tree.Files)
}

// Source is the text of one file that was read.
type Source struct {
	// Name is relative to the kernel file's folder, and Path is absolute.
	Name, Path, Text string
}

// Sources lists the file itself, then its sources, reference and headers.
func (f *File) Sources() []Source {
	var all []Source
	for _, file := range f.tree.Files {
		all = append(all, Source{file.Name, file.Path, file.Text})
	}
	return all
}

// files lists the units and their headers.
func (f *File) files() []*sources.File { return sources.Closure(slices.Concat(f.units, f.forced)...) }

func (f *File) mentions(words ...string) bool {
	return slices.ContainsFunc(f.files(), func(file *sources.File) bool { return file.Mentions(words...) })
}

func (f *File) functions() []csource.Function {
	var all []csource.Function
	for _, file := range f.files() {
		all = append(all, file.Functions()...)
	}
	return all
}

// function finds a function by name, if the scanner can see it.
func (f *File) function(name string) (csource.Function, bool) {
	all := f.functions()
	if i := slices.IndexFunc(all, func(function csource.Function) bool { return function.Name == name }); i >= 0 {
		return all[i], true
	}
	return csource.Function{}, false
}
