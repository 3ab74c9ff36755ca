package kernelfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/guest"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/problem"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/pysource"
	"github.com/tensortop/tensortop/tensor"
)

// conventionOf returns the kind of problem that a file solves, going by the names that it defines, or "".
func conventionOf(m *pysource.Module) problem.Kind {
	defined := m.Definitions()
	_, assigned := m.Constants()["custom_kernel"]
	switch {
	case assigned || slices.Contains(defined, "custom_kernel"):
		return problem.GPUMode
	case slices.Contains(defined, "ModelNew") || slices.Contains(defined, "Model") && slices.Contains(defined, "get_inputs"):
		return problem.KernelBench
	}
	return ""
}

// readProblem finds the file that states the problem, which becomes the reference.
func (f *File) readProblem(ctx context.Context, kind problem.Kind) (err error) {
	f.problem, f.spec.Op = &problem.Task{Kind: kind}, string(kind)
	stated, line := f.units[0], f.spec.ReferenceFile
	if kind == problem.GPUMode {
		line = directive.Line{Text: cmp.Or(line.Text, "reference.py"), Number: max(line.Number, 1)}
		if err := f.readTask(ctx, filepath.Dir(f.tree.Abs(line.Text))); err != nil {
			return err
		}
	}
	if line.Text != "" {
		if stated, err = f.addNamed(ctx, line); err != nil {
			return err
		}
	}
	f.pythonReference, err = f.readPython(ctx, stated)
	if err != nil {
		return err
	}
	for _, name := range kind.Names() {
		if !f.pythonReference.mentions(name) {
			return &Error{Kind: Signature, Message: fmt.Sprintf("%s has no %s; name the file that states the problem, as in\n    # tensortop: reference problem.py", stated.Name, name)}
		}
	}
	// The kernel's guest needs the problem too, for its inputs.
	f.python, err = f.readPython(ctx, f.units[0], stated)
	if err != nil {
		return err
	}
	f.warnings = f.spec.Warnings
	if kind == problem.KernelBench && !f.python.mentions("ModelNew") {
		f.warn("%s has no ModelNew, so Model itself is timed", f.Name)
	}
	for _, p := range []*pythonFile{f.python, f.pythonReference} {
		p.libraries, p.problem = append(p.libraries, guest.Torch), stated.Path
	}
	return nil
}

func (f *File) readTask(ctx context.Context, folder string) error {
	file, err := f.tree.Add(ctx, filepath.Join(folder, "task.yml"))
	if err != nil {
		return fmt.Errorf("%s has a custom_kernel, so it needs GPU MODE's task.yml and reference.py beside it, or directives of its own: %w", f.Name, f.unreadable("task.yml", err))
	}
	f.problem, err = problem.ParseTask(file.Text)
	if err != nil {
		return fmt.Errorf("%s: %w", file.Name, err)
	}
	f.movedModules = map[string]string{}
	for name, source := range f.problem.Files {
		if !strings.HasPrefix(source, "@") {
			f.movedModules[filepath.Join(folder, name)] = filepath.Join(folder, source)
		}
	}
	return nil
}

// learnProblem runs the reference once for each case, to see its inputs and outputs.
func (a *Artifact) learnProblem(ctx context.Context, task *problem.Task, shapes []tensor.Shape) error {
	cases, err := task.Cases(shapes)
	if err != nil {
		return &Error{Kind: BadShape, Message: a.Name + ": " + err.Error()}
	}
	var probes []guest.Probe
	for _, c := range cases {
		probes = append(probes, guest.Probe{Call: guest.Call{Reference: true, Problem: &guest.Problem{Kind: string(task.Kind), Arguments: c.Arguments}}})
	}
	seen, err := runProbes(ctx, a.PythonReference.Program, probes)
	if err != nil {
		return err
	}
	a.Problem = &problem.Problem{Kind: task.Kind}
	for i, c := range cases {
		err := errors.New("its inputs or its reference failed")
		if len(seen[i].Outputs) > 0 {
			err = c.LayOut(seen[i])
		}
		switch {
		case err == nil:
			a.Problem.Cases = append(a.Problem.Cases, c)
		case c.Timed:
			return fmt.Errorf("%s: cannot run the problem: %w", a.Name, err)
		}
	}
	for _, c := range a.Problem.Cases {
		if c.Timed {
			a.Spec.Shapes = append(a.Spec.Shapes, c.Layout.Shape)
		}
	}
	for _, o := range a.Problem.Cases[0].Layout.Operands {
		a.Spec.Buffers = append(a.Spec.Buffers, directive.Buffer{Name: o.Name, Role: o.Role, DType: o.DType})
	}
	return nil
}
