package kernelfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/cdirective"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/prebuilt"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/sources"
	"github.com/tensortop/tensortop/engine/internal/versionstore"
	"github.com/tensortop/tensortop/internal/text"
)

// userLibrary is the library of a file's library line.
type userLibrary struct {
	*prebuilt.Library
	// name is as it is written, and functions are those that it exports.
	name      string
	functions []string
	// fromFile says that the kernel file is one of its sources, so a save means nothing until the user's build has run.
	fromFile bool
}

// readLibrary takes the library that the directives name, if any, and makes sure that it can be called.
func (f *File) readLibrary(ctx context.Context) error {
	line := f.spec.Library
	switch {
	case line.Text == "" && f.Language.c().declarations != nil:
		return fmt.Errorf("%s needs a line that names the library that your build makes of it, as in\n    // tensortop: library %s", f.fileName(), f.Language.c().usualLibrary)
	case line.Text == "":
		return nil
	case f.onDevice():
		return f.spec.Errorf(line.Number, "a library is called through a host function, and cannot be launched; remove the grid and block lines, or this one")
	case f.tree.Origin.InGit():
		return &Error{Kind: Unreadable, Message: fmt.Sprintf("cannot read %s: its code is in %s, which tensortop cannot build from a revision. "+
			"Build that revision in a folder of its own (git worktree add) and name the file there, or name a version that watch stored, such as %s@best",
			f.Name, line.Text, filepath.Base(f.Path))}
	}
	request := prebuilt.Request{Path: f.tree.Abs(line.Text), From: f.tree.Dir}
	if f.tree.Origin.IsStored() {
		request.Stored = func(path string) (string, error) { return f.tree.Origin.Read(ctx, path) }
	}
	library, err := prebuilt.Read(ctx, request)
	f.library = &userLibrary{Library: library, name: line.Text}
	if err != nil {
		return f.unusableLibrary(err)
	}
	f.library.functions = library.Files[0].Functions()
	f.library.fromFile = f.Language.c().declarations != nil || len(f.exportedBodies()) > 0
	for _, call := range f.spec.Calls {
		if err := f.findInLibrary(call); err != nil {
			return err
		}
	}
	f.shareLibraryWithReference()
	f.warnOfStaleLibrary()
	return f.validateLibraryTunables()
}

func (f *File) unusableLibrary(err error) error {
	kind := Compile
	switch {
	case errors.Is(err, fs.ErrNotExist) && f.tree.Origin.IsStored():
		err = errors.New("it was not there when this version was stored")
	case errors.Is(err, fs.ErrNotExist):
		kind, err = NoLibrary, errors.New("there is no such file; build it first. The path is relative to the kernel file")
	case errors.Is(err, prebuilt.ErrBusy):
		kind = BusyLibrary
	}
	return &Error{Kind: kind, Message: f.spec.Errorf(f.spec.Library.Number, "cannot use %s: %v", f.library.name, err).Error()}
}

func (l *userLibrary) exports(name string) bool {
	return slices.ContainsFunc(l.functions, func(function string) bool { return function == name || strings.HasSuffix(function, "::"+name) })
}

// mostExports is how many of a library's functions a message lists.
const mostExports = 20

// listExports puts the one that is nearest to a wanted name first.
func (l *userLibrary) listExports(wanted string) string {
	names := slices.Clone(l.functions)
	if len(names) == 0 {
		return "It exports no function."
	}
	if i := slices.Index(names, text.Suggest(wanted, names)); i > 0 {
		names = slices.Concat(names[i:i+1], names[:i], names[i+1:])
	}
	if len(names) > mostExports {
		return fmt.Sprintf("It exports %s and %d more.", strings.Join(names[:mostExports], ", "), len(names)-mostExports)
	}
	return "It exports " + strings.Join(names, ", ") + "."
}

// findInLibrary leaves alone a function or a macro of the file's own, which may call the library in turn.
func (f *File) findInLibrary(call directive.Call) error {
	parts, _ := cdirective.SplitCall(call.Text)
	name, l, c := parts.Name, f.library, f.Language.c()
	refuse := func(format string, args ...any) error {
		return &Error{Kind: Signature, Message: f.spec.Errorf(max(call.Number, f.spec.Library.Number), format, args...).Error()}
	}
	isMacro := slices.ContainsFunc(f.files(), func(file *sources.File) bool { return len(file.Lines("define", name)) > 0 })
	mayBeDeclared := f.mentions(name) || slices.ContainsFunc(f.files(), (*sources.File).Incomplete)
	switch {
	case isMacro || f.hasBody(name):
		return nil
	case !l.exports(name):
		return refuse("%s has no function called %s. %s\nName one on a call line, or export it: %s", l.name, name, l.listExports(name), c.howToExport)
	case !slices.Contains(l.Files[0].Exports, name) && (f.Language != CPP && f.Language != CUDA || !mayBeDeclared):
		return refuse(`%s exports %s as a C++ function; mark it extern "C", or declare it in a .hpp file with these directives`, l.name, name)
	case mayBeDeclared:
		return nil
	case c.declarations != nil && f.tree.Files[0].Mentions(name):
		return refuse("cannot tell how to call %s; give it only pointers and plain numbers, or declare it in a C header with these directives", name)
	case !call.Implied:
		return refuse("%s is not declared in %s, so the types of its arguments are not known; put the directives in a file that declares it", name, f.fileName())
	}
	f.declareImplied(name)
	return nil
}

