package kernelfile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/gopackage"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/gosource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/sources"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/starter"
	"github.com/tensortop/tensortop/tensor"
)

// goDriver runs a file in a guest that the user's Go builds. This file reads it, golang_entry.go
// writes its calls, and golang_build.go builds and opens it.
type goDriver struct{}

// goRun is the function that is called unless a call line names another.
const goRun = "Run"

// goFile is a Go package, and the calls to make in it.
type goFile struct {
	*gopackage.Package
	// spec has the calls, and names the file that they are written in.
	spec *directive.Spec
}

func (goDriver) starter(op *tensor.Op, shape tensor.Shape, dtype tensor.DType) (string, error) {
	return starter.WriteGo(starter.Request{Op: op, Shape: shape, DType: dtype})
}

func (goDriver) read(ctx context.Context, f, fallback *File) (err error) {
	own := gosource.Scan(f.fileName(), f.Text)
	f.spec, err = own.Directives(f.Name)
	switch {
	case errors.Is(err, directive.ErrNone) && fallback != nil:
		return f.borrowGo(ctx, fallback)
	case errors.Is(err, directive.ErrNone):
		return f.suggestGo(own)
	case err != nil:
		return err
	case strings.HasSuffix(f.Path, "_test.go"):
		return &Error{Kind: Unreadable, Message: f.Name + " is a test file, which go build leaves out; move the kernel to another"}
	case strings.EqualFold(filepath.Ext(f.Path), ".go") && filepath.Ext(f.Path) != ".go":
		return &Error{Kind: Unreadable, Message: "go build leaves " + f.Name + " out; end its name with .go, in lower case"}
	}
	f.warnings = f.spec.Warnings
	f.golang, err = f.readGo(ctx, f.units[0], f.spec)
	if err != nil {
		return err
	}
	if err := f.callNamedInGo(); err != nil {
		return err
	}
	if err := f.readGoReference(ctx); err != nil {
		return err
	}
	return f.validateGo()
}

// readGo has an implied call go to run, in a package that has that and no Run.
func (f *File) readGo(ctx context.Context, main *sources.File, spec *directive.Spec) (*goFile, error) {
	entries := []string{f.kernelName()}
	for _, line := range append(slices.Clone(spec.Calls), directive.Call{Line: spec.ReferenceCall}) {
		if call, ok := gosource.ParseCall(line.Text); ok && !line.Implied {
			entries = append(entries, call.Name)
		}
	}
	p, err := gopackage.Read(ctx, f.tree, main, entries, spec.Flags)
	if err != nil {
		return nil, &Error{Kind: Compile, Message: fmt.Sprintf("%s: %v", f.Name, err)}
	}
	f.warnings = append(f.warnings, p.Warnings...)
	own := p.Files[0].Go
	if call := spec.Calls[0]; call.Implied && strings.HasPrefix(call.Text, "run(") && (own.Declared[goRun] || !own.Declared["run"]) {
		spec.Calls = append([]directive.Call{spec.ImpliedCall(goRun, call.Launch, call.Number)}, spec.Setups()...)
	}
	return &goFile{p, spec}, nil
}

// readGoReference takes a function of the kernel's package, or a file in Go, C or Python.
func (f *File) readGoReference(ctx context.Context) error {
	spec, line := *f.spec, f.spec.ReferenceFile
	language, _ := languageOf(line.Text)
	switch {
	case spec.ReferenceCall.Text != "":
		spec.Calls = []directive.Call{{Line: spec.ReferenceCall}}
		f.goReference = &goFile{f.golang.Package, &spec}
		return nil
	case line.Text == "":
		return nil
	case language == Python:
		return f.readPythonReference(ctx)
	case !slices.Contains([]Language{Go, C, CPP}, language):
		return spec.Errorf(line.Number, "a reference is a .go, .c, .cpp or .py file, or a call such as plain(%s)", strings.Join(spec.Arguments().Names(), ", "))
	}
	plain, err := f.addNamed(ctx, line)
	if err != nil {
		return err
	}
	if language != Go {
		f.reference = f.referenceIn(plain)
		f.reference.spec.Flags = nil // they are Go's
		return f.tree.Follow(ctx)
	}
	scanned := gosource.Scan(plain.Name, plain.Text)
	spec.File, spec.Calls = plain.Name, scanned.Calls()
	if spec.Calls == nil {
		name := goRun
		functions := slices.DeleteFunc(scanned.Functions(), func(function gosource.Function) bool {
			return len(function.Parameters) != len(spec.Arguments().Names())
		})
		if len(functions) == 1 {
			name = functions[0].Name
		}
		spec.Calls = []directive.Call{spec.ImpliedCall(name, directive.Launch{}, 1)}
	}
	f.goReference, err = f.readGo(ctx, plain, &spec)
	return err
}

