// Package gpu runs ops on graphics cards, through OpenCL or CUDA. One back end
// and one set of kernel sources sit over a thin driver for each API, which is
// loaded at run time: nothing needs cgo or a toolkit.
//
// Start with [List], then [Open] a device that it found. [Backend.Compile]
// builds a kernel file of your own. A faulty kernel can take its process with
// it, so tensortop makes these calls in workers only.
package gpu

import (
	"errors"

	"github.com/tensortop/tensortop/tensor"
)

var errPending = errors.New("the GPU back end is not built yet")

// Families lists the names that [List] takes.
func Families() []string { return []string{"cuda", "cublas", "opencl", "clblast"} }

// List returns a row for each device of a family, or one row that says why there is none.
func List(family string) []tensor.Availability {
	return []tensor.Availability{{Backend: family, Reason: errPending.Error()}}
}

// Backend is an open device.
type Backend struct{ tensor.Backend }

// Open opens a device by the name that [List] gave it.
func Open(name string, threads int) (*Backend, error) { return nil, errPending }

// Compile builds a source file for the device. A fault in the file is a [*CompileError].
func (b *Backend) Compile(Source) (*Program, error) { return nil, errPending }

// CompileCUDA builds a source file with NVRTC alone, for a compute capability such as 90.
func CompileCUDA(source Source, capability int) (*Build, error) { return nil, errPending }

// Program is a source file loaded on a device.
type Program struct{ Build }

// Prepare makes a kernel, one call of which is the launches in order.
func (p *Program) Prepare(problem *tensor.Problem, scratch []Scratch, launches []Launch) (tensor.DeviceKernel, error) {
	return nil, errPending
}

// Close unloads the program. Close its kernels first.
func (p *Program) Close() error { return nil }

// PrepareHost makes a kernel from a host function that launches its own work on a CUDA device.
func (b *Backend) PrepareHost(problem *tensor.Problem, scratch []Scratch, call func(pointers []uintptr) error) (tensor.DeviceKernel, error) {
	return nil, errPending
}

// Capability returns a CUDA device's compute capability, such as 90, and 0 for any other.
func (b *Backend) Capability() int { return 0 }

// ErrNoCompiler says that NVRTC, which builds .cu files, is not installed.
var ErrNoCompiler = errors.New("NVRTC was not found")
