package kernelfile

import (
	"fmt"
	"slices"
	"sync"

	"github.com/tensortop/tensortop/engine/internal/guest"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/pysource"
	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/tensor"
)

func (pythonDriver) open(a *Artifact, target Target) (tensor.Backend, error) {
	backend, err := a.Python.open(a, target)
	if err != nil {
		return nil, err
	}
	return backend, nil
}

func (code *PythonCode) open(a *Artifact, target Target) (*guest.Backend, error) {
	return guest.Open(code.Program, guest.Options{Threads: target.Threads, Working: target.Working, Call: func(c tensor.Case) (guest.Call, error) {
		// A reference also judges the other side of a race, and shapes that the kernel rules out.
		if code != a.PythonReference {
			if err := a.Supports(c); err != nil {
				return guest.Call{}, err
			}
		}
		return code.call(a, c)
	}})
}

// openPythonReference leaves its guest to start when it is first needed: an old version's never is.
// It has a process of its own, so that nothing the kernel changes can affect it.
func (a *Artifact) openPythonReference(target Target) {
	open := sync.OnceValues(func() (*guest.Backend, error) { return a.PythonReference.open(a, target) })
	a.prepareReference = func(p *tensor.Problem) (tensor.Kernel, error) {
		backend, err := open()
		if err != nil {
			return nil, err
		}
		return backend.Prepare(p)
	}
}

// call names the operands and the sizes as this file does: the case may come from another version.
func (code *PythonCode) call(a *Artifact, c tensor.Case) (call guest.Call, err error) {
	if a.Problem != nil {
		return a.Problem.Call(c, code.Reference)
	}
	if len(code.Calls) == 0 {
		return code.Program.BuiltinCall(c)
	}
	call = guest.Call{Place: fmt.Sprintf("%s:%d", code.File, code.Calls[0].Number), Reference: code.Reference}
	for _, line := range code.Calls {
		if line.Setup {
			call.SetupLines = append(call.SetupLines, line.Text)
		} else {
			call.Lines = append(call.Lines, line.Text)
		}
	}
	arguments, used := a.Spec.Arguments(), pysource.FreeNames(code.Calls)
	for i, operand := range arguments.Operands[:len(c.Operands)] {
		passed := c.Operands[i].Role&tensor.In != 0 || slices.Contains(used, operand.Name)
		call.Names, call.Passed = append(call.Names, operand.Name), append(call.Passed, passed)
	}
	for i, size := range c.Sizes {
		call.Sizes = append(call.Sizes, tensor.Size{Name: arguments.Sizes[i], Value: size.Value})
	}
	call.Scratch, call.Fills, err = a.scratch(c)
	return call, err
}

// Backend names the built-in back end that has a Python file's library and device. For other languages it is "".
func (a *Artifact) Backend() string {
	if a.Python == nil {
		return ""
	}
	return a.Python.Program.Backend()
}

// Yardstick returns what a kernel is worth timing against, as a kernel of its own: its Python reference
// or, for a Python file, its library's form of the built-in op. It is nil if there is neither, and needs no closing.
func (a *Artifact) Yardstick() *Artifact {
	spec := *a.Spec
	spec.Requires, spec.Tunables = nil, nil
	y := &Artifact{Language: Python, Shapes: a.Shapes, Rules: check.Rules{AnyStream: true, OwnInputs: a.Problem != nil}, Spec: &spec, PythonReference: a.PythonReference, Problem: a.Problem}
	switch {
	case a.PythonReference != nil:
		y.Name, y.Python = "reference", new(*a.PythonReference)
	case a.Python != nil && !spec.Custom():
		r := a.Python.Program.Runtime
		r.Modules = []string{r.Library}
		c, err := a.Case(a.Shapes[0])
		if _, lacking := r.BuiltinCall(c); err != nil || lacking != nil {
			return nil
		}
		y.Name, y.Python = r.Backend(), &PythonCode{Program: guest.Program{Runtime: r}}
	default:
		return nil
	}
	cases, _ := a.Cases() // the build has laid out every one
	y.Digest = fmt.Sprint(y.Python.digest(), cases, spec.Buffers)
	return y
}
