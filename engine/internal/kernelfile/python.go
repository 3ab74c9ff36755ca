package kernelfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/guest"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/pysource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/sources"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
)

// pythonDriver runs a file in a guest. This file reads it, python_build.go builds it, and python_open.go opens it.
type pythonDriver struct{}

// pythonFile is a Python file with the modules of its own that it imports, itself first.
type pythonFile struct {
	// paths are where the modules seem to lie.
	paths   []string
	modules []*pysource.Module
	// libraries are those of knownLibraries that they import.
	libraries []string
	calls     []directive.Call
	// problem is the path of the file that states one, if there is any.
	problem string
	// extensionSources are the files that it has PyTorch compile.
	extensionSources []*sources.File
}

// knownLibraries are imported ahead of a save, in this order. None of them touches a GPU as it is imported.
var knownLibraries = []string{guest.NumPy, guest.Torch, "triton", "numba"}

func (pythonDriver) read(ctx context.Context, f, fallback *File) (err error) {
	f.python, err = f.readPython(ctx, f.units[0])
	if err != nil {
		return err
	}
	main := f.python.modules[0]
	convention := conventionOf(main)
	f.spec, err = main.Directives(f.Name, convention != "")
	if convention != "" && errors.Is(err, directive.ErrNone) {
		f.spec, err = &directive.Spec{File: f.Name}, nil
	}
	switch {
	case errors.Is(err, directive.ErrNone) && fallback != nil && fallback.problem == nil:
		f.borrowPython(fallback)
		return f.callNamedInPython()
	case errors.Is(err, directive.ErrNone):
		return f.suggestPython(main)
	case err != nil:
		return err
	case f.spec.Op == "" && f.kernelName() != "" && !f.spec.InSection():
		return fmt.Errorf("%s %w %s: the problem that it solves says what is called", f.fileName(), directive.ErrNoKernel, f.kernelName())
	case f.spec.Op == "" && f.spec.Setups() != nil:
		return f.spec.Errorf(f.spec.Setups()[0].Number, "the problem that this file solves says what is called; remove this line")
	case f.spec.Op == "":
		return f.readProblem(ctx, convention)
	}
	f.warnings = f.spec.Warnings
	if call := &f.spec.Calls[0]; call.Implied {
		call.Text = pythonCall("run", f.spec)
	}
	if err := f.callNamedInPython(); err != nil {
		return err
	}
	f.python.calls = f.spec.Calls
	if line := f.spec.ReferenceCall; line.Text != "" {
		f.pythonReference = new(*f.python)
		f.pythonReference.calls = []directive.Call{{Line: line}}
	} else if f.spec.ReferenceFile.Text != "" {
		if err := f.readPythonReference(ctx); err != nil {
			return err
		}
	}
	return f.validatePython()
}

// callNamedInPython also takes a name that is assigned or imported, such as a compiled function, unless it is a section's.
func (f *File) callNamedInPython() error {
	changed, err := f.spec.CallNamed(func(name string) string {
		if main := f.python.modules[0]; slices.Contains(main.Definitions(), name) || !f.spec.InSection() && main.Mentions(name) {
			return name
		}
		return ""
	})
	if changed {
		f.spec.Calls[0].Implied = false
	}
	return err
}

// readPython follows imports into the file's folder. A module that is not there is left to Python.
func (f *File) readPython(ctx context.Context, mains ...*sources.File) (*pythonFile, error) {
	p := new(pythonFile)
	var roots []string
	for _, main := range mains {
		p.add(main.Path, main.Text)
		roots = append(roots, filepath.Dir(main.Path))
	}
	for i := 0; i < len(p.modules); i++ { //nolint:intrange // the list grows as it is read
		for _, imported := range p.modules[i].Imports() {
			if top, _, _ := strings.Cut(imported.Name, "."); imported.Level == 0 && slices.Contains(knownLibraries, top) {
				p.libraries = append(p.libraries, top)
				continue
			}
			folders := slices.Compact(slices.Clone(roots))
			if imported.Level > 0 {
				folders = []string{filepath.Join(p.paths[i], strings.Repeat("../", imported.Level))}
			}
			for _, folder := range folders {
				if err := f.addModules(ctx, p, folder, imported.Name); err != nil {
					return nil, fmt.Errorf("%s: %w", f.Name, err)
				}
			}
		}
	}
	if p.buildsExtension() {
		if err := f.addExtensionSources(ctx, p); err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name, err)
		}
	}
	return p, nil
}

func (p *pythonFile) add(path, text string) {
	if !slices.Contains(p.paths, path) {
		p.paths, p.modules = append(p.paths, path), append(p.modules, pysource.Scan(text))
	}
}

