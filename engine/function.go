package engine

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tensortop/tensortop/engine/internal/worker"
	"github.com/tensortop/tensortop/tensor"
	"github.com/tensortop/tensortop/tensor/cpu"
)

// Function is a Go function of tensors, with the inputs to measure it on.
// Without a Reference its results are [Unchecked].
type Function struct {
	Name string
	// Call returns its outputs, which it may allocate or reuse.
	Call   func(inputs []*tensor.Tensor) ([]*tensor.Tensor, error)
	Inputs []*tensor.Tensor
	// FLOPs is the floating-point work of one call, or 0 if that is unknown.
	FLOPs float64
	// Reference, if set, gives the right outputs, in the same order and of any types. It is also called on slightly
	// changed inputs, to learn how much rounding to allow. A tensor that Call returns is then overwritten between calls.
	Reference func(inputs []*tensor.Tensor) ([]*tensor.Tensor, error)
}

func (f Function) validate() error {
	switch {
	case f.Name == "":
		return &InputError{errors.New("the function has no Name")}
	case f.Call == nil:
		return &InputError{fmt.Errorf("the function %s has no Call", f.Name)}
	case slices.Contains(f.Inputs, nil):
		return &InputError{fmt.Errorf("input %d of %s is nil", slices.Index(f.Inputs, nil), f.Name)}
	case !(f.FLOPs >= 0) || math.IsInf(f.FLOPs, 0):
		return &InputError{fmt.Errorf("FLOPs of %s is %v; expected a finite count of 0 or more", f.Name, f.FLOPs)}
	}
	return nil
}

// Contender makes the function something that a [Monitor], and so the
// dashboard, can measure in this process. It calls the function once, to learn
// its outputs.
//
// The function then gets copies of its inputs, which it must not keep. One
// that it changes is restored between calls, untimed.
func (f Function) Contender() (Contender, error) {
	backend, c, err := f.learn()
	if err != nil {
		return Contender{}, err
	}
	return worker.InProcess(f.Name, backend, []tensor.Case{c}, backend.fills()), nil
}

// learn calls the function on copies of its inputs, and lays out what it reads and writes.
func (f Function) learn() (b functionBackend, c tensor.Case, err error) {
	if err := f.validate(); err != nil {
		return b, c, err
	}
	k := &functionKernel{Function: f}
	k.Inputs = copiesOf(f.Inputs)
	if err := k.Run(1); err != nil {
		return b, c, err
	}
	c, b.Function = k.asCase(), f
	for i, input := range f.Inputs {
		if !bytes.Equal(input.Bytes(), k.Inputs[i].Bytes()) {
			c.Operands[i].Role = tensor.InOut
		}
	}
	next := len(f.Inputs)
	for _, t := range k.outputs {
		operand := slices.Index(k.Inputs, t)
		if operand < 0 {
			operand, next = next, next+1
		}
		b.operandOf = append(b.operandOf, operand)
	}
	if f.Reference != nil {
		c, err = b.withReference(c)
	}
	return b, c, err
}

func copiesOf(tensors []*tensor.Tensor) (copies []*tensor.Tensor) {
	for i, t := range tensors {
		copies = append(copies, tensor.New(t.DType(), t.Shape()...))
		copy(copies[i].Bytes(), t.Bytes())
	}
	return copies
}

// callError is one that a function has returned.
type callError struct{ error }

func (e callError) Unwrap() error { return e.error }

// functionKernel runs a function, and holds its latest outputs.
type functionKernel struct {
	Function
	outputs []*tensor.Tensor
}

func (k *functionKernel) Run(calls int) (err error) {
	for range calls {
		k.outputs, err = k.Call(k.Inputs)
		if err != nil {
			return callError{fmt.Errorf("%s: %w", k.Name, err)}
		}
	}
	if slices.Contains(k.outputs, nil) {
		return callError{fmt.Errorf("%s returned a nil tensor", k.Name)}
	}
	return nil
}

func (*functionKernel) Rest() {}

func (*functionKernel) Reserved() int64 { return 0 }

func (*functionKernel) Close() error { return nil }

// asCase describes the latest call. Its shape is that of the first tensor.
func (k *functionKernel) asCase() tensor.Case {
	layout := tensor.Layout{Shape: tensor.Shape{1}, FLOPs: k.FLOPs}
	add := func(name string, role tensor.Role, t *tensor.Tensor) {
		layout.Operands = append(layout.Operands, tensor.Operand{Name: name, Role: role, DType: t.DType(), Shape: t.Shape()})
	}
	for i, t := range k.Inputs {
		add(fmt.Sprint("input ", i), tensor.In, t)
	}
	for i, t := range k.outputs {
		if inPlace := slices.Index(k.Inputs, t); inPlace >= 0 {
			layout.Operands[inPlace].Role = tensor.InOut
		} else {
			add(fmt.Sprint("output ", i), tensor.Out, t)
		}
	}
	if len(layout.Operands) > 0 && len(layout.Operands[0].Shape) > 0 {
		layout.Shape = layout.Operands[0].Shape
	}
	op := &tensor.Op{Name: k.Name, Summary: "a Go function", Family: tensor.Custom, Default: layout.Shape}
	op.Layout = func(shape tensor.Shape) (tensor.Layout, error) {
		if !slices.Equal(shape, layout.Shape) {
			return tensor.Layout{}, fmt.Errorf("a Go function keeps the shape of its inputs, %s", layout.Shape)
		}
		return layout, nil
	}
	return tensor.Case{Op: op, Layout: layout}
}

// functionBackend offers one function to a worker in this process.
type functionBackend struct {
	Function
	// operandOf has the operand of each tensor that it returns.
	operandOf   []int
	isReference bool
}

// fills write the data of each input.
func (b functionBackend) fills() (fills []func(*tensor.Tensor)) {
	for _, input := range b.Inputs {
		fills = append(fills, func(t *tensor.Tensor) { copy(t.Bytes(), input.Bytes()) })
	}
	return fills
}

func (functionBackend) Device() tensor.Device {
	return tensor.Device{Name: cpu.Describe(0).Name, Kind: tensor.CPU, Detail: "Go function"}
}

func (functionBackend) Supports(tensor.Case) error { return nil }

func (b functionBackend) Prepare(p *tensor.Problem) (tensor.Kernel, error) {
	k := &functionKernel{Function: b.Function}
	k.Inputs = p.Tensors[:len(b.Inputs):len(b.Inputs)]
	if p.Op.Reference == nil {
		return k, nil
	}
	return &judgedKernel{k, p, b.operandOf, b.isReference}, nil
}

func (functionBackend) Close() error { return nil }
