package tuned

import (
	"os"
	"testing"

	"github.com/tensortop/tensortop/internal/backendtest"
	"github.com/tensortop/tensortop/tensor"
	"github.com/tensortop/tensortop/tensor/cpu/internal/processor"
	"github.com/tensortop/tensortop/tensor/cpu/internal/simd"
)

func TestOps(t *testing.T) {
	for _, k := range []*simd.Kernels{simd.Best(), simd.Portable()} {
		b := New(tensor.Device{Threads: 2}, k, processor.Caches(os.DirFS("/")))
		for _, op := range tensor.Ops() {
			backendtest.Op(t, b, op, backendtest.Limits{Shapes: 10, Elements: 1 << 18, Trial: 1 << 20})
		}
	}
}
