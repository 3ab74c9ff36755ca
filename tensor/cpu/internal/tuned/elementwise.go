package tuned

import (
	"github.com/tensortop/tensortop/tensor"
	"github.com/tensortop/tensortop/tensor/cpu/internal/host"
)

// stepLength is a whole number of cache lines, and of steps of every elementwise kernel.
const stepLength = 96

func (b *Backend) activation(kernel func(y, x []float32), cost float64) host.Planner {
	return func(p *tensor.Problem) host.Plan {
		x, y := p.Tensors[0].F32(), p.Tensors[1].F32()
		job := b.spread(len(x), stepLength, cost, func(start, end, _ int) { kernel(y[start:end], x[start:end]) })
		return host.Plan{Call: job.Run}
	}
}

func (b *Backend) random(kernel func(y []float32, block, seed uint64)) host.Planner {
	return func(p *tensor.Problem) host.Plan {
		y := p.Tensors[0].F32()
		job := b.spread(len(y), stepLength, randomCost, func(start, end, _ int) { kernel(y[start:end], uint64(start/4), p.Seed) })
		return host.Plan{Call: job.Run}
	}
}
