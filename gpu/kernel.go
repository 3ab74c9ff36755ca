package gpu

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/tensor"
)

// kernel is a problem on a device, whoever's code does the work.
type kernel struct {
	backend           *Backend
	problem           *tensor.Problem
	operands, scratch []*buffer
	scratchNames      []string
	launches, setups  []driver.Launch
	// steps has the step of each launch.
	steps    []step
	seeds    []seedSlot
	work     driver.Work
	codePath string
}

// step is a launch, with the code and the parameters of its entry.
type step struct {
	Launch
	module driver.Module
	// params is nil if they are unknown. Each argument then has its own type.
	params []driver.Param
}

// seedSlot is an argument that follows the problem's seed.
type seedSlot struct {
	launch driver.Launch
	index  int
	arg    Arg
	param  driver.Param
}

func (b *Backend) newKernel(p *tensor.Problem, scratch []Scratch, steps []step) (*kernel, error) {
	k := &kernel{backend: b, problem: p}
	k.work.Enqueue = k.enqueue
	err := k.allocate(scratch)
	for i := 0; i < len(steps) && err == nil; i++ {
		err = k.bind(steps[i])
	}
	if err != nil {
		return nil, cmp.Or(err, k.Close())
	}
	return k, nil
}

func (k *kernel) allocate(scratch []Scratch) error {
	var sizes []int64
	for _, s := range scratch {
		if s.Bytes < 0 || s.Bytes%4 != 0 {
			return fmt.Errorf("%s has %d bytes; expected a multiple of 4, and 0 or more", s.Name, s.Bytes)
		}
		sizes = append(sizes, s.Bytes)
	}
	if err := k.backend.fits(k.problem.Operands, sizes); err != nil {
		return err
	}
	for i, t := range k.problem.Tensors {
		buf, err := k.backend.mirror(t, k.problem.Operands[i].Role)
		if err != nil {
			return err
		}
		k.operands = append(k.operands, buf)
	}
	for _, s := range scratch {
		buf, err := k.backend.allocate(s.Bytes, tensor.F32, tensor.InOut)
		if err != nil {
			return err
		}
		k.scratch, k.scratchNames = append(k.scratch, buf), append(k.scratchNames, s.Name)
		if err := buf.Fill(0, s.Bytes, 0); err != nil {
			return err
		}
	}
	return nil
}

func (k *kernel) bind(s step) error {
	geometry, err := s.geometry()
	if err != nil {
		return fmt.Errorf("%s: %w", s.Entry, err)
	}
	args, params, err := s.match()
	if err != nil {
		return err
	}
	values := make([]driver.Value, len(args))
	for i, arg := range args {
		if values[i], err = k.value(arg, params[i]); err != nil {
			return fmt.Errorf("%s: argument %d: %w", s.Entry, i+1, err)
		}
	}
	if slices.Contains(geometry.Grid[:], 0) {
		return nil
	}
	launch, err := s.module.Bind(s.Entry, geometry, values)
	if err != nil {
		return err
	}
	if s.Setup {
		k.setups = append(k.setups, launch)
	} else {
		k.launches, k.steps = append(k.launches, launch), append(k.steps, s)
	}
	for i, arg := range args {
		if arg.isSeed() {
			k.seeds = append(k.seeds, seedSlot{launch, i, arg, params[i]})
		}
	}
	return nil
}

// maxBlockSize is far above any device's, and keeps the product of a block's sizes in range.
const maxBlockSize = 1 << 16

func (l Launch) geometry() (driver.Geometry, error) {
	g := driver.Geometry{Grid: [3]int{1, 1, 1}, SharedBytes: l.SharedBytes}
	if len(l.Block) > 0 {
		g.Block = g.Grid
	}
	copy(g.Grid[:], l.Grid)
	copy(g.Block[:], l.Block)
	switch {
	case len(l.Grid) < 1 || len(l.Grid) > 3 || slices.Min(l.Grid) < 0 || slices.Max(l.Grid) > math.MaxUint32:
		return g, fmt.Errorf("the grid is %v; expected one to three sizes, from 0 to 2^32", l.Grid)
	case len(l.Block) > 3 || len(l.Block) > 0 && (slices.Min(l.Block) < 1 || slices.Max(l.Block) > maxBlockSize):
		return g, fmt.Errorf("the block is %v; expected up to three sizes, from 1 to the device's limit", l.Block)
	case l.SharedBytes < 0:
		return g, fmt.Errorf("the shared memory is %d bytes; expected 0 or more", l.SharedBytes)
	}
	return g, nil
}

func (k *kernel) enqueue() error { return enqueue(k.launches) }

func enqueue(launches []driver.Launch) error {
	for _, launch := range launches {
		if err := launch.Enqueue(); err != nil {
			return err
		}
	}
	return nil
}

func (k *kernel) Run(calls int) error { return k.backend.device.Run(k.work, calls) }

func (k *kernel) DeviceTime(calls int) (time.Duration, error) {
	return k.backend.device.Time(k.work, calls)
}

// CodePath is what a result says of the kind of kernel that ran, if anything.
func (k *kernel) CodePath() string { return k.codePath }

// Rest has nothing to do: a device is idle once a call has returned.
func (k *kernel) Rest() {}

func (k *kernel) Evict() error { return k.backend.evict() }

func (k *kernel) Reserved() int64 {
	var total int64
	for _, buffers := range [...][]*buffer{k.operands, k.scratch} {
		for _, buf := range buffers {
			total += buf.bytes + 2*k.backend.guard
		}
	}
	return total
}

func (k *kernel) Upload(role tensor.Role) error {
	for _, slot := range k.seeds {
		if err := slot.launch.Set(slot.index, slot.arg.seeded(k.problem.Seed).number(slot.param)); err != nil {
			return err
		}
	}
	return k.transfer(role, driver.Buffer.Write)
}

func (k *kernel) Download(role tensor.Role) error { return k.transfer(role, driver.Buffer.Read) }

func (k *kernel) transfer(role tensor.Role, move func(driver.Buffer, int64, []byte) error) error {
	for i, buf := range k.operands {
		if k.problem.Operands[i].Role&role == 0 {
			continue
		}
		if err := move(buf.Buffer, 0, buf.host.Bytes()); err != nil {
			return err
		}
	}
	return nil
}

func (k *kernel) CheckBounds() error {
	var errs []error
	for i, buf := range k.operands {
		errs = append(errs, k.backend.checkGuards(buf, k.problem.Operands[i].Name))
	}
	for i, buf := range k.scratch {
		errs = append(errs, k.backend.checkGuards(buf, k.scratchNames[i]))
	}
	return cmp.Or(errs...)
}

func (k *kernel) Close() error {
	var errs []error
	for _, launch := range slices.Concat(k.launches, k.setups) {
		errs = append(errs, launch.Close())
	}
	for _, buf := range slices.Concat(k.operands, k.scratch) {
		errs = append(errs, k.backend.release(buf))
	}
	k.launches, k.setups, k.steps, k.seeds, k.operands, k.scratch = nil, nil, nil, nil, nil, nil
	return cmp.Or(errs...)
}
