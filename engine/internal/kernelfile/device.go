package kernelfile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/native"
	"github.com/tensortop/tensortop/gpu"
	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/tensor"
)

// device is the back end of a .cl, .cu or .metal file. It has either a program, or the library of a host function.
type device struct {
	artifact  *Artifact
	backend   *gpu.Backend
	program   *gpu.Program
	library   *native.Library
	resources Resources
	lastSetup uint64
}

func (a *Artifact) openOn(backend *gpu.Backend, library *native.Library) (tensor.Backend, error) {
	d := &device{artifact: a, backend: backend, library: library}
	for _, used := range a.Usages {
		d.resources.include(Resources{Registers: used.Registers, SpillBytes: used.SpillStoreBytes, ArrayBytes: used.ArrayBytes(), SharedBytes: used.SharedBytes})
	}
	if library != nil {
		return d, nil
	}
	var err error
	d.program, err = backend.Compile(a.Source.Source)
	if err != nil {
		return nil, a.deviceError(err)
	}
	if err := a.checkEntries(d.program.Entries); err != nil {
		return nil, errors.Join(newError(Signature, err.Error(), a.Dependencies), d.program.Close())
	}
	for _, call := range a.Spec.Timed() {
		entry := d.program.Entries[slices.Index(a.Source.Entries, a.Values.entryOf(call))]
		d.resources.include(Resources{Registers: entry.Registers, SpillBytes: entry.SpillBytes, ArrayBytes: entry.ArrayBytes, SharedBytes: entry.SharedBytes})
	}
	return d, nil
}

// checkEntries checks the pointers again by the types that the compiler reports, which sees through macros.
func (a *Artifact) checkEntries(entries []gpu.Entry) error {
	if err := a.tensorMapError(entries); err != nil {
		return err
	}
	var pointers []pointer
	for _, call := range a.Spec.Calls {
		entry := entries[slices.Index(a.Source.Entries, a.Values.entryOf(call))]
		parameters := make([]csource.Parameter, len(entry.Types))
		for i, name := range entry.Types {
			parameters[i] = csource.ParseType(name)
			parameters[i].Local = entry.Params[i] == "local pointer"
		}
		pointers = append(pointers, pointersOf(a.Spec, call, parameters, a.Source.Aliases)...)
	}
	_, err := checkOnDevice(a.Spec, a.Language, pointers)
	return err
}

// deviceError gives a device compiler's error the same form as a host compiler's.
func (a *Artifact) deviceError(err error) error {
	var compile *gpu.CompileError
	var signature *gpu.SignatureError
	switch {
	case errors.Is(err, gpu.ErrNoCompiler):
		return newError(NoCompiler, fmt.Sprintf("cannot build %s: %v", a.Name, err), a.Dependencies)
	case errors.As(err, &signature):
		return newError(Signature, a.Source.Mismatches[max(slices.Index(a.Source.Entries, signature.Entry), 0)]+err.Error(), a.Dependencies)
	case errors.As(err, &compile):
		return newError(Compile, compile.Log, a.Dependencies)
	}
	return err
}

// Device also names the compiler of a .cu file, and its architecture if that is not simply the card's.
func (d *device) Device() tensor.Device {
	device, compiler := d.backend.Device(), d.artifact.Compiler
	if d.program != nil {
		compiler = d.program.Compiler
		if arch := d.program.Architecture; compiler != "" && arch != fmt.Sprint("sm_", d.backend.Capability()) {
			compiler += " for " + arch
		}
	}
	if compiler != "" {
		device.Detail += ", " + compiler
	}
	return device
}

func (d *device) Telemetry() tensor.Telemetry { return d.backend.Telemetry() }

func (d *device) Supports(c tensor.Case) error { return d.artifact.Supports(c) }

func (d *device) Prepare(p *tensor.Problem) (tensor.Kernel, error) {
	a := d.artifact
	if err := a.Supports(p.Case); err != nil {
		return nil, err
	}
	operands, fills, err := a.scratch(p.Case)
	if err != nil {
		return nil, err
	}
	var scratch []gpu.Scratch
	for _, o := range operands {
		// A device fills memory by words.
		scratch = append(scratch, gpu.Scratch{Name: o.Name, Bytes: (o.Bytes() + 3) / 4 * 4})
	}
	k := &deviceKernel{resources: d.resources, fills: fills}
	if a.Spec.Setups() != nil {
		k.lastSetup = &d.lastSetup
	}
	if d.library != nil {
		k.call = d.library.Bind(p)
		k.lastSetup = k.call.LastSetup()
		k.PartialDevice, err = inParts(d.backend.PrepareHost(p, scratch, k.call.On))
		if err != nil {
			return nil, errors.Join(err, k.call.Close())
		}
		return k, nil
	}
	launches, err := a.launches(p.Case)
	if err != nil {
		return nil, err
	}
	k.PartialDevice, err = inParts(d.program.Prepare(p, scratch, launches))
	if err != nil {
		return nil, a.deviceError(err)
	}
	return k, nil
}

func (d *device) Close() error {
	if d.program == nil {
		return nil
	}
	return d.program.Close()
}

// inParts asserts the methods that every kernel of package gpu has beyond its public interface.
func inParts(k tensor.DeviceKernel, err error) (check.PartialDevice, error) {
	if err != nil {
		return nil, err
	}
	return k.(check.PartialDevice), nil
}

type deviceKernel struct {
	check.PartialDevice
	call      *native.Call
	resources Resources
	fills     [][]byte
	lastSetup *uint64
}

func (k *deviceKernel) Close() error {
	if k.call == nil {
		return k.PartialDevice.Close()
	}
	return errors.Join(k.PartialDevice.Close(), k.call.Close())
}

// ResourcesOf returns what the compiler said of a kernel that an artifact's back end prepared.
func ResourcesOf(k tensor.Kernel) Resources {
	if onDevice, ok := k.(*deviceKernel); ok {
		return onDevice.resources
	}
	return Resources{}
}
