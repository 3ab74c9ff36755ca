// Package plain is the go back end: every op as one would first write it, on
// one thread. Its loops also serve as the cpu back end's portable kernels.
// Start with [Ops].
package plain

import (
	"math"

	"github.com/tensortop/tensortop/tensor"
	"github.com/tensortop/tensortop/tensor/cpu/internal/host"
	"github.com/tensortop/tensortop/tensor/internal/philox"
)

// Ops returns the kernels.
func Ops() host.Table {
	return host.Table{
		"matmul":       matmul,
		"relu":         activation(Relu),
		"sigmoid":      activation(Sigmoid),
		"tanh":         activation(Tanh),
		"gelu":         activation(Gelu),
		"gelu-tanh":    activation(GeluTanh),
		"sum":          sum,
		"argmin":       argmin,
		"rand-uniform": random(Uniform),
		"rand-normal":  random(Normal),
		"softmax":      rowwise(Softmax),
		"layernorm":    rowwise(Layernorm),
	}
}

func matmul(p *tensor.Problem) host.Plan {
	a, b, c := p.Tensors[0].F32(), p.Tensors[1].F32(), p.Tensors[2].F32()
	m, k, n := p.Size("m"), p.Size("k"), p.Size("n")
	return host.Plan{Call: func() {
		for i := range m {
			row := c[i*n:][:n]
			clear(row)
			for l, factor := range a[i*k:][:k] {
				for j, v := range b[l*n:][:n] {
					row[j] += factor * v
				}
			}
		}
	}}
}

func activation(apply func(y, x []float32)) host.Planner {
	return func(p *tensor.Problem) host.Plan {
		x, y := p.Tensors[0].F32(), p.Tensors[1].F32()
		return host.Plan{Call: func() { apply(y, x) }}
	}
}

// Relu sets y to max(x, 0).
func Relu(y, x []float32) {
	for i, v := range x {
		y[i] = max(v, 0)
	}
}

// Sigmoid sets y to 1 / (1 + exp(-x)).
func Sigmoid(y, x []float32) {
	for i, v := range x {
		y[i] = float32(1 / (1 + math.Exp(-float64(v))))
	}
}

// Tanh sets y to the hyperbolic tangent of x.
func Tanh(y, x []float32) {
	for i, v := range x {
		y[i] = float32(math.Tanh(float64(v)))
	}
}

// Gelu sets y to the exact GELU of x.
func Gelu(y, x []float32) {
	for i, v := range x {
		y[i] = v * float32(0.5*(1+math.Erf(float64(v)/math.Sqrt2)))
	}
}

// GeluTanh sets y to the tanh form of GELU.
func GeluTanh(y, x []float32) {
	for i, v := range x {
		u := float64(v)
		y[i] = v * float32(0.5*(1+math.Tanh(math.Sqrt2/math.SqrtPi*(u+0.044715*u*u*u))))
	}
}

func random(fill func(y []float32, block, seed uint64)) host.Planner {
	return func(p *tensor.Problem) host.Plan {
		y := p.Tensors[0].F32()
		return host.Plan{Call: func() { fill(y, 0, p.Seed) }}
	}
}

// Uniform fills y from the stream of that seed, starting at a block of four.
func Uniform(y []float32, block, seed uint64) {
	for ; len(y) > 0; block++ {
		var values [4]float32
		for i, word := range philox.Block(block, seed) {
			values[i] = philox.Uniform(word)
		}
		y = y[copy(y, values[:]):]
	}
}

// Normal is like [Uniform], through the Box-Muller transform.
func Normal(y []float32, block, seed uint64) {
	for ; len(y) > 0; block++ {
		words := philox.Block(block, seed)
		var values [4]float32
		for i := 0; i < len(words); i += 2 {
			radius := tensor.NormalDeviation * math.Sqrt(-2*math.Log(float64(philox.Positive(words[i]))))
			sin, cos := math.Sincos(2 * math.Pi * float64(philox.Uniform(words[i+1])))
			values[i], values[i+1] = float32(tensor.NormalMean+radius*cos), float32(tensor.NormalMean+radius*sin)
		}
		y = y[copy(y, values[:]):]
	}
}
