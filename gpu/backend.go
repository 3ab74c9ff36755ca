package gpu

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/gpu/internal/kernels"
	"github.com/tensortop/tensortop/gpu/internal/nvml"
	"github.com/tensortop/tensortop/tensor"
)

// Backend is an open device. It implements [tensor.Backend], [tensor.Sensor]
// and [tensor.RoofMeter], and its kernels implement [tensor.DeviceKernel].
type Backend struct {
	api    driver.API
	device driver.Device
	info   driver.Info
	// library, if set, does the work in place of the built-in kernels.
	library *driver.Library
	card    *nvml.Card

	guard   int64
	modules map[kernels.Module]driver.Module
	mirrors map[*tensor.Tensor]*buffer
	evictor *kernel
	// guardCopy has room for what a guard should hold, and for what it does.
	guardCopy []byte
	// allocations gives each buffer guards of its own.
	allocations uint64
}

func newBackend(device driver.Device, info driver.Info) *Backend {
	return &Backend{
		device: device, info: info, card: nvml.Open(info.ID), guard: guardBytes,
		modules: map[kernels.Module]driver.Module{}, mirrors: map[*tensor.Tensor]*buffer{},
	}
}

// Device describes the device.
func (b *Backend) Device() tensor.Device { return b.info.Device }

// API returns "cuda", "metal" or "opencl": what drives the device, and so which language [Backend.Compile] takes.
func (b *Backend) API() string { return b.info.API }

// Capability returns a CUDA device's compute capability, such as 90, and 0 for any other.
func (b *Backend) Capability() int { return b.info.Capability }

// Supports wraps [tensor.ErrUnsupported] or [tensor.ErrOutOfMemory] if the case cannot run.
func (b *Backend) Supports(c tensor.Case) error {
	_, err := b.plan(c)
	return err
}

// plan is empty when the vendor's library is to do the work.
func (b *Backend) plan(c tensor.Case) (plan kernels.Plan, err error) {
	switch {
	case c.Op == nil:
		err = fmt.Errorf("%w: the case has no op", tensor.ErrUnsupported)
	case b.library == nil:
		plan, err = b.info.Tuning.Plan(c)
	case b.library.Routines[c.Op.Family] == nil:
		err = fmt.Errorf("%w: %s has only %s", tensor.ErrUnsupported, b.info.Detail, b.libraryOps())
	case slices.Max(c.Shape) > math.MaxInt32:
		err = fmt.Errorf("%w: %s takes sizes below 2^31", tensor.ErrUnsupported, b.info.Detail)
	default:
		err = kernels.CheckType(c, b.info.Detail+" on this device takes", b.library.DTypes)
	}
	if err != nil {
		return plan, err
	}
	return plan, b.fits(c.Operands, plan.Scratch)
}

// libraryOps names the ops that the vendor's library runs.
func (b *Backend) libraryOps() string {
	var names []string
	for _, op := range tensor.Ops() {
		if b.library.Routines[op.Family] != nil {
			names = append(names, op.Name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

// Prepare allocates the problem's buffers, and compiles the op's kernels if this is their first use.
func (b *Backend) Prepare(p *tensor.Problem) (tensor.Kernel, error) {
	plan, err := b.plan(p.Case)
	if err != nil {
		return nil, err
	}
	modulesBefore := len(b.modules)
	k, err := b.planned(p, plan)
	if err != nil {
		return nil, err
	}
	k.codePath = plan.CodePath
	if b.library != nil {
		k.work = b.libraryWork(k)
	}
	// A first call must not be taken for a hang. A library compiles or loads its kernels in its first on a shape.
	if b.library != nil || b.info.CompilesAtLaunch && len(b.modules) > modulesBefore {
		if err := k.Run(1); err != nil {
			return nil, cmp.Or(err, k.Close())
		}
	}
	return k, nil
}

func (b *Backend) libraryWork(k *kernel) driver.Work {
	c := k.problem.Case
	if c.Shape.Len() == 0 {
		// The libraries refuse an empty operand. A sum of no terms is zero.
		output := k.operands[len(k.operands)-1]
		return driver.Work{Waits: true, Enqueue: func() error { return output.Fill(0, output.bytes, 0) }}
	}
	operands := make([]driver.Buffer, len(k.operands))
	for i, operand := range k.operands {
		operands[i] = operand.Buffer
	}
	return b.library.Routines[c.Op.Family](c, operands)
}

// planned makes a kernel from built-in code.
func (b *Backend) planned(p *tensor.Problem, plan kernels.Plan) (*kernel, error) {
	scratch := make([]Scratch, len(plan.Scratch))
	for i, bytes := range plan.Scratch {
		scratch[i] = Scratch{Name: "a work buffer", Bytes: bytes}
	}
	steps := make([]step, len(plan.Steps))
	for i, planned := range plan.Steps {
		module, err := b.module(planned.Module)
		if err != nil {
			return nil, err
		}
		steps[i] = step{module: module, Launch: Launch{Entry: planned.Entry, Grid: []int{planned.Groups}, Block: []int{planned.Module.Threads}, SharedBytes: planned.Module.SharedBytes}}
		for _, arg := range planned.Args {
			steps[i].Args = append(steps[i].Args, plannedArg(arg))
		}
	}
	return b.newKernel(p, scratch, steps)
}

func (b *Backend) module(m kernels.Module) (driver.Module, error) {
	if loaded, ok := b.modules[m]; ok {
		return loaded, nil
	}
	loaded, err := b.device.Builtin(m)
	if err == nil {
		b.modules[m] = loaded
	}
	return loaded, err
}

// Telemetry reads an NVIDIA card's sensors. A device under Metal gives its memory, and others nothing.
func (b *Backend) Telemetry() tensor.Telemetry {
	var t tensor.Telemetry
	if b.card != nil {
		t = b.card.Read()
	}
	// On a MIG slice NVML may speak of the whole card. Otherwise its total is larger only by the driver's reserve.
	if t.MemoryTotal != nil && *t.MemoryTotal > b.info.Memory/4*5 {
		t.MemoryUsed, t.MemoryTotal = nil, nil
	}
	// It may also be silent there, as it is on memory that the CPU shares.
	if t.MemoryTotal == nil {
		if used, total := b.device.Memory(); total > 0 {
			t.MemoryUsed, t.MemoryTotal = &used, &total
		}
	}
	return t
}

// Close gives up the device. Close its kernels and programs first.
func (b *Backend) Close() error {
	if b.modules == nil {
		return nil
	}
	var errs []error
	if b.evictor != nil {
		errs = append(errs, b.evictor.Close())
	}
	if b.library != nil {
		errs = append(errs, b.library.Close())
	}
	for _, module := range b.modules {
		errs = append(errs, module.Close())
	}
	if b.card != nil {
		b.card.Close()
	}
	b.modules, b.card = nil, nil
	return cmp.Or(append(errs, b.device.Close())...)
}
