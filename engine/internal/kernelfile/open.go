package kernelfile

import (
	"cmp"
	"fmt"
	"runtime"

	"github.com/klauspost/cpuid/v2"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/native"
	"github.com/tensortop/tensortop/gpu"
	"github.com/tensortop/tensortop/tensor"
	"github.com/tensortop/tensortop/tensor/cpu"
)

// Target says where an artifact runs.
type Target struct {
	// Threads is for OpenMP. With 0 it is as many as the cpu back end takes.
	Threads int
	// Device is an open back end of the artifact's API. Several artifacts may share one, and none closes it.
	Device tensor.Backend
	// Working, if set, is called again and again while a JIT compiles inside a call.
	Working func()
}

// Open loads the artifact's code into this process, which must be a worker.
func (a *Artifact) Open(target Target) (tensor.Backend, error) {
	if a.PythonReference != nil {
		a.openPythonReference(target)
	}
	if a.Reference != "" && a.NoCard == nil {
		if _, err := a.loadReference(); err != nil {
			return nil, fmt.Errorf("the reference: %w", err)
		}
	}
	return a.Language.row().driver.open(a, target)
}

func (*cFamily) open(a *Artifact, target Target) (tensor.Backend, error) {
	if a.NoCard != nil {
		return a.openWithNoCard()
	}
	threads := cpu.Describe(target.Threads).Threads
	var library *native.Library
	if a.Library != "" {
		var err error
		if library, err = native.Load(native.Config{Host: a.Host, Path: a.Library, Calls: a.Prebuilt, Threads: threads}); err != nil {
			return nil, err
		}
	}
	if a.API() == "" {
		return &cpuBackend{a, library, threads}, nil
	}
	device, ok := target.Device.(*gpu.Backend)
	if !ok || device.API() != a.API() {
		return nil, fmt.Errorf("%w: %s runs only on %s", tensor.ErrUnsupported, a.Name, a.API())
	}
	return a.openOn(device, library)
}

// cpuBackend is the back end of a file whose library runs on the CPU.
type cpuBackend struct {
	artifact *Artifact
	library  *native.Library
	threads  int
}

func (b *cpuBackend) Device() tensor.Device {
	device := tensor.Device{Name: cmp.Or(cpuid.CPU.BrandName, runtime.GOARCH), Kind: tensor.CPU, Detail: string(b.artifact.Language), Threads: 1}
	if b.library.UsesOpenMP() {
		device.Detail, device.Threads = device.Detail+", OpenMP", b.threads
	} else if b.artifact.Threaded {
		device.Detail, device.Threads = device.Detail+", its own threads", 0
	}
	return device
}

func (b *cpuBackend) Supports(c tensor.Case) error { return b.artifact.Supports(c) }

func (b *cpuBackend) Prepare(problem *tensor.Problem) (tensor.Kernel, error) {
	if err := b.Supports(problem.Case); err != nil {
		return nil, err
	}
	return b.artifact.prepareNative(b.library, problem)
}

// Close leaves the library loaded: unloading one that used OpenMP crashes.
func (b *cpuBackend) Close() error { return nil }

func (a *Artifact) prepareNative(library *native.Library, p *tensor.Problem) (tensor.Kernel, error) {
	scratch, fills, err := a.scratch(p.Case)
	if err != nil {
		return nil, err
	}
	call, err := library.Prepare(p, scratch, fills...)
	if err != nil {
		return nil, err
	}
	return call, nil
}
