package gpu

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/gpu/internal/nvrtc"
	"github.com/tensortop/tensortop/internal/gpuapi"
	"github.com/tensortop/tensortop/tensor"
)

// ErrNoCompiler says that neither NVRTC nor nvcc, which build .cu files, is installed.
var ErrNoCompiler = nvrtc.ErrMissing

// Program is a source file loaded on a device.
type Program struct {
	Build
	backend *Backend
	module  driver.Module
	params  map[string][]driver.Param
}

// Compile builds a source file for the device. A fault in the file is a [*CompileError].
func (b *Backend) Compile(source Source) (*Program, error) {
	module, build, err := b.device.Compile(driver.Source(source))
	if err != nil {
		return nil, publicError(err)
	}
	p := &Program{publicBuild(source, build), b, module, map[string][]driver.Param{}}
	for i, name := range source.Entries {
		p.params[name] = build.Entries[i].Params
	}
	return p, nil
}

func publicError(err error) error {
	if refused, ok := errors.AsType[*driver.CompileError](err); ok {
		return &CompileError{Log: refused.Log}
	}
	return err
}

func publicBuild(source Source, build driver.Build) Build {
	public := Build{Log: build.Log, Compiler: build.Compiler, Architecture: build.Architecture}
	for i, entry := range build.Entries {
		var types []string
		for _, param := range entry.Params {
			types = append(types, param.Type)
		}
		public.Entries = append(public.Entries, Entry{source.Entries[i], typeNames(entry.Params), types, entry.Registers, entry.SpillBytes, entry.SharedBytes, entry.ArrayBytes})
	}
	return public
}

// Prepare makes a kernel, one call of which is the launches in order.
// Arguments that do not fit their entry are a [*SignatureError].
func (p *Program) Prepare(problem *tensor.Problem, scratch []Scratch, launches []Launch) (tensor.DeviceKernel, error) {
	steps := make([]step, len(launches))
	for i, launch := range launches {
		params, known := p.params[launch.Entry]
		if !known {
			return nil, fmt.Errorf("%s is not among the source's entries", launch.Entry)
		}
		steps[i] = step{launch, p.module, params}
	}
	k, err := p.backend.newKernel(problem, scratch, steps)
	if err != nil {
		return nil, err
	}
	return k, nil
}

// Close unloads the program. Close its kernels first.
func (p *Program) Close() error {
	if p.params == nil {
		return nil
	}
	p.params = nil
	return p.module.Close()
}

// PrepareHost makes a kernel from a host function that launches its own work on
// a CUDA device. It gets the device's pointers to the operands and then to the
// scratch buffers, and runs with the primary context current. Its device time
// includes its launches and any syncs of its own.
func (b *Backend) PrepareHost(problem *tensor.Problem, scratch []Scratch, call func(pointers []uintptr) error) (tensor.DeviceKernel, error) {
	if b.API() != gpuapi.CUDA {
		return nil, fmt.Errorf("%w: a host function needs a CUDA device", tensor.ErrUnsupported)
	}
	k, err := b.newKernel(problem, scratch, nil)
	if err != nil {
		return nil, err
	}
	k.work = k.hostWork(call)
	return k, nil
}

func (k *kernel) hostWork(call func(pointers []uintptr) error) driver.Work {
	var pointers []uintptr
	for _, buf := range slices.Concat(k.operands, k.scratch) {
		pointers = append(pointers, buf.Handle())
	}
	return driver.Work{Waits: true, Enqueue: func() error { return call(pointers) }}
}
