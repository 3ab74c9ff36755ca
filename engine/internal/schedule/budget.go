package schedule

import (
	"errors"
	"fmt"

	"github.com/tensortop/tensortop/engine/internal/machine"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
)

// workerOverhead is what a worker needs beside its tensors: its runtime, packing buffers, a reference's scratch.
const workerOverhead = 48 << 20

// ErrNoOp refuses the zero case.
var ErrNoOp = errors.New("the case has no op; make one with tensor.ParseCase or tensor.NewCase")

// UsableMemory leaves a tenth of what is free to the system, which would
// otherwise thrash, and spoil every sample.
func UsableMemory() int64 {
	free := machine.ReadMemory().Free
	return free - free/10
}

// Fits returns an error if a case on that device needs more of the host's memory than is free.
func Fits(c tensor.Case, device tensor.Device, free int64) error {
	if c.Op == nil {
		return ErrNoOp
	}
	if need, _ := newBudget(free).cost(c, &Runner{Device: device}); need > free {
		return fmt.Errorf("%s needs %s of memory, and %s is free to use; try a smaller shape", c, text.Bytes(need), text.Bytes(free))
	}
	return nil
}

// budget shares the host's memory among all workers.
type budget struct {
	left    int64
	counted map[shared]bool
}

// shared is memory that a runner's cases pay for once: an input, or with none the worker itself.
type shared struct {
	runner *Runner
	input  string
}

func newBudget(free int64) *budget { return &budget{free, map[shared]bool{}} }

// reserve takes the memory for a task, if there is enough.
func (b *budget) reserve(t *task) bool {
	bytes, added := b.cost(t.Case, t.runner)
	if bytes > b.left {
		return false
	}
	b.left -= bytes
	for _, s := range added {
		b.counted[s] = true
	}
	return true
}

// cost returns the bytes that a case adds to those already taken, and the shared memory among them.
func (b *budget) cost(c tensor.Case, r *Runner) (total int64, added []shared) {
	addOnce := func(s shared, bytes int64) {
		if !b.counted[s] {
			total, added = total+bytes, append(added, s)
		}
	}
	addOnce(shared{runner: r}, workerOverhead)
	for i, operand := range c.Operands {
		bytes := operand.Bytes()
		if r.Device.Kind == tensor.Software || r.Device.Unified {
			bytes *= 2 // the device's copy is host memory too
		}
		switch operand.Role {
		case tensor.In:
			addOnce(shared{r, fmt.Sprint(i, operand)}, bytes)
		case tensor.InOut:
			total += bytes + operand.Bytes()
		case tensor.Out:
			total += bytes
		}
	}
	return total, added
}
