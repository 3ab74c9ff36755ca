// Package blas holds the library back ends, which offer matmul alone.
// Start with [Gonum] or [System].
package blas

import (
	"runtime"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/tensortop/tensortop/tensor"
	"github.com/tensortop/tensortop/tensor/cpu/internal/host"
)

// Gonum returns the gonum back end. Gonum starts GOMAXPROCS goroutines and has
// no setting of its own, so that is changed for the length of a turn.
func Gonum(device tensor.Device) *host.Backend {
	var usual int // GOMAXPROCS outside a turn; 0 while it is unchanged
	var inTurn bool
	matmul := func(p *tensor.Problem) host.Plan {
		a, b, c := p.Tensors[0].F32(), p.Tensors[1].F32(), p.Tensors[2].F32()
		m, k, n := p.Size("m"), p.Size("k"), p.Size("n")
		return host.Plan{Call: func() {
			if !inTurn && runtime.GOMAXPROCS(0) != device.Threads {
				usual = runtime.GOMAXPROCS(device.Threads)
			}
			inTurn = true
			gonum.Implementation{}.Sgemm(blas.NoTrans, blas.NoTrans, m, n, k, 1, a, k, b, n, 0, c, n)
		}}
	}
	rest := func() {
		runtime.GOMAXPROCS(usual)
		usual, inTurn = 0, false
	}
	return &host.Backend{Name: "gonum", Info: device, Ops: host.Table{"matmul": matmul}, Rest: rest, Stop: rest}
}
