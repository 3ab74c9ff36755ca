package metal

import (
	"fmt"
	"slices"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/internal/dynlib"
	"github.com/tensortop/tensortop/internal/text"
)

// sharedStep is what a length of threadgroup memory must be a multiple of.
const sharedStep = 16

// launch keeps its arguments, to give them to each run's encoder.
type launch struct {
	*device
	*pipeline
	args []driver.Value
	// dispatch is the selector that takes grid and block.
	dispatch    string
	grid, block triple
	sharedBytes int
}

func (l *library) Bind(entry string, g driver.Geometry, args []driver.Value) (driver.Launch, error) {
	defer l.popPool(l.pushPool())
	p, err := l.pipeline(entry, entry, 0)
	if err != nil {
		return nil, err
	}
	bound := &launch{device: l.device, pipeline: p, args: slices.Clone(args), dispatch: "dispatchThreadgroups:threadsPerThreadgroup:"}
	bound.sharedBytes = (g.SharedBytes + sharedStep - 1) / sharedStep * sharedStep
	if g.Block[0] == 0 {
		bound.dispatch, g.Block = "dispatchThreads:threadsPerThreadgroup:", p.blockFor(g.Grid)
	}
	for axis := range bound.grid {
		bound.grid[axis], bound.block[axis] = uintptr(g.Grid[axis]), uintptr(g.Block[axis])
	}
	if err := bound.fits(); err != nil {
		return nil, fmt.Errorf("%s: %w", entry, err)
	}
	return bound, nil
}

// blockFor groups a grid of threads: along x, or in rows of one SIMD group if the grid has several.
func (p *pipeline) blockFor(threads [3]int) [3]int {
	most := min(p.mostThreads, groupLimit)
	x := min(threads[0], most)
	if threads[1]*threads[2] > 1 {
		x = min(x, p.simdWidth)
	}
	y := min(threads[1], most/x)
	return [3]int{x, y, min(threads[2], most/x/y)}
}

// fits explains the mistakes for which Metal would end the process, or quietly run nothing.
func (l *launch) fits() error {
	if threads := int(l.block[0] * l.block[1] * l.block[2]); threads > l.mostThreads {
		return fmt.Errorf("a block of %d threads is too large; the device allows this kernel %d", threads, l.mostThreads)
	}
	used := int64(l.fixedBytes)
	for _, arg := range l.args {
		if arg.Size == 0 {
			used += int64(l.sharedBytes)
		}
	}
	if used > int64(l.sharedLimit) {
		return fmt.Errorf("%s of threadgroup memory is too much; the device has %s", text.Bytes(used), text.Bytes(int64(l.sharedLimit)))
	}
	return nil
}

func (l *launch) Set(index int, v driver.Value) error {
	l.args[index] = v
	return nil
}

func (l *launch) Enqueue() error {
	if err := l.beginEncoding(); err != nil {
		return err
	}
	// An encoder keeps its state, so a repeated launch costs one message.
	if l.bound != l {
		l.bound = l
		l.send(l.encoder, "setComputePipelineState:", l.state)
		for i := range l.args {
			l.encodeArgument(i)
		}
	}
	l.sendTriples(l.encoder, l.dispatch, l.grid, l.block)
	return nil
}

func (l *launch) encodeArgument(i int) {
	arg, index := &l.args[i], uintptr(i)
	if l.bindings != nil {
		index = l.bindings[i].index
	}
	switch {
	case arg.IsBuffer:
		l.send(l.encoder, "setBuffer:offset:atIndex:", id(arg.Bits), uintptr(arg.Offset), index)
	case arg.Size == 0:
		l.send(l.encoder, "setThreadgroupMemoryLength:atIndex:", uintptr(l.sharedBytes), index)
	default:
		l.send(l.encoder, "setBytes:length:atIndex:", dynlib.Address(&arg.Bits), uintptr(arg.Size), index)
	}
}

func (l *launch) Close() error { return nil }
