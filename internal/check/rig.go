package check

import (
	"fmt"
	"slices"

	"github.com/tensortop/tensortop/tensor"
)

// Setup says how a rig's data is made and placed.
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

// Rig is a problem on guarded buffers.
type Rig struct {
	*tensor.Problem
	pool      *Pool
	buffers   []*buffer
	firstSeed uint64
	edge      bool
	// exact is set for an edge whose answer has no rounding in it.
	exact   bool
	calling func(bool)
}

// Pool allocates rigs, which share the generated inputs that they have in
// common. The zero value is ready. It is not safe for concurrent use.
type Pool struct {
	shared                    map[string]*buffer
	made                      int
	allocated, reserved, peak int64
}

// Usage returns the bytes that live tensors hold, the bytes mapped for them,
// and the most that tensors have held.
func (p *Pool) Usage() (allocated, reserved, peak int64) { return p.allocated, p.reserved, p.peak }

// Rig allocates the buffers of a case. [Rig.Check] fills them.
func (p *Pool) Rig(c tensor.Case, setup Setup) (*Rig, error) {
	r := &Rig{Problem: &tensor.Problem{Case: c, Seed: setup.Seed}, pool: p, firstSeed: setup.Seed, calling: setup.Calling}
	if r.calling == nil {
		r.calling = func(bool) {}
	}
	if setup.Edge != nil {
		r.edge, r.exact = true, setup.Edge.Exact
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
			r.Close()
			return nil, err
		}
		r.buffers, r.Tensors = append(r.buffers, b), append(r.Tensors, b.tensor)
	}
	return r, nil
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
	memory, err := allocate(int(operand.Bytes()), p.made, fence)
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

// Close gives the memory back to the system. Close the rig's kernels first.
func (r *Rig) Close() {
	for _, b := range r.buffers {
		if b.users--; b.users == 0 {
			delete(r.pool.shared, b.key)
			r.pool.account(b, -1)
			b.memory.free()
		}
	}
	r.buffers, r.Tensors = nil, nil
}

// Mapped returns the bytes that the rig's buffers take, guards included.
func (r *Rig) Mapped() int64 {
	var total int64
	for _, b := range r.buffers {
		total += int64(len(b.memory.mapping) + len(b.pristine))
	}
	return total
}

func (r *Rig) fillInputs(whole bool) {
	for _, b := range r.buffers {
		if b.operand.Role&tensor.In != 0 {
			b.fill(whole)
		}
	}
}

func (r *Rig) perturb() {
	r.Seed++
	for _, b := range r.buffers {
		if b.operand.Role&tensor.In != 0 {
			b.perturb()
		}
	}
}

func (r *Rig) outputsZero() bool {
	for _, b := range r.buffers {
		if b.operand.Role&tensor.Out != 0 && slices.ContainsFunc(b.words(), func(w uint32) bool { return w != 0 }) {
			return false
		}
	}
	return true
}
