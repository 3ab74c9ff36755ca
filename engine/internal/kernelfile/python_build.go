package kernelfile

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/tensortop/tensortop/engine/internal/guest"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/pysource"
)

// PythonCode is a program, and the calls to make in it.
type PythonCode struct {
	Program guest.Program `json:"program"`
	// Calls is empty for a problem, and for the library's own form of a built-in op.
	Calls []directive.Call `json:"calls,omitempty"`
	// File is where the calls were written, for messages.
	File      string `json:"file,omitempty"`
	Reference bool   `json:"reference,omitempty"`
}

// build starts the interpreter, but runs the file only to learn its outputs or to compile its extension. So most of a file's mistakes come from a worker.
func (pythonDriver) build(ctx context.Context, v *variant, a *Artifact, options Options) (err error) {
	if err := a.makeFolder(); err != nil {
		return v.fail(Compile, err)
	}
	a.Python, err = v.python.code(ctx, a, v.values, options.Backends)
	if err == nil && a.Python.Program.BuildsExtension {
		err = buildExtension(ctx, a.Python.Program)
	}
	if err == nil && v.pythonReference != nil {
		err = v.buildPythonReference(ctx, a, options.Backends)
	}
	if err == nil && v.problem != nil {
		err = a.learnProblem(ctx, v.problem, options.Shapes)
	} else if err == nil && a.Spec.LacksOutputs() {
		err = a.learnOutputs(ctx, options.Shapes)
	}
	if err != nil {
		return v.failBuild(ctx, err)
	}
	if a.Python.Program.Interpreted() {
		a.Warnings = append(a.Warnings, "Triton's interpreter runs this on the CPU: the result is checked, but the time says nothing of a GPU")
	}
	a.Digest = a.Python.digest()
	_, err = v.plan(a, options)
	return err
}

// libraryNames are those that a call may use without the file; see program.py.
var libraryNames = map[string]string{"torch": guest.Torch, "F": guest.Torch, "np": guest.NumPy, "numpy": guest.NumPy, "math": "", "True": "", "False": "", "None": ""}

func (p *pythonFile) code(ctx context.Context, a *Artifact, values Values, backends []string) (*PythonCode, error) {
	path := p.paths[0]
	python, err := guest.FindPython(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	r, used := guest.Runtime{Python: python, Library: guest.NumPy}, slices.Clone(p.libraries)
	for _, name := range pysource.FreeNames(p.calls) {
		if !slices.Contains(a.Spec.Arguments().Names(), name) {
			used = append(used, libraryNames[name])
		}
	}
	if slices.Contains(used, guest.Torch) || slices.Contains(used, "triton") {
		r.Library = guest.Torch
	}
	r.Modules = slices.DeleteFunc(slices.Clone(knownLibraries), func(name string) bool { return name != r.Library && !slices.Contains(used, name) })
	// Each of these imports PyTorch's compiler, which takes seconds.
	if r.Library == guest.Torch && p.mentions("compile", "use_deterministic_algorithms") {
		r.Modules = append(r.Modules, "torch._dynamo", "torch._inductor.config")
	}
	if r, err = r.Prepare(ctx, backends); err != nil {
		return nil, err
	}
	program := guest.Program{Runtime: r, Path: path, ProblemPath: p.problem, Sources: map[string]string{}, Values: values, Folder: a.Folder, BuildsExtension: p.buildsExtension()}
	for i, module := range p.modules {
		program.Sources[p.paths[i]] = module.With(values)
	}
	if err := p.copyForCompiler(&program); err != nil {
		return nil, err
	}
	return &PythonCode{Program: program, Calls: p.calls, File: filepath.Base(path)}, nil
}

// buildPythonReference gives it the default tuned values. One that uses only the libraries does not import the file.
func (f *File) buildPythonReference(ctx context.Context, a *Artifact, backends []string) (err error) {
	defaults := Values{}
	if f.pythonReference.paths[0] == f.Path {
		defaults = f.Combinations()[0]
	}
	a.PythonReference, err = f.pythonReference.code(ctx, a, defaults, backends)
	if err != nil {
		return err
	}
	a.PythonReference.Reference = true
	needsFile := func(name string) bool {
		_, ofLibrary := libraryNames[name]
		return !ofLibrary && !slices.Contains(a.Spec.Arguments().Names(), name)
	}
	if program := &a.PythonReference.Program; f.problem == nil && !slices.ContainsFunc(pysource.FreeNames(a.PythonReference.Calls), needsFile) {
		*program = guest.Program{Runtime: program.Runtime}
		program.Modules = []string{program.Library}
	}
	return nil
}

// digest leaves out comments, spacing and the file's name.
func (c *PythonCode) digest() string {
	sum := sha256.New()
	fmt.Fprintln(sum, c.Program.Backend(), Values(c.Program.Values), pysource.Scan(c.Program.Sources[c.Program.Path]).Code())
	for _, path := range slices.Sorted(maps.Keys(c.Program.Sources)) {
		if language, _ := languageOf(path); language != Python {
			fmt.Fprintln(sum, c.Program.Sources[path])
		} else if path != c.Program.Path {
			fmt.Fprintln(sum, pysource.Scan(c.Program.Sources[path]).Code())
		}
	}
	for _, call := range c.Calls {
		fmt.Fprintln(sum, call.Text)
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}
