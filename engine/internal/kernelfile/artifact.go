package kernelfile

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/robustio"

	"github.com/tensortop/tensortop/engine/internal/guest"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/customop"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/native"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/problem"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/toolchain"
	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/internal/gpucode"
	"github.com/tensortop/tensortop/tensor"
)

// Artifact is a built kernel file. It survives a trip through JSON, and only [Artifact.Open] loads code.
type Artifact struct {
	// Name is the file's, as the user gave it.
	Name     string   `json:"name"`
	Language Language `json:"language"`
	// Shapes are the file's, or those that overrode them. Some may break a require.
	Shapes []tensor.Shape `json:"shapes"`
	Values Values         `json:"values,omitempty"`
	Rules  check.Rules    `json:"rules"`
	// Digest is equal for two builds of the same code, launched the same way.
	Digest       string   `json:"digest"`
	Warnings     []string `json:"warnings,omitempty"`
	Dependencies []string `json:"dependencies"`
	// Usages are by symbol, and known by now only from nvcc; see [ResourcesOf].
	Usages map[string]gpucode.Usage `json:"usages,omitempty"`

	Spec *directive.Spec `json:"spec"`
	// Folder holds the libraries, if there are any.
	Folder    string `json:"folder,omitempty"`
	Host      string `json:"host,omitempty"`
	Library   string `json:"library,omitempty"`
	Reference string `json:"reference,omitempty"`
	// Prebuilt and PrebuiltReference are what Library and Reference call, for a file with a library line.
	Prebuilt          native.Callee `json:"prebuilt,omitzero"`
	PrebuiltReference native.Callee `json:"prebuilt_reference,omitzero"`
	// Threaded is set for code that starts threads without OpenMP.
	Threaded bool `json:"threaded,omitempty"`
	// Source is for a device's compiler, which runs in the worker.
	Source *DeviceSource `json:"source,omitempty"`
	// Compiler built a host function, and is such as "nvcc 12.0".
	Compiler string `json:"compiler,omitempty"`
	// NoCard is set for a .cu file that is only built.
	NoCard *NoCard `json:"no_card,omitempty"`
	// Python is a Python file's kernel, and PythonReference any file's reference in Python.
	Python          *PythonCode `json:"python,omitempty"`
	PythonReference *PythonCode `json:"python_reference,omitempty"`
	// Go is a Go file's kernel, and GoReference its reference if that is in Go too.
	Go          *guest.GoProgram `json:"go,omitempty"`
	GoReference *guest.GoProgram `json:"go_reference,omitempty"`
	// Problem, if set, defines the op.
	Problem *problem.Problem `json:"problem,omitempty"`
	// prepareReference is that of a reference in a guest, once the artifact is open.
	prepareReference customop.Prepare
	// job made Library of built. Both stay in the process that ran it.
	job   *toolchain.Job
	built *variant
}

// Resources are the most that any of a file's kernels uses. With no Registers, the compiler did not say.
type Resources struct {
	// SharedBytes is a group's, and the rest a thread's. ArrayBytes is local memory that is not for spills.
	Registers   int `json:"registers"`
	SpillBytes  int `json:"spill_bytes"`
	ArrayBytes  int `json:"array_bytes"`
	SharedBytes int `json:"shared_bytes"`
}

func (r *Resources) include(other Resources) {
	r.Registers, r.SharedBytes = max(r.Registers, other.Registers), max(r.SharedBytes, other.SharedBytes)
	r.SpillBytes, r.ArrayBytes = max(r.SpillBytes, other.SpillBytes), max(r.ArrayBytes, other.ArrayBytes)
}

// API returns the family of back ends that the artifact needs, or "" for the CPU.
func (a *Artifact) API() string { return a.Language.API() }

// Close removes the built files. A worker that has opened the artifact needs them no more.
func (a *Artifact) Close() error {
	// On Windows a guest that was killed with its worker holds its program for a moment longer.
	return robustio.RemoveAll(a.Folder)
}

// Cases lays the op out at each of the artifact's shapes.
func (a *Artifact) Cases() ([]tensor.Case, error) {
	cases := make([]tensor.Case, len(a.Shapes))
	for i, shape := range a.Shapes {
		var err error
		if cases[i], err = a.Case(shape); err != nil {
			return nil, err
		}
	}
	return cases, nil
}

// Case lays the op out at a shape, or at its default shape when that is nil.
func (a *Artifact) Case(shape tensor.Shape) (tensor.Case, error) {
	op, err := a.op()
	if err != nil {
		return tensor.Case{}, err
	}
	a.fitTrials(op)
	return tensor.NewCase(op, shape)
}

// largestTile bounds the search for a shape that a require admits.
const largestTile = 256

// fitTrials gives a kernel that takes only multiples of a tile some awkward shapes and
// values that it does take. With none, a cube would hide sizes that are swapped.
func (a *Artifact) fitTrials(op *tensor.Op) {
	if len(a.Spec.Requires) == 0 {
		return
	}
	for _, shape := range op.Ragged {
		if fitted := a.fit(op, shape); !slices.ContainsFunc(op.Ragged, func(s tensor.Shape) bool { return slices.Equal(s, fitted) }) {
			op.Ragged = append(op.Ragged, fitted)
		}
	}
	for i, edge := range op.Edges {
		op.Edges[i].Shape = a.fit(op, edge.Shape)
	}
}