// addModules reads the file of each part of a dotted name.
func (f *File) addModules(ctx context.Context, p *pythonFile, folder, name string) error {
	for part := range strings.SplitSeq(name, ".") {
		folder = filepath.Join(folder, part)
		candidates := []string{filepath.Join(folder, "__init__.py"), folder + ".py"}
		if part == "" {
			candidates = candidates[:1]
		}
		for _, path := range candidates {
			file, err := f.tree.Add(ctx, cmp.Or(f.movedModules[path], path))
			if errors.Is(err, sources.ErrTooLarge) {
				return err
			}
			if file != nil {
				p.add(path, file.Text)
				break
			}
		}
	}
	return nil
}

// readPythonReference serves a kernel in any language.
func (f *File) readPythonReference(ctx context.Context) error {
	line := f.spec.ReferenceFile
	if language, _ := languageOf(line.Text); language != Python {
		return f.spec.Errorf(line.Number, "a Python file's reference is an expression, such as torch.softmax(x, -1), or another .py file")
	}
	file, err := f.addNamed(ctx, line)
	if err != nil {
		return err
	}
	p, err := f.readPython(ctx, file)
	if err != nil {
		return err
	}
	p.calls = p.modules[0].Calls()
	if p.calls == nil {
		defined := p.modules[0].Definitions()
		if i := slices.IndexFunc(defined, func(name string) bool { return name == "run" || name == "reference" }); i >= 0 {
			defined = defined[i : i+1]
		}
		if len(defined) != 1 {
			return f.spec.Errorf(line.Number, "%s has no function called run; write one, or add to it a line such as\n    # tensortop: call %s", line.Text, pythonCall("plain", f.spec))
		}
		p.calls = []directive.Call{{Line: directive.Line{Text: pythonCall(defined[0], f.spec), Number: 1}}}
	}
	f.pythonReference = p
	return nil
}

// pythonCall passes the inputs alone. A random op has none, and passes its size and its seed.
func pythonCall(function string, spec *directive.Spec) string {
	arguments := spec.Arguments()
	var names []string
	for _, operand := range arguments.Operands {
		if operand.Role&tensor.In != 0 {
			names = append(names, operand.Name)
		}
	}
	if arguments.Seeded {
		names = append(arguments.Sizes, directive.Seed)
	}
	return function + "(" + strings.Join(names, ", ") + ")"
}

// borrowPython is [File.borrow] for Python.
func (f *File) borrowPython(fallback *File) {
	spec := fallback.spec.ForFunction(f.kernelName())
	f.spec, f.pythonReference = spec, fallback.pythonReference
	f.borrowTunables(fallback)
	if called := pysource.FreeNames(spec.Calls); len(called) > 0 && !f.python.mentions(called[0]) && f.python.mentions("run") {
		spec.Calls = []directive.Call{{Line: directive.Line{Text: pythonCall("run", spec), Number: 1}}}
	}
	f.python.calls = spec.Calls
}

func (f *File) validatePython() error {
	if len(f.spec.Sources) > 0 {
		return f.spec.Errorf(f.spec.Sources[0].Number, "a Python file's modules are found from its imports; remove this line")
	}
	for _, call := range f.spec.Calls {
		if line := call.FirstLine(); line > 0 {
			return f.spec.Errorf(line, "grid, block and shared are for .cl, .cu and .metal files; put the launch in the call, as in: call kernel[(n // 1024,)](x, y, n)")
		}
		if call.Implied && !f.python.mentions("run") {
			return &Error{Kind: Signature, Message: fmt.Sprintf("%s has no function called run. For %s, either write\n    def %s:\nand return the result, or name the function that is there, as in\n    # tensortop: call %s",
				f.Name, f.spec.Op, call.Text, pythonCall(likelyEntry(f.python.modules[0], f.spec.Op), f.spec))}
		}
	}
	for _, t := range f.spec.Tunables {
		if len(t.Values) > 1 && !f.python.mentions(t.Name) && !slices.Contains(namesIn(f.spec.Expressions()), t.Name) {
			f.warnAt(t.Line, "%s is tuned, but nothing uses it", t.Name)
		}
	}
	return nil
}

func namesIn(lines []directive.Line) []string {
	calls := make([]directive.Call, len(lines))
	for i, line := range lines {
		calls[i].Line = line
	}
	return pysource.FreeNames(calls)
}

// likelyEntry prefers a wrapper to the kernel that it launches.
func likelyEntry(m *pysource.Module, op string) string {
	names := slices.DeleteFunc(m.Definitions(), func(name string) bool { return strings.Contains(name, "kernel") || strings.HasPrefix(name, "_") })
	if len(names) == 0 {
		return "my_function"
	}
	return text.Suggest(op, names)
}

func (p *pythonFile) mentions(words ...string) bool {
	return slices.ContainsFunc(p.modules, func(m *pysource.Module) bool { return m.Mentions(words...) })
}

// constants lets the file's own win over its modules'.
func (p *pythonFile) constants() map[string]string {
	all := map[string]string{}
	for _, module := range slices.Backward(p.modules) {
		maps.Copy(all, module.Constants())
	}
	return all
}