// borrowGo is [File.borrow] for Go.
func (f *File) borrowGo(ctx context.Context, fallback *File) (err error) {
	spec := fallback.spec.ForFunction(f.kernelName())
	f.spec, f.goReference, f.reference, f.pythonReference = spec, fallback.goReference, fallback.reference, fallback.pythonReference
	f.golang, err = f.readGo(ctx, f.units[0], f.spec)
	if err != nil {
		return err
	}
	f.borrowTunables(fallback)
	spec.Calls = slices.DeleteFunc(spec.Calls, func(line directive.Call) bool {
		call, _ := gosource.ParseCall(line.Text)
		return line.Setup && call.Name != "" && !f.golang.Declares(call.Name)
	})
	if first, _ := gosource.ParseCall(spec.Calls[0].Text); first.Name != "" && !f.golang.Declares(first.Name) && f.golang.Declares(goRun) {
		spec.Calls = []directive.Call{spec.ImpliedCall(goRun, directive.Launch{}, spec.Calls[0].Number)}
	}
	return f.callNamedInGo()
}

func (f *File) validateGo() error {
	for _, line := range append(slices.Clone(f.spec.Sources), f.spec.Library) {
		if line.Text != "" {
			return f.spec.Errorf(line.Number, "a Go file is built with its package, and with what that imports; remove this line")
		}
	}
	if len(f.spec.Undefs) > 0 {
		return f.spec.Errorf(f.spec.Undefs[0].Number, "undef removes a macro, and Go has none; remove this line")
	}
	for _, call := range f.spec.Calls {
		if err := f.refuseLaunch(call); err != nil {
			return err
		}
	}
	for _, other := range f.golang.Files[1:] {
		if other.Go == nil || !other.Go.Declared[goRun] || !strings.HasPrefix(f.spec.Calls[0].Text, goRun+"(") || !f.spec.Calls[0].Implied || !other.Built {
			continue
		}
		if _, err := other.Go.Directives(other.Name); err == nil {
			return &Error{Kind: Signature, Message: fmt.Sprintf("%s has no %s of its own, and that of %s is another kernel; name the function to time on a call line", f.Name, goRun, other.Name)}
		}
	}
	for _, t := range f.spec.Tunables {
		switch {
		case len(t.Values) == 1 || slices.Contains(namesIn(f.spec.Expressions()), t.Name):
		case !f.golang.Mentions(t.Name):
			f.warnAt(t.Line, "%s is tuned, but nothing uses it", t.Name)
		case !f.golang.canSet(t.Name) && slices.ContainsFunc(f.golang.Go(), func(file *gosource.File) bool { return file.Defines(t.Name) }):
			f.warnAt(t.Line, "%s is tuned, but the code has its own, which cannot be set; declare it as const %[1]s = %s", t.Name, t.Values[0])
		}
	}
	return nil
}

// canSet reports whether the package gives that name a value that tuning can replace.
func (g *goFile) canSet(name string) bool {
	return slices.ContainsFunc(g.Go(), func(file *gosource.File) bool { return file.Set(name, "") != nil })
}

// function finds one of the package's, and reports whether the kernel's own file has it.
func (g *goFile) function(name string) (found gosource.Function, own bool) {
	for i, file := range g.Go() {
		for _, function := range file.Functions() {
			if function.Name == name {
				return function, i == 0
			}
		}
	}
	return found, false
}

func (g *goFile) constants() map[string]string {
	all := map[string]string{}
	for _, file := range g.Go() {
		maps.Copy(all, file.Constants())
	}
	return all
}