// fit rounds a shape's sizes up to the least power of two at which every require holds, if there is one.
func (a *Artifact) fit(op *tensor.Op, shape tensor.Shape) tensor.Shape {
	for tile := 1; tile <= largestTile; tile *= 2 {
		rounded := slices.Clone(shape)
		for i, size := range shape {
			rounded[i] = (size + tile - 1) / tile * tile
		}
		if c, err := tensor.NewCase(op, rounded); err == nil && rounded.Len() <= max(shape.Len(), largestTile*largestTile*largestTile) && a.scope(c).Require() == nil {
			return rounded
		}
	}
	return shape
}

func (a *Artifact) op() (*tensor.Op, error) {
	inGuest := func(p *tensor.Problem) (tensor.Kernel, error) { return a.prepareReference(p) }
	if a.Problem != nil {
		return a.Problem.Op(inGuest), nil
	}
	if !a.Spec.Custom() {
		return a.Spec.BuiltinOp()
	}
	op, err := customop.New(a.Spec)
	if err == nil && a.Reference != "" {
		customop.SetReference(op, func(p *tensor.Problem) (tensor.Kernel, error) {
			library, err := a.loadReference()
			if err != nil {
				return nil, err
			}
			return a.prepareNative(library, p)
		})
	}
	if err == nil && (a.PythonReference != nil || a.GoReference != nil) {
		customop.SetReference(op, inGuest)
	}
	return op, err
}

func (a *Artifact) loadReference() (*native.Library, error) {
	return native.Load(native.Config{Host: a.Host, Path: a.Reference, Calls: a.PrebuiltReference, Label: "the reference"})
}

// StandIn gives a case that has no reference the answers of another version of its
// kernel. A case that has one is returned as it is.
func StandIn(c tensor.Case, other tensor.Backend) tensor.Case {
	if c.Op.Reference == nil {
		c.Op = new(*c.Op)
		customop.SetReference(c.Op, other.Prepare)
	}
	return c
}

// Supports wraps [tensor.ErrUnsupported] for a case that breaks a require, or is of another op or type.
func (a *Artifact) Supports(c tensor.Case) error {
	if c.Op.Name != a.Spec.Op {
		return fmt.Errorf("%w: %s computes %s, not %s", tensor.ErrUnsupported, a.Name, a.Spec.Op, c.Op.Name)
	}
	if a.Spec.Custom() != (c.Op.Family == tensor.Custom) {
		return fmt.Errorf("%w: %s computes another %s: one is built in, and the other is a file's own", tensor.ErrUnsupported, a.Name, c.Op.Name)
	}
	own, err := a.Case(c.Shape)
	switch {
	case err == nil && TypesOf(own) != TypesOf(c):
		return fmt.Errorf("%w: %s computes in %s, not %s", tensor.ErrUnsupported, a.Name, TypesOf(own), TypesOf(c))
	case err != nil || !sameBuffers(own, c):
		return fmt.Errorf("%w: %s declares other sizes or buffers", tensor.ErrUnsupported, a.Name)
	}
	for _, size := range c.Sizes {
		if size.Value > math.MaxInt32 {
			return fmt.Errorf("%w: sizes are passed as int, and %s = %d is over %d", tensor.ErrUnsupported, size.Name, size.Value, math.MaxInt32)
		}
	}
	return a.scope(c).Require()
}

// InOwnTypes returns the artifact's own form of a case that differs from it only in element
// types, and any other case unchanged. Each form needs a reference, as neither can stand in for the other's.
func (a *Artifact) InOwnTypes(c tensor.Case) tensor.Case {
	own, err := a.Case(c.Shape)
	if err != nil || own.Op.Name != c.Op.Name || own.Op.Family != c.Op.Family || own.Op.Reference == nil || c.Op.Reference == nil {
		return c
	}
	retyped := own
	retyped.Operands = slices.Clone(own.Operands)
	for i := range min(len(own.Operands), len(c.Operands)) {
		retyped.Operands[i].DType = c.Operands[i].DType
	}
	if TypesOf(own) == TypesOf(c) || !sameBuffers(retyped, c) {
		return c
	}
	return own
}

// TypesOf writes a case's types as a dtype line does.
func TypesOf(c tensor.Case) string {
	if !c.Mixed() {
		return string(c.DType())
	}
	names := []string{string(c.DType())}
	for _, operand := range c.Operands[1:] {
		names = append(names, string(operand.DType))
	}
	return strings.Join(names, ", ")
}

// sameBuffers reports whether a kernel for one case could be handed the other's arguments.
func sameBuffers(a, b tensor.Case) bool {
	return slices.EqualFunc(a.Sizes, b.Sizes, func(x, y tensor.Size) bool { return x.Value == y.Value }) &&
		slices.EqualFunc(a.Operands, b.Operands, func(x, y tensor.Operand) bool {
			return x.Role == y.Role && x.DType == y.DType && x.Shape.Len() == y.Shape.Len()
		})
}

// scope names a case's sizes as this file does: the case may come from another version.
func (a *Artifact) scope(c tensor.Case) *directive.Scope {
	sizes := slices.Clone(c.Sizes)
	for i, size := range a.Spec.Sizes[:min(len(sizes), len(a.Spec.Sizes))] {
		sizes[i].Name = size.Name
	}
	return a.Spec.Scope(sizes)
}
