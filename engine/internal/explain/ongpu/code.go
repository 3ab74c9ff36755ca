package ongpu

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/tensortop/tensortop/engine/internal/explain"
	"github.com/tensortop/tensortop/engine/internal/explain/inpython"
	"github.com/tensortop/tensortop/engine/internal/explain/ongpu/internal/sass"
	"github.com/tensortop/tensortop/engine/internal/guest"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/engine/internal/worker/protocol"
	"github.com/tensortop/tensortop/internal/gpucode"
	"github.com/tensortop/tensortop/internal/kernelname"
	"github.com/tensortop/tensortop/internal/toolkit"
)

const machineCode = "machine code, and with it the lines, float64 and tensor cores: "

// hostFunction lists the kernels in a library that nvcc built. How they are launched is the host code's own affair.
func (a *analysis) hostFunction(artifact *kernelfile.Artifact) (call gpucode.Call) {
	cubins, err := sass.Embedded(artifact.CodePath())
	if err != nil || len(cubins) == 0 {
		a.lack(machineCode + "the library has none that can be read; if it is compressed, add the flags -Xfatbin -compress=false")
	}
	for _, cubin := range cubins {
		entries, _ := sass.Entries(cubin) // Embedded has read them
		before := len(call.Kernels)
		for _, e := range entries {
			// Several architectures may each have a copy.
			if !slices.ContainsFunc(call.Kernels, func(k gpucode.Kernel) bool { return k.Symbol == e.Symbol }) {
				call.Kernels = append(call.Kernels, gpucode.Kernel{
					Name: inpython.ShortName(e.Symbol), Symbol: e.Symbol, Cubin: len(call.Cubins) + 1, SharedBytes: e.SharedBytes,
					ArrayBytes: artifact.Usages[e.Symbol].ArrayBytes(),
				})
			}
		}
		if len(call.Kernels) > before {
			call.Cubins = append(call.Cubins, cubin)
		}
	}
	return call
}

// addLines replaces the cubins with ones that have source lines. It is the worker's last request,
// since asking for lines crashes NVRTC 12.0 on some good kernels for sm_90.
func (a *analysis) addLines(ctx context.Context, s explain.Subject, cubins [][]byte) error {
	reply, err := s.Call(ctx, protocol.Request{Verb: protocol.AddLines})
	if _, failed := errors.AsType[*protocol.Fault](err); failed && ctx.Err() == nil {
		a.lack("source lines: NVRTC crashed or hung when it was asked for them; install a newer NVRTC")
		return nil
	}
	if err == nil {
		copy(cubins, reply.Inspection.Call.Cubins)
	}
	return err
}

// readCubin takes the figures from the code that is listed, so that the two agree.
func (k *kernel) readCubin(cubin []byte) {
	entries, _ := sass.Entries(cubin) // without them, the driver's figures stand
	for _, e := range entries {
		if e.Symbol == k.Symbol && e.Registers > 0 {
			k.Registers, k.LocalBytes = e.Registers, e.LocalBytes
		}
	}
}

func pythonOf(artifact *kernelfile.Artifact) string {
	if artifact.Python != nil {
		return artifact.Python.Program.Python
	}
	return os.Getenv(guest.PythonVariable)
}

// ownFile is the name that the compiler knew the kernel's file by.
func ownFile(artifact *kernelfile.Artifact) string {
	switch {
	case artifact.Python != nil:
		return artifact.Python.Program.Path
	case artifact.Source != nil:
		return artifact.Source.Name
	}
	file, _ := kernelname.Cut(artifact.Name)
	return file
}

// disassemble gives the kernels their code. Its error is only that of waiting for a turn.
func (a *analysis) disassemble(ctx context.Context, s explain.Subject, cubins [][]byte) error {
	if len(cubins) == 0 {
		if s.Artifact.Source != nil && a.language == kernelfile.CUDA && len(a.kernels) > 0 {
			a.lack(machineCode + "the driver compiled it from PTX; leave out -arch and -gencode, or install a compiler as new as the card")
		}
		return nil
	}
	programs := toolkit.Programs("nvdisasm", pythonOf(s.Artifact))
	if len(programs) == 0 {
		a.lack(machineCode + "nvdisasm was not found; it comes with the CUDA toolkit, with Triton, or from conda install -c conda-forge cuda-nvdisasm")
		return nil
	}
	for i, cubin := range cubins {
		var functions map[string]*sass.Function
		var failure error
		err := s.Alone(func() error {
			functions, failure = disassembleWithAny(ctx, programs, cubin, ownFile(s.Artifact))
			return nil
		})
		if err != nil {
			return err
		}
		if failure != nil {
			a.lack(machineCode + "nvdisasm failed (" + failure.Error() + "); install one as new as the compiler")
			return nil
		}
		for _, k := range a.kernels {
			if k.Cubin == i+1 {
				k.code = functions[k.Symbol]
			}
		}
	}
	if s.Artifact.Library != "" && !slices.ContainsFunc(a.kernels, (*kernel).hasLines) {
		a.lack(`the lines of a host function's kernels: add "// tensortop: flags -lineinfo"`)
	}
	return nil
}

// disassembleWithAny tries each program, since none knows every card.
func disassembleWithAny(ctx context.Context, programs []string, cubin []byte, file string) (functions map[string]*sass.Function, err error) {
	for _, program := range programs {
		if functions, err = sass.Disassemble(ctx, program, cubin, file); err == nil && len(functions) == 0 {
			err = errors.New("it listed no code")
		}
		if err == nil {
			break
		}
	}
	return functions, err
}

func (k *kernel) hasLines() bool {
	return k.code != nil && slices.ContainsFunc(k.code.Instructions, func(in sass.Instruction) bool { return in.Line > 0 })
}
