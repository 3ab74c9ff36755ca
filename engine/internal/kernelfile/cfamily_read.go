package kernelfile

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/cdirective"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/sources"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/toolchain"
)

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

// borrow takes the fallback file's op and its reference. A file that has a run of
// its own and lacks the fallback's function is called through run.
func (f *File) borrow(ctx context.Context, fallback *File) error {
	spec := fallback.spec.ForFunction(f.kernelName())
	f.spec, f.reference, f.pythonReference = spec, fallback.reference, fallback.pythonReference
	// The old file's own code stands, or the new one would be compared with itself.
	spec.Tunables, spec.Library = nil, directive.Line{}
	if err := f.gather(ctx, false); err != nil {
		return err
	}
	f.borrowTunables(fallback)
	spec.Calls = slices.DeleteFunc(spec.Calls, func(call directive.Call) bool {
		parts, _ := cdirective.SplitCall(call.Text)
		return call.Setup && !f.mentions(parts.Name)
	})
	first, _ := cdirective.SplitCall(spec.Calls[0].Text)
	if !f.mentions(first.Name) && f.mentions("run") {
		spec.Calls = []directive.Call{spec.ImpliedCall("run", spec.Calls[0].Launch, spec.Calls[0].Number)}
	}
	return nil
}

// gather reads all else that the directives name. Borrowed ones may name sources that this version lacks.
func (f *File) gather(ctx context.Context, own bool) error {
	f.searchPath(ctx)
	for _, line := range f.spec.Sources {
		source, err := f.addNamed(ctx, line)
		language, known := languageOf(line.Text)
		switch {
		case err != nil && own:
			return err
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
		if plain, err = f.addNamed(ctx, line); err != nil {
			return err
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
		f.warn("%s is not in the revision of %s, so it was read from the working tree", header, f.Name)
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

func (f *File) scanned() []*csource.Unit {
	var units []*csource.Unit
	for _, file := range f.files() {
		units = append(units, file.Unit)
	}
	return units
}

// calledNames lists every name in the calls.
func (f *File) calledNames() []string {
	var names []string
	for _, call := range f.spec.Calls {
		for _, token := range csource.Tokens(call.Text) {
			names = append(names, token.Text)
		}
	}
	return names
}

// callNamed points a C-family kernel's call at the function that it is named after.
func (f *File) callNamed() error {
	var function csource.Function
	changed, err := f.spec.CallNamed(func(name string) string {
		for _, function = range f.functions() {
			if function.Name == name || function.Scope+function.Name == name {
				return function.Scope + function.Name
			}
		}
		// A macro may define it, and a library need not declare it.
		function = csource.Function{}
		if !f.spec.InSection() && (f.mentions(name) || f.spec.Library.Text != "") {
			return name
		}
		return ""
	})
	if changed && function.Name != "" {
		parts, _ := cdirective.SplitCall(f.spec.Calls[0].Text)
		f.fitCall(function, len(parts.Arguments))
	}
	return err
}
