package check

import (
	"fmt"
	"slices"

	"github.com/tensortop/tensortop/tensor"
)

// Setup says how a harness's data is made and placed.
type Setup struct {
	Seed uint64
	// Inputs, if set, write the user's own data, one function per input.
	Inputs []func(*tensor.Tensor)
	// Edge, if set, fills the inputs with awkward values.
	Edge *tensor.Edge
	// Fence puts each buffer against a protected page, so a stray read faults.
	Fence Fence
	// Calling, if set, is told when a kernel is entered and when it is left.
	Calling func(inside bool)
}

// Harness is a problem on guarded buffers.
type Harness struct {
	*tensor.Problem
	pool      *Pool
	buffers   []*buffer
	firstSeed uint64
	edge      bool
	// exact is set for an edge whose answer has no rounding in it.
	exact bool
	// given is set if the inputs are the user's own.
	given     bool
	subnormal bool
	accuracy  *Accuracy
	verified  map[tensor.Kernel]verified
	calling   func(bool)
	// kernelIDs tells apart the setups of kernels on the same inputs.
	kernelIDs map[tensor.Kernel]uint64
}

// Pool allocates harnesses, which share the generated inputs that they have in
// common. The zero value is ready. It is not safe for concurrent use.
type Pool struct {
	shared                    map[string]*buffer
	made                      int
	allocated, reserved, peak int64
}

// Usage returns the bytes that live tensors hold, the bytes mapped for them,
// and the most that tensors have held.
func (p *Pool) Usage() (allocated, reserved, peak int64) { return p.allocated, p.reserved, p.peak }

// NewHarness allocates the buffers of a case. [Harness.Check] fills them.
func (p *Pool) NewHarness(c tensor.Case, setup Setup) (*Harness, error) {
	h := &Harness{Problem: &tensor.Problem{Case: c, Seed: setup.Seed}, pool: p, firstSeed: setup.Seed, calling: setup.Calling, given: len(setup.Inputs) > 0}
	h.verified, h.kernelIDs = map[tensor.Kernel]verified{}, map[tensor.Kernel]uint64{}
	if h.calling == nil {
		h.calling = func(bool) {}
	}
	if setup.Edge != nil {
		h.edge, h.exact = true, setup.Edge.Exact
	}
	inputs := setup.Inputs
	for i, operand := range c.Operands {
		var given func(*tensor.Tensor)
		switch {
		case operand.Role&tensor.In == 0:
		case setup.Edge != nil:
			given = repeating(setup.Edge.Values)
		case len(inputs) > 0:
			given, inputs = inputs[0], inputs[1:]
		}
		b, err := p.acquire(operand, mix(setup.Seed)+uint64(i)<<56, given, setup.Fence)
		if err != nil {
			h.Close()
			return nil, err
		}
		h.buffers, h.Tensors = append(h.buffers, b), append(h.Tensors, b.tensor)
	}
	return h, nil
}

func (p *Pool) acquire(operand tensor.Operand, stream uint64, given func(*tensor.Tensor), fence Fence) (*buffer, error) {
	var key string
	if operand.Role == tensor.In && given == nil {
		key = fmt.Sprint(operand.DType, operand.Shape, operand.Low, operand.High, stream, fence)
	}
	if b := p.shared[key]; b != nil {
		b.users++
		return b, nil
	}
	memory, err := allocate(operand, p.made, fence)
	if err != nil {
		return nil, err
	}
	t, err := tensor.Wrap(operand.DType, operand.Shape, memory.data)
	if err != nil {
		memory.free()
		return nil, err
	}
	b := &buffer{operand: operand, tensor: t, memory: memory, stream: stream, given: given, key: key, users: 1}
	if key != "" {
		if p.shared == nil {
			p.shared = map[string]*buffer{}
		}
		p.shared[key] = b
	}
	p.made++
	p.account(b, 1)
	return b, nil
}

func (p *Pool) account(b *buffer, sign int64) {
	p.allocated += sign * b.operand.Bytes()
	p.reserved += sign * int64(len(b.memory.mapping))
	if b.operand.Role == tensor.InOut {
		p.reserved += sign * b.operand.Bytes()
	}
	p.peak = max(p.peak, p.allocated)
}

// Close gives the memory back to the system. Close the harness's kernels first.
func (h *Harness) Close() {
	for _, b := range h.buffers {
		b.users--
		if b.users == 0 {
			delete(h.pool.shared, b.key)
			h.pool.account(b, -1)
			b.memory.free()
		}
	}
	h.buffers, h.Tensors = nil, nil
}

// Mapped returns the bytes that the harness's buffers take, guards included.
func (h *Harness) Mapped() int64 {
	var total int64
	for _, b := range h.buffers {
		total += int64(len(b.memory.mapping) + len(b.original))
	}
	return total
}

func (h *Harness) fillInputs(state fillState) {
	for _, b := range h.buffers {
		if b.operand.Role&tensor.In != 0 {
			b.fill(state)
		}
	}
}

func (h *Harness) perturb() {
	h.Seed++
	for _, b := range h.buffers {
		if b.operand.Role&tensor.In != 0 {
			b.perturb()
		}
	}
}

func (h *Harness) outputsZero() bool {
	for _, b := range h.buffers {
		if b.operand.Role&tensor.Out != 0 && slices.ContainsFunc(b.tensor.Bytes(), func(v byte) bool { return v != 0 }) {
			return false
		}
	}
	return true
}