func (f *File) hasBody(name string) bool {
	return slices.ContainsFunc(f.functions(), func(function csource.Function) bool { return function.Name == name && function.Defined })
}

// declareImplied declares a function that is called with the op's arguments.
func (f *File) declareImplied(name string) {
	arguments := f.spec.Arguments()
	types := slices.Concat(slices.Repeat([]string{"void *"}, len(arguments.Operands)), slices.Repeat([]string{"int"}, len(arguments.Sizes)))
	if arguments.Seeded {
		types = append(types, "unsigned")
	}
	f.respell(fmt.Sprintf("%s\n\n#ifdef __cplusplus\nextern \"C\"\n#endif\nvoid %s(%s);\n", f.units[0].Text, name, strings.Join(types, ", ")))
	f.warn("%s is not declared in %s, so it is taken to be %s", name, f.fileName(), strings.Replace(f.expectedSignature(), "run", name, 1))
}

// respell gives the compiler another text for the file itself. The tree keeps what was read.
func (f *File) respell(text string) {
	unit := *f.units[0]
	unit.Unit = csource.Scan(text)
	f.units = append([]*sources.File{&unit}, f.units[1:]...)
}

// exportedBodies returns the edits that leave only the declaration of each called function that the library has too.
func (f *File) exportedBodies() map[*sources.File][]csource.Edit {
	edits, called := map[*sources.File][]csource.Edit{}, f.calledNames()
	for _, file := range f.files() {
		for _, d := range file.Declarations() {
			function := d.Function
			if function != nil && function.Defined && function.Template == nil && !function.Inline && !lex.Has(d.Head, "static") &&
				slices.Contains(called, function.Name) && slices.Contains(f.library.functions, function.Scope+function.Name) {
				edits[file] = append(edits[file], csource.Replace(d.Tokens[len(d.Head):], ";"))
			}
		}
	}
	return edits
}

// shareLibraryWithReference links a reference that only the library defines.
func (f *File) shareLibraryWithReference() {
	parts, isCall := cdirective.SplitCall(f.spec.ReferenceCall.Text)
	if isCall && f.reference != nil && !f.hasBody(parts.Name) {
		f.reference.library = f.library
	}
}

func (f *File) warnOfStaleLibrary() {
	info, err := os.Stat(f.Path)
	if built := f.library.Files[0].Modified; err == nil && f.library.fromFile && !built.IsZero() && info.ModTime().After(built) {
		f.warn("%s was saved after %s was built; rebuild it if the code has changed", f.fileName(), f.library.name)
	}
}

// validateLibraryTunables refuses a name that could change only the library's own code.
func (f *File) validateLibraryTunables() error {
	for _, t := range f.spec.Tunables {
		inOwnCode := !f.library.fromFile && slices.ContainsFunc(f.files(), func(file *sources.File) bool { return lex.Has(file.Code, t.Name) })
		if !inOwnCode && !slices.Contains(f.calledNames(), t.Name) {
			return f.spec.Errorf(t.Line, "%s cannot be tuned, since %s is already built; pass it to the function on a call line, or remove this line", t.Name, f.library.name)
		}
	}
	return nil
}

// HasLibrary reports whether the file's code is in a library that the user's own build makes.
func (f *File) HasLibrary() bool { return f.library != nil }

// Libraries lists what to store beside [File.Sources] for the version to be built again. Their text is binary.
func (f *File) Libraries() (all []versionstore.Source) {
	if f.library == nil {
		return nil
	}
	for _, file := range f.library.Files {
		all = append(all, versionstore.Source{Path: file.Path, Text: file.Stored()})
	}
	return all
}

// besideLibrary returns those of the files whose code is not the library's.
func (f *File) besideLibrary(files []*sources.File) []*sources.File {
	own := sources.Closure(f.units[0])
	return slices.DeleteFunc(slices.Clone(files), func(file *sources.File) bool {
		return f.library.fromFile && slices.ContainsFunc(own, func(other *sources.File) bool { return other.Path == file.Path })
	})
}
