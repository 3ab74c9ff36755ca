package engine

import (
	"fmt"

	"github.com/tensortop/tensortop/engine/internal/machine"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
)

// workerOverhead is what a worker needs beside its tensors: its runtime, packing buffers, a reference's scratch.
const workerOverhead = 48 << 20

// usableMemory leaves a tenth of what is free to the system, which would
// otherwise thrash, and spoil every sample.
func usableMemory() int64 {
	free := machine.ReadMemory().Free
	return free - free/10
}

// Fits returns an [*InputError] if the case needs more memory than is free,
// a container's limit included.
func Fits(c tensor.Case) error { return fits(c, tensor.Device{}, usableMemory()) }

func fits(c tensor.Case, device tensor.Device, free int64) error {
	if c.Op == nil {
		return badInput("the case has no op; make one with tensor.ParseCase or tensor.NewCase")
	}
	b := newBudget(free)
	if need := b.cost(c, &runner{device: device}, nil); need > free {
		return badInput("%s needs %s of memory, and %s is free to use; try a smaller shape", c, text.Bytes(need), text.Bytes(free))
	}
	return nil
}

// budget shares the host's memory among all workers.
type budget struct {
	left int64
	held map[holding]bool
}

// holding is a worker, or an input that its cases share.
type holding struct {
	runner *runner
	input  string
}

func newBudget(free int64) *budget { return &budget{free, map[holding]bool{}} }

// admit takes the memory for a lane, if there is enough.
func (b *budget) admit(l *lane) bool {
	if b.cost(l.Case, l.runner, nil) > b.left {
		return false
	}
	b.left -= b.cost(l.Case, l.runner, b.held)
	return true
}

// cost is what the case adds to what is held. It notes the new holdings in taken, if given.
func (b *budget) cost(c tensor.Case, r *runner, taken map[holding]bool) int64 {
	once := func(h holding, bytes int64) int64 {
		if b.held[h] {
			return 0
		}
		if taken != nil {
			taken[h] = true
		}
		return bytes
	}
	total := once(holding{runner: r}, workerOverhead)
	for i, operand := range c.Operands {
		bytes := operand.Bytes()
		if r.device.Kind == tensor.Software {
			bytes *= 2 // the device's copy is host memory too
		}
		switch operand.Role {
		case tensor.In:
			total += once(holding{r, fmt.Sprint(i, operand)}, bytes)
		case tensor.InOut:
			total += bytes + operand.Bytes()
		case tensor.Out:
			total += bytes
		}
	}
	return total
}
