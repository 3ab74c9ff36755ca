package guest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/tensor"
	"github.com/tensortop/tensortop/tensor/cpu"
)

// Options are how a worker runs a program.
type Options struct {
	// Threads is 0 to leave the choice to the libraries.
	Threads int
	// Working, if set, is called again and again while a first call compiles.
	Working func()
	// Call says how to run a case, or wraps [tensor.ErrUnsupported].
	Call func(tensor.Case) (Call, error)
}

// Backend is a program in a guest.
type Backend struct {
	// program is empty if inGo is set.
	program Program
	inGo    *GoProgram
	options Options
	process *process
	// loaded is the answer to the request that imports the file, once it has come.
	loaded    *reply
	loadErr   error
	kernels   int
	memory    Memory
	lastSetup uint64
}

// Memory is what a GPU's allocator holds, in bytes.
type Memory struct {
	Allocated int64 `json:"allocated"`
	Reserved  int64 `json:"reserved"`
	Peak      int64 `json:"peak"`
}

// Open starts a guest and returns while it imports the file, so that two versions load side by side.
// A mistake in the file comes from [Backend.Wait] or [Backend.Prepare].
func Open(program Program, options Options) (*Backend, error) {
	p, err := start(program.Runtime, options.Threads)
	if err != nil {
		return nil, err
	}
	p.explain = program.explainDeath
	if options.Working != nil {
		p.working = options.Working
	}
	if err := p.load(loadRequest(program, options.Threads)); err != nil {
		return nil, err
	}
	return &Backend{program: program, options: options, process: p}, nil
}

func loadRequest(program Program, threads int) request {
	described := request{
		"library": program.Library, "modules": program.Modules, "environment": program.environment(), "path": program.Path, "problem_path": program.ProblemPath,
		"sources": orEmpty(program.Sources), "values": orEmpty(program.Values), "scratch_folder": program.Folder, "builds_extension": program.BuildsExtension,
	}
	if program.GPU != nil {
		described["device"] = program.GPU.TorchName
	}
	poison := make([]int64, 9)
	for _, size := range []int{1, 2, 4, 8} {
		for i, b := range check.Poison(size) {
			poison[size] |= int64(b) << (64 - 8*(size-i))
		}
		poison[size] >>= 64 - 8*size
	}
	return request{"verb": "load", "program": described, "threads": threads, "poison": poison}
}

// orEmpty keeps a nil map from becoming None.
func orEmpty(m map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, m)
	return all
}

// Wait returns once the file is imported.
func (b *Backend) Wait() error {
	if b.loaded == nil {
		answer, err := b.process.receive()
		b.loaded, b.loadErr = &answer, err
	}
	return b.loadErr
}

// Device names the libraries too, with their versions.
func (b *Backend) Device() tensor.Device {
	_ = b.Wait() // Prepare reports it
	if b.inGo != nil {
		return b.inGo.device(*b.loaded)
	}
	device := tensor.Device{Name: cpu.Describe(0).Name, Kind: tensor.CPU, Threads: cmp.Or(b.loaded.Threads, b.options.Threads)}
	if b.program.GPU != nil {
		device = b.program.GPU.Device
	}
	device.Detail = b.loaded.Detail
	if b.program.Interpreted() || b.loaded.Interpreted && b.program.Path != "" {
		device.Kind, device.Threads, device.Detail = tensor.Software, 0, strings.Replace(device.Detail, "Triton", "interpreter of Triton", 1)
	}
	return device
}

// Supports asks nothing of the guest.
func (b *Backend) Supports(c tensor.Case) error {
	_, err := b.options.Call(c)
	if err == nil {
		err = b.program.Holds(c.Operands)
	}
	return err
}

// Holds wraps [tensor.ErrUnsupported] if the library lacks an operand's type.
func (r Runtime) Holds(operands []tensor.Operand) error {
	for _, operand := range operands {
		if r.Library == NumPy && slices.Contains([]tensor.DType{tensor.BF16, tensor.E4M3, tensor.E5M2}, operand.DType) {
			return fmt.Errorf("%w: NumPy has no %s; PyTorch has", tensor.ErrUnsupported, operand.DType)
		}
	}
	return nil
}

// Allocator returns what the GPU's allocator held at the latest rest. On the CPU it reports false.
func (b *Backend) Allocator() (Memory, bool) { return b.memory, b.program.GPU != nil }

// Close ends the guest.
func (b *Backend) Close() error {
	b.process.close()
	return nil
}

func (b *Backend) rest() {
	if b.program.GPU != nil && !b.process.paused {
		if answer, err := b.process.ask(request{"verb": "memory"}); err == nil {
			b.memory = answer.Memory
		}
	}
	b.process.pause()
}

func describe(operands []tensor.Operand) []request {
	described := []request{}
	for _, o := range operands {
		described = append(described, request{"name": o.Name, "dtype": o.DType, "shape": append([]int{}, o.Shape...)})
	}
	return described
}

func (c Call) describe(buffers []request) request {
	sizes, inOrder := map[string]int{}, []int{}
	for _, size := range c.Sizes {
		sizes[size.Name], inOrder = size.Value, append(inOrder, size.Value)
	}
	return request{
		"lines": c.Lines, "setup": c.Setup, "place": c.Place, "problem": c.Problem, "reference": c.Reference,
		"sizes": sizes, "size_list": inOrder, "buffers": buffers, "scratch": c.describeScratch(), "setup_lines": append([]string{}, c.SetupLines...),
	}
}
